package vampire

import (
	"fmt"
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/neighbor"
	"github.com/dipper-radio/dipper/agent/prefetch"
	"github.com/dipper-radio/dipper/agent/route"
)

// EvidenceSettings are those of the default defence.
type EvidenceSettings struct {
	// Fanout is how many silent destinations a node may send to, on top of twice what is usual.
	Fanout int `yaml:"fanout" range:"2..1000"`

	// Term is how long an accusation outlasts its offence. Zero makes it sixty beacon periods.
	Term time.Duration `yaml:"term" range:"1s..366d"`
}

func init() {
	Defences.Register("evidence", EvidenceSettings{Fanout: 12}, func(s EvidenceSettings, env Env) Defence {
		if s.Term == 0 {
			s.Term = 60 * env.Beacon
		}
		e := &evidence{settings: s, env: env, records: make([]record, 0, 16), lifelines: map[frame.NodeID]lifeline{}}
		env.Docket.Strict, env.Docket.Judge = true, e
		return e
	})
}

// evidence accuses a neighbour only of what this node heard it send. Whatever a packet says of
// earlier hops may be forged, so it counts against nobody but the packet's last sender.
type evidence struct {
	Base
	measurer   route.Measurer // nil unless the router is one
	fromSource bool
	handing    bool     // packets have gone to relays in this beacon period
	records    []record // by neighbour's slot
	reviews    int

	env       Env
	settings  EvidenceSettings
	own       destinations // of this node's packets, in the present window
	lifelines map[frame.NodeID]lifeline
	ahead     []frame.NodeID
}

// record is what a neighbour has been seen to do.
type record struct {
	id    frame.NodeID
	epoch uint32
	progress
	watch
	origination
	restarts float64 // of late
}

func (e *evidence) recordOf(n *neighbor.Neighbor) *record {
	for len(e.records) <= n.Slot {
		e.records = append(e.records, record{})
	}
	r := &e.records[n.Slot]
	if r.id != n.ID {
		*r = record{id: n.ID, epoch: n.Epoch}
	}
	return r
}

func (e *evidence) Footprint(l *prefetch.List, work prefetch.Work, sender *neighbor.Neighbor) {
	if work.Hears() {
		l.Before(e, &e.env.Rand)
	} else {
		l.Value(e)
	}
	if work == prefetch.Review {
		l.Slice(e.records)
	} else if sender != nil && sender.Slot < len(e.records) {
		r := &e.records[sender.Slot]
		l.Before(r, &r.peer)
	}
}

func (e *evidence) accuse(now time.Duration, id frame.NodeID, offence event.Offence, evidence func() event.Evidence) {
	e.env.Docket.Accuse(now, id, offence, e.settings.Term, evidence)
}

// Sanction spares weak batteries in steps, so that routes move seldom: by nothing above half a
// charge, and by two attempts at the end.
func (e *evidence) Sanction(n *neighbor.Neighbor) (attempts float64, hearing neighbor.Hearing) {
	attempts = [8]float64{2, 1, 0.5, 0.25}[n.Charge/32]
	switch {
	case !e.env.Docket.Hostile(n.ID):
		return attempts + e.misgivingPenalty(n), neighbor.Heeded
	case e.sprays(n.ID):
		return attempts, neighbor.Ignored // each of its requests would cross the network
	default:
		return attempts, neighbor.Muted
	}
}

func (e *evidence) Routing(router route.Router) {
	e.measurer, _ = router.(route.Measurer)
	_, e.fromSource = router.(route.SourceRouter)
}

func (e *evidence) Overheard(now time.Duration, p *route.Arrival) {
	e.watchRelay(p)
	if e.witness(now, p); e.env.Docket.Hostile(p.From.ID) {
		e.throwLifeline(&p.Packet)
	}
}

// witness reports whether the frame shows a bad route.
func (e *evidence) witness(now time.Duration, p *route.Arrival) (bad bool) {
	e.countOrigin(p)
	return p.Via != frame.Everyone && e.checkRoute(now, p)
}

func (e *evidence) Admit(now time.Duration, p *route.Arrival) bool {
	bad := e.witness(now, p) || e.checkProgress(p)
	switch {
	case p.To == e.env.ID && p.Port != frame.RoutingPort:
		return true // it costs nothing more
	case e.fromSource && (p.Visits(e.env.ID) > 0 || circled(p.Trail)):
		return false // a route learnt from this trail would get this node accused
	case !e.env.Docket.Hostile(p.From.ID):
		return true
	case bad && (!e.fromSource || e.env.Docket.Hostile(p.ID.Origin)): // another's source route can be mended
		return false
	}
	return e.throwLifeline(&p.Packet)
}

func (e *evidence) Sending(p *frame.Packet, via frame.NodeID) (changed bool) {
	if relay := e.env.Neighbors.Find(via); relay != nil && via != p.To {
		e.recordOf(relay).handed, e.handing = handover{p.ID, p.To}, true
	}
	if len(p.Trail) == 0 && p.Port != frame.RoutingPort {
		e.originate(p.To)
	}
	return e.fromSource && e.straighten(p)
}

func (e *evidence) Advertised(now time.Duration, from *neighbor.Neighbor, beacon *frame.Beacon) {
	r := e.recordOf(from)
	if r.partial = beacon.Partial; r.epoch != from.Epoch {
		r.epoch = from.Epoch
		e.restarted(now, r)
	}
	if e.measurer != nil {
		e.checkOffers(now, from, beacon)
	}
	if r.doubt != frame.Nobody {
		e.settleDoubt(now, from, r, beacon)
	}
}

// restarted counts only boots that have answered a challenge, which a recording cannot.
func (e *evidence) restarted(now time.Duration, r *record) {
	const tolerated, term = 4.5, 12 // restarts, and beacon periods
	if r.restarts = min(r.restarts+1, 2*tolerated); r.restarts > tolerated {
		e.env.Docket.Accuse(now, r.id, event.Rebooting, term*e.env.Beacon, func() event.Evidence {
			return event.Evidence{Seen: fmt.Sprintf("it restarted %.0f times or more in quick succession", r.restarts)}
		})
	}
}

func (e *evidence) Review(now time.Duration) {
	const restartMemory, strikeMemory = 0.92, 0.99
	e.judgeOrigins(now)
	e.handing = false
	for i := range e.records {
		r := &e.records[i]
		r.restarts, r.strikes = r.restarts*restartMemory, r.strikes*strikeMemory
		r.watch = watch{misgivings: r.misgivings * strikeMemory}
		if n := e.env.Neighbors.All()[i]; n.Hearing != neighbor.Heeded {
			e.env.Docket.Weigh(now, n) // it is too seldom heard to leave that to its next beacon
		}
	}
}
