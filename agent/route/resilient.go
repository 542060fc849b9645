package route

import (
	"math"
	"slices"
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/method"
	"github.com/dipper-radio/dipper/agent/neighbor"
	"github.com/dipper-radio/dipper/agent/queue"
	"github.com/dipper-radio/dipper/hal"
)

func init() {
	Routers.Register("resilient", method.None{}, func(_ method.None, env Env) Router {
		return &resilient{Vector: NewVector(env, resilientTag, (*neighbor.Neighbor).Cost), env: env}
	})
}

// resilient takes the way with the fewest expected attempts, counting both directions of each link.
//
// While the vector catches up with a change, packets do not wait for it: they take any offer or a
// way from the two-hop view, and their trail keeps them from looping. A node too jammed to hear
// acknowledgements can still be heard, so it calls its packets out for any neighbour to take.
type resilient struct {
	*Vector
	env Env
}

const (
	maxAttempts = 40 // for one packet at one node
	calls       = 2  // of a packet by a deaf node
	better      = 1.3
	poorLink    = 8 // attempts: there may be a way that nobody has offered
	poorWay     = maxAttempts
)

func (r *resilient) Next(now time.Duration, p *queue.Packet) Choice {
	way, best := r.ways(&p.Packet)
	retryAt := hal.Never
	if way.Link > poorLink || way.Cost() > poorWay || way.Cost() > better*best.Cost() {
		retryAt = r.Search(now, p.To)
	} else {
		r.Found(now, p.To)
	}
	if way.Cost() > better*best.Cost() && r.mayStray(p, best) {
		way, p.Note, p.Via = best, append(p.Note[:0], strayed), best.Next.ID
	}

	switch {
	case p.Attempts >= maxAttempts:
		return Drop(event.NoAnswer)
	case !p.Broadcast && r.deaf(way):
		return r.call(now, p)
	case way.Next == nil:
		return Wait(retryAt)
	case p.Broadcast && p.Attempts == 0:
		// Of those who heard the call, the nearest to the destination goes first.
		if turn := p.Since + time.Duration(float64(r.env.Pace)*(3*min(way.Cost(), 10)+r.spread(p))); now < turn {
			return Wait(turn)
		}
	}
	return Via(way.Next.ID, way.Cost())
}

// strayed is the note on a packet that has taken a way which was not known to be safe.
const strayed = 's'

// mayStray allows one such step, at one node, or a packet for a lost destination would chase
// stale offers all over the network.
func (r *resilient) mayStray(p *queue.Packet, way Way) bool {
	const maxCost = 12
	return way.Cost() < maxCost && (len(p.Note) == 0 || p.Via == way.Next.ID)
}

// deaf reports whether jamming has cut this node off from answers.
func (r *resilient) deaf(way Way) bool {
	const audible = 0.3
	if !r.env.Neighbors.Self.Jammed || way.Next != nil && way.Next.In >= audible {
		return false
	}
	return way.Next != nil && way.Next.Out > 2*audible || !slices.ContainsFunc(r.env.Neighbors.All(), func(n *neighbor.Neighbor) bool {
		return n.Up && !n.Jammed && n.In >= audible
	})
}

// ways returns the cheapest way that is known not to lead back here, and the cheapest of all.
func (r *resilient) ways(p *frame.Packet) (safe, best Way) {
	safe.Link, best.Link = math.Inf(1), math.Inf(1)
	for way := range r.Ways(p) {
		if way.Chosen {
			way.Link, way.Beyond = loyalty*way.Link, loyalty*way.Beyond
		}
		if way.Feasible && way.Cost() < safe.Cost() {
			safe = way
		}
		if way.Cost() < best.Cost() {
			best = way
		}
	}
	// The two-hop view is for when there is no route, or its first link is failing.
	if safe.Link < 2 && safe.Cost() < poorWay {
		return safe, best
	}
	if near := r.nearby(p); better*near.Cost() < safe.Cost() {
		if near.Cost() < best.Cost() {
			best = near
		}
		if near.Cost() < 3 || near.Next.ID == p.To && safe.Next != nil {
			safe = near
		}
	}
	return safe, best
}

// nearby finds the destination in the two-hop view.
func (r *resilient) nearby(p *frame.Packet) Way {
	best := Way{Link: math.Inf(1)}
	for _, n := range r.env.Neighbors.All() {
		way := Way{Next: n, Link: n.Cost()}
		if way.Link >= best.Cost() || p.Visits(n.ID) > 0 {
			continue
		}
		if n.ID != p.To {
			link, _ := n.LinkTo(p.To)
			way.Beyond = neighbor.Attempts(link.In.Chance(), link.Out.Chance())
		}
		if way.Cost() < best.Cost() {
			best = way
		}
	}
	return best
}

func (r *resilient) call(now time.Duration, p *queue.Packet) Choice {
	if p.Calls >= calls {
		return Done()
	}
	if again := p.Tried + 48*r.env.Pace; p.Calls > 0 && now < again {
		return Wait(again)
	}
	return Via(frame.Everyone, 0)
}

// spread is a number from 0 to 2 that differs between nodes and packets, but not between askings.
func (r *resilient) spread(p *queue.Packet) float64 {
	const goldenRatio = 0x9E3779B1
	return float64((p.ID.Seq^uint32(r.env.ID)<<7)*goldenRatio) / (1 << 31)
}

// Accept refuses a packet that would be stuck here, so that its sender tries another way.
func (r *resilient) Accept(now time.Duration, p *Arrival) bool {
	if !r.Vector.Accept(now, p) {
		return false
	}
	if p.To == r.env.ID {
		return true
	}
	safe, best := r.ways(&p.Packet)
	if p.Via != frame.Everyone {
		return safe.Next != nil || best.Next != nil && len(p.Note) == 0
	}
	if safe.Next == nil && !r.env.Neighbors.Self.Jammed {
		r.Search(now, p.To) // for the next call
	}
	return safe.Next != nil && !r.deaf(safe)
}

// Overheard leaves a packet that was called out to the first neighbour that passes it on.
func (r *resilient) Overheard(_ time.Duration, p *Arrival) {
	if held := r.env.Node.Queued(p.ID); held != nil && held.Broadcast && held.Attempts == 0 && p.Via != frame.Everyone {
		r.env.Node.Withdraw(held)
	}
}
