package route

import (
	"math"
	"time"

	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/neighbor"
)

// search is the state of the requests for one destination.
type search struct {
	awaitedUntil time.Duration // a neighbour waits for the answer

	pending request // the last one made, passed on or received for this node
	earlier uint8   // the id of the one before
	unsent  bool
	tries   uint8 // of this node's own, since it last had a good route

	askedAt     time.Duration
	wantedUntil time.Duration // others' requests or packets have come of late
	retryAt     time.Duration
}

func (s *search) heardOf(now time.Duration, r request) {
	s.earlier, s.pending, s.askedAt = s.pending.id, r, now
}

// echoes reports whether a flooded request is one that this node has dealt with.
func (s *search) echoes(r request) bool {
	return r.via == frame.Everyone && s.askedAt > 0 && (r.id == s.pending.id || r.id == s.earlier) && (s.pending.wide || !r.wide)
}

func (s *search) awaited(now time.Duration) bool { return now < s.awaitedUntil }

func (d *destination) satisfies(r request) bool {
	return d.route.metric != unreachable && d.route.reach >= r.hops && (!r.fresh || d.route.seq.newerThan(r.seq))
}

// hopTime is how long an update takes to cross one hop, at most.
func (v *Vector) hopTime() time.Duration {
	return v.env.Pace * time.Duration(3+len(v.links)/2)
}

// rings are how many hops the tries of a search go. The wide ones come late, because in a large
// network each costs a frame at every node.
var rings = [...]uint8{5, 10, 10, 20, frame.MaxHops}

const quickTries = 4

// ring keeps the first searches after a start narrow. A fast radio would run through them all
// before the network has formed.
func ring(now time.Duration, tries uint8) uint8 {
	const perHop = 200 * time.Millisecond
	return min(rings[min(int(tries), len(rings)-1)], rings[0]+uint8(min(now/perHop, frame.MaxHops)))
}

// Search asks for a route, or for a fresh start if the good ways are not feasible. Requests go
// further and come more slowly as they fail. It returns when the next is due.
func (v *Vector) Search(now time.Duration, to frame.NodeID) time.Duration {
	d := v.add(now, to)
	if d == nil {
		return now + v.env.Beacon
	}
	if d.usedAt = now; now < d.retryAt || v.env.Neighbors.Count() == 0 {
		return max(d.retryAt, now+v.hopTime())
	}
	if now > d.retryAt+v.env.Beacon {
		d.tries = 0 // nobody has been waiting
	}
	r := request{id: uint8(v.env.Rand.Uint32()), via: frame.Everyone, seq: d.bound.seq, fresh: d.bound.metric != unreachable, hops: 1, ttl: frame.MaxHops}
	if d.tries == 0 {
		r.via = v.towards(d, frame.Nobody)
	}
	if r.via == frame.Everyone {
		r.ttl = ring(now, d.tries)
		// The widest request follows no offer, since those may be what is wrong.
		r.wide = r.ttl == frame.MaxHops
	}
	v.ask(now, d, r)
	d.tries = min(d.tries+1, 12)
	wait := time.Duration(rings[0]) * v.hopTime()
	d.retryAt = now + min(wait<<max(int(d.tries)-quickTries, 0), max(3*v.env.Beacon, 4*wait))
	return d.retryAt
}

// glimpsed follows an offer that is not feasible, where there is no route. Packets may chance it,
// and a search that has grown slow now knows whom to ask.
func (v *Vector) glimpsed(now time.Duration, d *destination) {
	if d.tries > quickTries {
		d.tries, d.retryAt = 0, min(d.retryAt, max(now, d.askedAt+4*v.hopTime()))
	}
	v.env.Node.Retry(now)
}

// Found says that packets for a destination have a good way, so the next search starts small.
func (v *Vector) Found(now time.Duration, to frame.NodeID) {
	if d := v.find(to); d != nil && now >= d.retryAt {
		d.tries = 0
	}
}

func (v *Vector) ask(now time.Duration, d *destination, r request) {
	// Few would hear a muted node pass the request on, and its way is the one to be replaced.
	if next := v.env.Neighbors.Find(r.via); next != nil && next.Hearing != neighbor.Heeded && next.ID != d.id {
		r.via, r.wide, r.ttl = frame.Everyone, true, frame.MaxHops
	}
	d.heardOf(now, r)
	d.unsent = true
	v.env.Node.Update(now)
}

// towards returns the neighbour with the cheapest way, feasible or not, or else everyone.
func (v *Vector) towards(d *destination, not frame.NodeID) frame.NodeID {
	best, least := frame.Everyone, float32(math.Inf(1))
	for slot, l := range v.links {
		if id, cost := v.env.Neighbors.All()[slot].ID, v.step(slot, d.id)+l.offers[d.row].metric.cost(); cost < least && id != not {
			best, least = id, cost
		}
	}
	return best
}

func (v *Vector) requested(now time.Duration, from *neighbor.Neighbor, id frame.NodeID, r request) {
	if from.Hearing == neighbor.Ignored {
		return
	}
	// A node that could not hear the answer gets none.
	if r.via != v.env.ID && r.via != frame.Everyone || math.IsInf(float64(v.links[from.Slot].cost), 1) {
		return
	}
	d := v.add(now, id)
	if d == nil {
		return
	}
	if d.echoes(r) {
		return
	}
	if d == v.self {
		if d.heardOf(now, r); r.fresh && !d.route.seq.newerThan(r.seq) {
			d.route.seq = r.seq + 1
		}
		v.sought(now, int(r.hops))
	} else {
		v.wantedByOthers(now, d)
	}
	if d.satisfies(r) {
		v.announce(now, d)
		return
	}

	// The answer must be feasible here as well.
	if d.via == none && d.bound.metric != unreachable && (!r.fresh || d.bound.seq.newerThan(r.seq)) {
		r.seq, r.fresh = d.bound.seq, true
	}
	if directed := r.via != frame.Everyone; !r.wide && (directed || d.via != none) {
		if r.via = v.towards(d, from.ID); directed && r.via == frame.Everyone {
			r.ttl = min(r.ttl, rings[0]+1)
		}
	}
	last := d.pending
	covered := d.askedAt > 0 && now-d.askedAt < 4*v.hopTime() && last.ttl+2 >= r.ttl && (last.wide || !r.wide) &&
		(!r.fresh || last.fresh && !r.seq.newerThan(last.seq))
	d.usedAt, d.awaitedUntil = now, now+2*time.Duration(r.ttl)*v.hopTime()
	if r.hops++; r.ttl > 1 && !covered {
		r.ttl--
		v.ask(now, d, r)
	}
}
