package route

import (
	"math"
	"time"

	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/neighbor"
)

// search is the state of the requests for one destination.
type search struct {
	pending      request // the last one made or passed on
	unsent       bool
	askedAt      time.Duration
	awaitedUntil time.Duration // a neighbour waits for the answer
	wantedUntil  time.Duration // others' requests or packets have come of late

	tries   uint8 // of this node's own, since it last had a good route
	retryAt time.Duration
}

func (s *search) awaited(now time.Duration) bool { return now < s.awaitedUntil }

func (d *destination) satisfies(r request) bool {
	return d.route.metric != unreachable && d.route.reach >= r.hops && (!r.fresh || d.route.seq.newerThan(r.seq))
}

// demand is how far this node's own offer must spread.
type demand struct {
	until time.Duration // the present reach lasts
	next  uint8         // the greatest reach that has been needed meanwhile
}

// detour is how many hops further than needed an offer spreads, so that other ways are known.
const detour = 3

// wanted notes that a node some hops away needs a route to this one.
func (v *Vector) wanted(now time.Duration, hops int) {
	reach, own := uint8(min(hops+detour, frame.MaxHops)), &v.self.route
	if reach < own.reach {
		v.demand.next = max(v.demand.next, reach)
		return
	}
	own.reach, v.demand = reach, demand{until: now + v.demandLife()}
	v.review(now, v.self)
}

func (v *Vector) wantedByOthers(now time.Duration, d *destination) {
	if d.wantedUntil = now + v.demandLife(); d.via != none && v.links[d.via].ignored {
		v.choose(now, d)
	}
}

func (v *Vector) demandLife() time.Duration { return max(10*v.env.Beacon, 2*time.Minute) }

func (v *Vector) ageDemand(now time.Duration) {
	// A jammed node may be wanted without hearing of it.
	if now > v.demand.until && !v.env.Neighbors.Self.Jammed {
		v.self.route.reach, v.demand = v.demand.next, demand{until: now + v.demandLife()}
		v.review(now, v.self)
	}
}

// hopTime is how long an update takes to cross one hop, at most.
func (v *Vector) hopTime() time.Duration {
	return v.env.Pace * time.Duration(3+len(v.links)/2)
}

// Search asks for a route, or for a fresh start if the good ways are not feasible. Requests go
// further and come more slowly as they fail. It returns when the next is due.
func (v *Vector) Search(now time.Duration, to frame.NodeID) time.Duration {
	const firstRing, quickTries = 5, 3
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
	r := request{via: frame.Everyone, seq: d.bound.seq, fresh: d.bound.metric != unreachable, hops: 1, ttl: frame.MaxHops}
	switch d.tries {
	case 0:
		if r.via = v.towards(d, frame.Nobody); r.via == frame.Everyone {
			r.ttl = firstRing
		}
	case 1:
		r.ttl = 2 * firstRing
	}
	v.ask(now, d, r)
	d.tries = min(d.tries+1, 12)
	d.retryAt = now + min(firstRing*v.hopTime()<<max(int(d.tries)-quickTries, 0), max(3*v.env.Beacon, 4*firstRing*v.hopTime()))
	return d.retryAt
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
	d.pending, d.unsent, d.askedAt = r, true, now
	v.env.Node.Update(now)
}

// towards returns the neighbour with the cheapest way, feasible or not, or else everyone.
func (v *Vector) towards(d *destination, not frame.NodeID) frame.NodeID {
	best, least := frame.Everyone, float32(math.Inf(1))
	for slot, o := range d.offers {
		if id, cost := v.env.Neighbors.All()[slot].ID, v.step(slot, d)+o.metric.cost(); cost < least && id != not {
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
	if d == v.self {
		if r.fresh && !d.route.seq.newerThan(r.seq) {
			d.route.seq = r.seq + 1
		}
		v.wanted(now, int(r.hops))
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
	if !r.wide && (r.via != frame.Everyone || d.via != none) {
		r.via = v.towards(d, from.ID)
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
