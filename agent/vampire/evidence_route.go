package vampire

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/jam"
	"github.com/dipper-radio/dipper/agent/neighbor"
	"github.com/dipper-radio/dipper/agent/route"
)

// A loop, or a beacon that contradicts itself, is proof. A packet that seems to go the wrong way is
// not, because what this node knows of the sender may be out of date. It only raises a doubt, which
// becomes a strike if a later beacon of the sender's says the same again.

// progress is the doubt about a neighbour's routing.
type progress struct {
	doubt    frame.NodeID // a destination that it sent a packet away from, or a shortcut that it passed up
	distance float64      // this node's own to that destination
	strikes  float64
	partial  bool // its last beacon left out some links
}

const (
	maxStrikes = 2.5
	clearly    = 1.25 // times as far; distances that are closer than that often swap places
	soundLink  = 0.7  // the chance of a frame and its answer

	// A source route is stretched if its sender, or the next hop, has a link to the node so many
	// hops on. Honest senders take a much smaller shortcut.
	stretchedHops, shortcutHops = 6, 3
)

// routeAhead lists the ids in a source route. It is valid until the next call.
func (e *evidence) routeAhead(p *frame.Packet) []frame.NodeID {
	e.ahead = e.ahead[:0]
	for r := (frame.Reader{Rest: p.Note}); len(r.Rest) >= 2; {
		e.ahead = append(e.ahead, r.ID())
	}
	return e.ahead
}

func circled(trail []frame.Hop) bool {
	for i, hop := range trail {
		if slices.ContainsFunc(trail[:i], func(earlier frame.Hop) bool { return earlier.Node == hop.Node }) {
			return true
		}
	}
	return false
}

func loops(p *frame.Packet, ahead []frame.NodeID) bool {
	for i, id := range ahead {
		if p.Visits(id) > 0 || slices.Contains(ahead[:i], id) {
			return true
		}
	}
	return false
}

func sound(link frame.Link) bool { return link.In.Chance()*link.Out.Chance() >= soundLink }

// advertises reports whether this node's beacons tell its neighbours of a sound link to another.
func (e *evidence) advertises(id frame.NodeID) bool {
	n := e.env.Neighbors.Find(id)
	return n != nil && n.In*n.Out >= soundLink && !e.env.Docket.Accuses(id)
}

// checkRoute looks at where the sender of a frame has the packet go.
func (e *evidence) checkRoute(now time.Duration, p *route.Arrival) (bad bool) {
	ahead := []frame.NodeID{p.Via}
	if e.fromSource && (&frame.Reader{Rest: p.Note}).ID() == p.Via {
		ahead = e.routeAhead(&p.Packet)
	}
	if loops(&p.Packet, ahead) {
		e.accuse(now, p.From.ID, event.Looping, func() event.Evidence {
			var whole []frame.NodeID
			for _, hop := range p.Trail {
				whole = append(whole, hop.Node)
			}
			return event.Evidence{
				Seen:  fmt.Sprintf("it sent packet %d of node %d on a route that visits a node twice", p.ID.Seq, p.ID.Origin),
				Route: slices.Concat(whole, ahead),
			}
		})
		return true
	}
	for _, id := range ahead[min(stretchedHops-1, len(ahead)):] {
		if link, _ := p.From.LinkTo(id); sound(link) || p.Via == e.env.ID && e.advertises(id) {
			e.recordOf(p.From).doubt = id
			return true
		}
	}
	return false
}

// checkProgress reports whether a neighbour hands over a packet although it claims to be nearer to
// the destination than this node is, and the packet's trail gives it no excuse.
func (e *evidence) checkProgress(p *route.Arrival) (backwards bool) {
	if e.measurer == nil || p.Via != e.env.ID || p.To == e.env.ID {
		return false
	}
	own, claim := e.measurer.Distance(p.To), e.measurer.Claim(p.From, p.To)
	r := e.recordOf(p.From)
	if claim > own || math.IsInf(claim, 1) {
		r.strikes *= 0.9
		return false
	}
	// An honest relay may have been left no better way, by a vampire that passed it the packet.
	excused := false
	if relays := len(p.Trail) - 1; relays > 0 {
		_, linked := p.From.LinkTo(p.Trail[relays-1].Node)
		excused = linked || r.partial
	}
	if !excused && own > clearly*claim && !math.IsInf(own, 1) && r.doubt == frame.Nobody {
		r.doubt, r.distance = p.To, own
	}
	return !excused
}

func (e *evidence) settleDoubt(now time.Duration, from *neighbor.Neighbor, r *record, beacon *frame.Beacon) {
	doubt, claim := r.doubt, math.Inf(1)
	var confirmed bool
	if e.measurer == nil {
		link, _ := from.LinkTo(doubt)
		confirmed = sound(link) || e.advertises(doubt)
	} else {
		// The router has had the beacon. A beacon repeats only some routes, so the doubt may have to wait.
		// This node's distance may have leapt for a moment, before the sender could know.
		claim, r.distance = e.measurer.Claim(from, doubt), min(r.distance, e.measurer.Distance(doubt))
		if confirmed = r.distance > clearly*claim; confirmed && !mentions(beacon.Routing, doubt) {
			return
		}
	}
	if r.doubt = frame.Nobody; !confirmed || e.unsettled(from) {
		return
	}
	if r.strikes++; r.strikes <= maxStrikes {
		return
	}
	e.accuse(now, from.ID, event.Stretching, func() event.Evidence {
		last := fmt.Sprintf("it took %d hops or more to node %d, which was at most two away", stretchedHops, doubt)
		if e.measurer != nil {
			last = fmt.Sprintf("it claims a distance of %.3g to node %d, yet sent a packet here, at %.3g", claim, doubt, r.distance)
		}
		return event.Evidence{Seen: "for the third time of late, " + last}
	})
}

// unsettled reports whether links change too fast here for a neighbour's choices to be judged.
func (e *evidence) unsettled(n *neighbor.Neighbor) bool {
	return n.Jammed || e.env.Neighbors.Self.Jammed || e.env.Channel() == jam.Congested
}

func mentions(field []byte, to frame.NodeID) bool {
	for offer := range route.Offers(field) {
		if offer.To() == to {
			return true
		}
	}
	return false
}

// checkOffers holds a beacon's routes against its links: a node that is no neighbour of the sender's
// is two attempts away at least. It looks up one route in each beacon, which soon finds a liar.
func (e *evidence) checkOffers(now time.Duration, from *neighbor.Neighbor, beacon *frame.Beacon) {
	const oneHop, twoHops = 0.95, 1.95
	if !route.CountsAttempts(beacon.Routing) {
		return
	}
	least := twoHops
	if beacon.Partial {
		least = oneHop
	}
	var near [16]route.Offer
	count := 0
	for offer := range route.Offers(beacon.Routing) {
		if count < len(near) && offer.Cost() < least && offer.To() != from.ID {
			near[count] = offer
			count++
		}
	}
	if count == 0 {
		return
	}
	offer := near[(int(beacon.Seq)+int(e.env.ID))%count]
	if _, linked := from.LinkTo(offer.To()); !linked || offer.Cost() < oneHop {
		e.accuse(now, from.ID, event.Lying, func() event.Evidence {
			return event.Evidence{Seen: fmt.Sprintf("one beacon offers node %d at %.3g attempts, which its links rule out", offer.To(), offer.Cost())}
		})
	}
}
