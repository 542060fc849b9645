package route

import (
	"iter"
	"math"
	"slices"
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/neighbor"
	"github.com/dipper-radio/dipper/agent/queue"
)

// Vector is a distance vector that never forms a loop, for any measure of links. It is all of a
// [Router] but Next.
//
// It follows Babel's rule (RFC 8966): a node turns only to a neighbour whose distance is less than
// any that the node itself has had, and when none is left it asks the destination for a fresh
// start. Unlike Babel it keeps routes only where they are used. A destination is offered while
// packets or requests reach it, and only a few hops further than those came.
type Vector struct {
	Base

	links     []link        // by neighbour's slot
	summaries []summary     // in order of id
	all       []destination // in the same order; pointers to them last until one is added or forgotten
	self      *destination

	tag     byte
	env     Env
	measure func(*neighbor.Neighbor) float64

	cursor  frame.NodeID // where the next beacon's window starts
	beacons uint
	demand  demand

	pardoned neighbor.Neighbor // scratch
}

type link struct {
	rating
	heardAt time.Duration // its last field
	offers  []offer       // by destination's row, so that a beacon is compared with one stretch of memory
}

type rating struct {
	cost  float32
	last  float32 // as the last hop, where a penalty could only turn packets from the straight way
	epoch uint32

	ignored bool // ways through it are offered to others only while they are wanted
}

var unrated = rating{cost: float32(math.Inf(1)), last: float32(math.Inf(1))}

const (
	none    = -1
	loyalty = 0.93 // another way must be this much cheaper than the chosen one

	farthest = 1 << 23 // a metric holds twice this, and is unreachable beyond
)

// NewVector starts a vector. Nodes exchange routes only if their tags agree. The measure of a link
// is positive, and infinite for one that must not be used.
func NewVector(env Env, tag byte, measure func(*neighbor.Neighbor) float64) *Vector {
	v := &Vector{env: env, tag: tag, measure: measure, summaries: make([]summary, 0, usualDestinations)}
	v.add(0, env.ID)
	v.self.route = offer{seq: sequence(env.Rand.Uint32())}
	return v
}

// LinksChanged measures every link again.
func (v *Vector) LinksChanged(now time.Duration) {
	changed := false
	for slot, n := range v.env.Neighbors.All() {
		if slot == len(v.links) {
			v.links = append(v.links, link{rating: unrated})
		}
		l, rated := &v.links[slot], v.rate(n)
		if l.offers == nil || rated.epoch != l.epoch {
			l.offers = slices.Repeat([]offer{noOffer}, cap(v.summaries))[:len(v.summaries)]
		}
		changed = changed || rated != l.rating
		l.rating = rated
	}
	if changed {
		for row := range v.all {
			v.choose(now, &v.all[row])
		}
		v.env.Node.Retry(now)
	}
}

func (v *Vector) rate(n *neighbor.Neighbor) rating {
	l := unrated
	if l.epoch, l.ignored = n.Epoch, n.Hearing == neighbor.Ignored; !n.Up {
		return l
	}
	l.cost = float32(v.measure(n))
	if l.last = l.cost; n.Penalty > 0 {
		v.pardoned = *n
		v.pardoned.Penalty = 0
		l.last = float32(v.measure(&v.pardoned))
	}
	return l
}

// step is the cost of a neighbour's link on the way to a destination.
func (v *Vector) step(slot int, to frame.NodeID) float32 {
	l := &v.links[slot]
	if l.last != l.cost && v.env.Neighbors.All()[slot].ID == to {
		return l.last
	}
	return l.cost
}

// feasible reports whether a neighbour's way cannot lead back through this node.
func (d *destination) feasible(slot int, o offer) bool {
	return slot == int(d.via) || d.beatenBy(o)
}

func (d *destination) beatenBy(o offer) bool {
	return d.bound.metric == unreachable || o.seq.newerThan(d.bound.seq) || o.seq == d.bound.seq && o.metric < d.bound.metric
}

// offered takes a neighbour's offer for the destination in a row. Most repeat the last one.
func (v *Vector) offered(now time.Duration, row int, from *neighbor.Neighbor, o offer) {
	l, id := &v.links[from.Slot], v.summaries[row].id
	if id == v.env.ID {
		// An offer from before a restart must not outrank this boot's.
		if o.metric != unreachable && o.seq.newerThan(v.self.route.seq) {
			v.self.route.seq = o.seq + 1
			v.announce(now, v.self)
		}
		return
	}
	if o.metric == unreachable {
		o = noOffer
	}
	if o.metric < oneAttempt && v.tag == resilientTag && id != from.ID {
		o.metric = oneAttempt
	}
	last := l.offers[row]
	if o == last {
		return
	}
	l.offers[row] = o
	switch d, s := &v.all[row], &v.summaries[row]; {
	case from.Slot == int(s.via) && o.metric <= last.metric:
		v.adopt(now, d, d.via) // it is still the best
	case from.Slot == int(s.via) || v.step(from.Slot, id)+o.metric.cost() < loyalty*s.metric.cost():
		if v.choose(now, d); d.via == none && last == noOffer {
			v.glimpsed(now, d)
		}
	}
}

func (v *Vector) choose(now time.Duration, d *destination) {
	if d == v.self {
		return
	}
	via, least := int16(none), float32(farthest)
	for slot := range v.links {
		o := v.links[slot].offers[d.row]
		cost := v.step(slot, d.id) + o.metric.cost()
		if slot == int(d.via) {
			cost *= loyalty
		}
		if cost < least && d.feasible(slot, o) {
			via, least = int16(slot), cost
		}
	}
	v.adopt(now, d, via)
}

func (v *Vector) adopt(now time.Duration, d *destination, via int16) {
	if via != d.via {
		v.env.Node.Retry(now)
	}
	if d.via, d.route = via, noOffer; via != none {
		o := v.links[via].offers[d.row]
		d.route = offer{metricOf(v.step(int(via), d.id) + o.metric.cost()), o.seq, max(o.reach, 1) - 1}
		if v.links[via].ignored && now > d.wantedUntil {
			d.route.reach = 0
		}
		if d.beatenBy(d.route) {
			d.bound = d.route
		}
	}
	v.summaries[d.row].via, v.summaries[d.row].metric = via, d.route.metric
	v.review(now, d)
}

// Way is a neighbour's offer to take packets to a destination.
type Way struct {
	Next     *neighbor.Neighbor
	Link     float64 // the measure of the link to it
	Beyond   float64 // its own distance
	Chosen   bool    // this is the route that the node offers to others
	Feasible bool    // it cannot lead back through this node
}

// Cost is that of the whole way.
func (w Way) Cost() float64 { return w.Link + w.Beyond }

// Ways lists the offers for a packet, but for those of nodes that it has passed.
func (v *Vector) Ways(p *frame.Packet) iter.Seq[Way] {
	return func(yield func(Way) bool) {
		d := v.find(p.To)
		if d == nil {
			return
		}
		neighbors := v.env.Neighbors.All()
		for slot := range v.links {
			o, cost := v.links[slot].offers[d.row], float64(v.step(slot, d.id))
			if o.metric == unreachable || math.IsInf(cost, 1) || p.Visits(neighbors[slot].ID) > 0 {
				continue
			}
			if !yield(Way{neighbors[slot], cost, float64(o.metric.cost()), slot == int(d.via), d.feasible(slot, o)}) {
				return
			}
		}
	}
}

// Distance is this node's own to a destination, or infinite.
func (v *Vector) Distance(to frame.NodeID) float64 {
	if d := v.find(to); d != nil {
		return float64(d.route.metric.cost())
	}
	return math.Inf(1)
}

// Accept takes a packet that has not been here before, and notes how far those for this node come.
func (v *Vector) Accept(now time.Duration, p *Arrival) bool {
	if p.To == v.env.ID {
		v.wanted(now, len(p.Trail))
	} else if d := v.find(p.To); d != nil {
		v.wantedByOthers(now, d)
	}
	return p.Visits(v.env.ID) == 0
}

// Acknowledge tells the sender this node's present distance, which keeps the ways in use up to date.
func (v *Vector) Acknowledge(p *frame.Packet, note []byte) []byte {
	o := noOffer
	if d := v.find(p.To); d != nil {
		o = d.route
	}
	return append(note, byte(o.metric>>8), byte(o.metric), byte(o.seq))
}

// Acknowledged takes a neighbour's present distance. One that refuses a packet has none.
func (v *Vector) Acknowledged(now time.Duration, p *queue.Packet, by *neighbor.Neighbor, ack frame.Ack) {
	d := v.find(p.To)
	last := v.offerOf(by, d)
	if last == noOffer || len(ack.Note) != frame.MaxAckNote {
		return
	}
	o := offer{metric(ack.Note[0])<<8 | metric(ack.Note[1]), sequence(ack.Note[2]), last.reach}
	if ack.Reply == frame.Refused {
		o = noOffer
	}
	v.offered(now, int(d.row), by, o)
}

// offerOf returns a neighbour's last offer for a destination, which may be nil.
func (v *Vector) offerOf(n *neighbor.Neighbor, d *destination) offer {
	if d == nil || n.Slot >= len(v.links) {
		return noOffer
	}
	return v.links[n.Slot].offers[d.row]
}

// Routes lists the chosen ways.
func (v *Vector) Routes() []event.Route {
	var routes []event.Route
	for _, d := range v.all {
		if d.via != none {
			routes = append(routes, event.Route{To: d.id, Via: v.env.Neighbors.All()[d.via].ID, Cost: float64(d.route.metric.cost())})
		}
	}
	return routes
}
