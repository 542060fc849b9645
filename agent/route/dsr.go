package route

import (
	"maps"
	"slices"
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/queue"
)

// DSRSettings are those of dynamic source routing.
type DSRSettings struct {
	Tries int `yaml:"tries" range:"1..100"` // on one link before it counts as broken

	// MaxAttempts keeps requests off links that are expected to take more attempts than this.
	// Repeated requests relax it.
	MaxAttempts float64 `yaml:"max_attempts" range:"1..100"`
}

func init() {
	Routers.Register("dsr", DSRSettings{Tries: 12, MaxAttempts: 2}, func(s DSRSettings, env Env) Router {
		return &dsr{settings: s, env: env, targets: map[frame.NodeID]*target{}}
	})
}

// dsr is dynamic source routing, after RFC 4728. A flooded request finds a route, and each packet
// carries what is left of it as its note: the ids from the next hop to the destination. A relay
// whose link breaks tells the source, and looks for a way on by itself. Like the original, it
// follows whatever route a packet carries.
type dsr struct {
	Base
	settings DSRSettings
	env      Env
	targets  map[frame.NodeID]*target

	answered     frame.PacketID // the last request for this node
	answeredHops int
}

type target struct {
	route    []byte // empty while there is none
	requests uint8
	retryAt  time.Duration
}

// The first byte of DSR's own packets.
const (
	dsrRequest = iota // then a count of earlier requests, the target, and nodes to keep clear of
	dsrReply          // its trail is the route
	dsrError          // then the destination that was not reached
)

func (d *dsr) target(id frame.NodeID) *target {
	if d.targets[id] == nil {
		if len(d.targets) >= maxDestinations {
			clear(d.targets)
		}
		d.targets[id] = new(target)
	}
	return d.targets[id]
}

func (d *dsr) Next(now time.Duration, p *queue.Packet) Choice {
	if p.To == frame.Everyone {
		return d.spread(now, p)
	}
	if len(p.Note) >= 2 && p.Attempts >= d.settings.Tries {
		if p.Port == frame.RoutingPort {
			return Drop(event.NoAnswer)
		}
		d.broken(now, p)
	}
	if len(p.Note) < 2 {
		t := d.target(p.To)
		if slices.ContainsFunc(p.Trail, func(hop frame.Hop) bool { return passes(t.route, hop.Node) }) {
			t.route = t.route[:0]
		}
		if len(t.route) == 0 {
			return Wait(d.request(now, p, t))
		}
		p.Note = append(p.Note[:0], t.route...)
	}
	route := frame.Reader{Rest: p.Note}
	return Via(route.ID(), float64(len(p.Note)/2))
}

func (d *dsr) spread(now time.Duration, request *queue.Packet) Choice {
	switch {
	case request.Attempts > 0:
		return Done()
	case request.Due == 0 && len(request.Trail) > 0:
		crowd := d.env.Pace * time.Duration(1+d.env.Neighbors.Count()/2)
		return Wait(now + time.Duration(d.env.Rand.Int64N(int64(crowd))))
	}
	return Via(frame.Everyone, 0)
}

func (d *dsr) request(now time.Duration, p *queue.Packet, t *target) time.Duration {
	const firstWait, maxDoublings = 32, 5
	if now >= t.retryAt {
		request := frame.AppendID([]byte{dsrRequest, t.requests}, p.To)
		for _, hop := range p.Trail {
			request = frame.AppendID(request, hop.Node)
		}
		d.env.Node.Originate(now, frame.Everyone, nil, request)
		t.retryAt, t.requests = now+firstWait*d.env.Pace<<t.requests, min(t.requests+1, maxDoublings)
	}
	return t.retryAt
}

func (d *dsr) broken(now time.Duration, p *queue.Packet) {
	for _, t := range d.targets {
		if len(t.route) > 0 && [2]byte(t.route) == [2]byte(p.Note) {
			t.route = t.route[:0]
		}
	}
	if len(p.Trail) > 0 {
		d.env.Node.Originate(now, p.ID.Origin, back(nil, p.Trail), frame.AppendID([]byte{dsrError}, p.To))
	}
	p.Note, p.Attempts = p.Note[:0], 0
}

// back appends the route that retraces a trail.
func back(route []byte, trail []frame.Hop) []byte {
	for _, hop := range slices.Backward(trail) {
		route = frame.AppendID(route, hop.Node)
	}
	return route
}

func passes(route []byte, id frame.NodeID) bool {
	for r := (frame.Reader{Rest: route}); len(r.Rest) > 0; {
		if r.ID() == id {
			return true
		}
	}
	return false
}

func (d *dsr) Accept(now time.Duration, p *Arrival) bool {
	if len(p.Note) >= 2 {
		p.Note = p.Note[2:]
	}
	if p.Port != frame.RoutingPort || p.To != d.env.ID && p.To != frame.Everyone {
		return true
	}
	r := frame.Reader{Rest: p.Payload}
	switch r.Byte() {
	case dsrRequest:
		return d.requested(now, p, &r)
	case dsrReply:
		if t := d.target(p.ID.Origin); len(t.route) == 0 || 2*len(p.Trail) < len(t.route) {
			*t = target{route: back(t.route[:0], p.Trail)}
			d.env.Node.Retry(now)
		}
	case dsrError:
		if t := d.targets[r.ID()]; t != nil && passes(t.route, p.ID.Origin) {
			t.route = t.route[:0]
		}
	}
	return p.To == d.env.ID
}

// requested reports whether to pass a request on. Its target answers the first copy and any that
// has come a shorter way.
func (d *dsr) requested(now time.Duration, p *Arrival, r *frame.Reader) bool {
	earlier, target := r.Byte(), r.ID()
	if r.Short || passes(r.Rest, d.env.ID) || p.From.Cost() > d.settings.MaxAttempts*float64(1+int(earlier)*int(earlier)) {
		return false
	}
	if target == d.env.ID && (p.ID != d.answered || len(p.Trail) < d.answeredHops) {
		d.answered, d.answeredHops = p.ID, len(p.Trail)
		d.env.Node.Originate(now, p.ID.Origin, back(nil, p.Trail), []byte{dsrReply})
	}
	return target != d.env.ID
}

func (d *dsr) Routes() []event.Route {
	var routes []event.Route
	for _, id := range slices.Sorted(maps.Keys(d.targets)) {
		if r := (frame.Reader{Rest: d.targets[id].route}); len(r.Rest) > 0 {
			routes = append(routes, event.Route{To: id, Cost: float64(len(r.Rest) / 2), Via: r.ID()})
		}
	}
	return routes
}
