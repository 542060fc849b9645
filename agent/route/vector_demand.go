package route

import (
	"time"

	"github.com/dipper-radio/dipper/agent/frame"
)

// demand is how far this node's own offer must spread.
type demand struct {
	packets  peak
	requests peak // forgotten sooner, as one may have come a long way round
}

// peak is the greatest reach that has been needed of late.
type peak struct {
	reach uint8
	since time.Duration
	next  uint8 // the greatest that has been needed since then
}

// detour is how many hops further than needed an offer spreads, so that other ways are known.
const detour = 3

func (p *peak) add(now time.Duration, hops int) {
	if reach := uint8(min(hops+detour, frame.MaxHops)); reach < p.reach {
		p.next = max(p.next, reach)
	} else {
		*p = peak{reach: reach, since: now}
	}
}

// age lowers the peak after one time, or after another if there has been no need at all.
func (p *peak) age(now, busy, idle time.Duration) {
	if age := now - p.since; age > idle || age > busy && p.next > 0 {
		*p = peak{reach: p.next, since: now}
	}
}

func (v *Vector) demandLife() time.Duration { return max(10*v.env.Beacon, 2*time.Minute) }

// wanted notes that a packet for this node has come some hops.
func (v *Vector) wanted(now time.Duration, hops int) {
	v.demand.packets.add(now, hops)
	v.meetDemand(now)
}

// sought notes the same of a request.
func (v *Vector) sought(now time.Duration, hops int) {
	v.demand.requests.add(now, hops)
	v.meetDemand(now)
}

func (v *Vector) wantedByOthers(now time.Duration, d *destination) {
	if d.wantedUntil = now + v.demandLife(); d.via != none && v.links[d.via].ignored {
		v.choose(now, d)
	}
}

func (v *Vector) ageDemand(now time.Duration) {
	// A jammed node may be wanted without hearing of it.
	if !v.env.Neighbors.Self.Jammed {
		v.demand.packets.age(now, 10*v.env.Beacon, v.demandLife())
		v.demand.requests.age(now, 4*v.env.Beacon, 4*v.env.Beacon)
		v.meetDemand(now)
	}
}

func (v *Vector) meetDemand(now time.Duration) {
	if reach := max(v.demand.packets.reach, v.demand.requests.reach); reach != v.self.route.reach {
		v.self.route.reach = reach
		v.review(now, v.self)
	}
}
