package vampire

import (
	"fmt"
	"math/bits"
	"slices"
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/route"
)

// Rate alone proves nothing: a camera sends more than any flooder, and the queue gives neither more
// than a fair share. What drains the whole network is traffic to ever more destinations, each of
// which needs routes. A gateway sends that too, but it is answered.

const window = 30 // beacon periods

// destinations is a set of ids, of which some may be taken for one.
type destinations [2]uint64

func (d *destinations) add(id frame.NodeID) { d[id>>6&1] |= 1 << (id & 63) }
func (d *destinations) count() int          { return bits.OnesCount64(d[0]) + bits.OnesCount64(d[1]) }

// origination is what a neighbour has sent of its own, in the present window.
type origination struct {
	targets destinations
	sent    int
	seq     uint32
	active  uint32 // a bit for each beacon period in which it sent

	peer    frame.NodeID // the other end of its last packet, sent or received
	inbound bool
	answers int
	wanted  bool // this node's own application sends to it
}

// exchange notes a packet to or from a peer. One that goes back the way the last came is an answer.
func (o *origination) exchange(peer frame.NodeID, inbound bool) {
	if peer == o.peer && inbound != o.inbound {
		o.answers++
	}
	o.peer, o.inbound = peer, inbound
}

func (e *evidence) countOrigin(p *route.Arrival) {
	if p.Port == frame.RoutingPort {
		return
	}
	if len(p.Trail) == 1 {
		if r := e.recordOf(p.From); r.seq != p.ID.Seq {
			r.targets.add(p.To)
			r.seq, r.sent, r.active = p.ID.Seq, r.sent+1, r.active|1<<e.reviews
			r.exchange(p.To, false)
		}
	}
	if p.Via == p.To || p.Via == frame.Everyone {
		if n := e.env.Neighbors.Find(p.To); n != nil {
			e.recordOf(n).exchange(p.ID.Origin, true)
		}
	}
}

func (e *evidence) originate(to frame.NodeID) {
	e.own.add(to)
	if n := e.env.Neighbors.Find(to); n != nil {
		e.recordOf(n).wanted = true
	}
}

func (e *evidence) judgeOrigins(now time.Duration) {
	const (
		lasting  = 4 // beacon periods; one sweep of the network is over sooner
		answered = 8 // of so many packets, one will do: most answers are out of earshot
	)
	for i := range e.records {
		r := &e.records[i]
		fanout := r.targets.count()
		if fanout > e.settings.Fanout && !r.wanted && r.answers*answered < r.sent &&
			bits.OnesCount32(r.active) >= lasting && fanout > e.fanoutLimit() {
			e.accuse(now, r.id, event.Flooding, func() event.Evidence {
				return event.Evidence{Seen: fmt.Sprintf("it sent %d packets to %d destinations within %v, and %d were seen to be answered",
					r.sent, fanout, time.Duration(e.reviews+1)*e.env.Beacon, r.answers)}
			})
		}
	}
	if e.reviews++; e.reviews == window {
		e.reviews, e.own = 0, destinations{}
		e.renewLifelines()
		for i := range e.records {
			e.records[i].origination = origination{}
		}
	}
}

// fanoutLimit starts from this node's own traffic, since most of its neighbours may be flooding.
func (e *evidence) fanoutLimit() int {
	limit := func(usual int) int { return e.settings.Fanout + 2*usual }
	own := e.own.count()
	modest := []int{own}
	for i := range e.records {
		if fanout := e.records[i].targets.count(); fanout <= limit(own) && !e.env.Docket.Accuses(e.records[i].id) {
			modest = append(modest, fanout)
		}
	}
	slices.Sort(modest)
	return limit(max(own, modest[len(modest)/2]))
}

// lifeline is where an origin's packets have gone from accused neighbours. Only one with a few
// steady flows is served that way, so a node that is wrongly accused still sends and relays.
type lifeline struct {
	reached destinations
	cut     bool // it sprayed in the last window
}

const maxLifelines, lifelineFlows = 256, 3

// throwLifeline notes a packet that an accused neighbour sends, and reports whether it may pass.
func (e *evidence) throwLifeline(p *frame.Packet) bool {
	line, known := e.lifelines[p.ID.Origin]
	if !known && len(e.lifelines) == maxLifelines {
		return false
	}
	line.reached.add(p.To)
	e.lifelines[p.ID.Origin] = line
	return !e.sprays(p.ID.Origin)
}

// sprays reports whether an origin has more flows than a lifeline serves.
func (e *evidence) sprays(origin frame.NodeID) bool {
	line := e.lifelines[origin]
	return line.cut || line.reached.count() > lifelineFlows
}

func (e *evidence) renewLifelines() {
	for origin, line := range e.lifelines {
		if line.reached.count() > lifelineFlows {
			e.lifelines[origin] = lifeline{cut: true}
		} else {
			delete(e.lifelines, origin)
		}
	}
}
