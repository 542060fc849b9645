package route

import (
	"time"

	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/neighbor"
)

const (
	windowRoutes = 8 // unchanged routes that each beacon repeats
	freshEvery   = 8 // beacons between a destination's unprompted fresh starts
)

// advertised is the route as neighbours should know it.
func (d *destination) advertised() offer {
	if d.route.reach == 0 {
		return noOffer
	}
	return d.route
}

// review decides how soon neighbours must hear of a route: at once, with the next beacon, or when
// the window next passes.
func (v *Vector) review(now time.Duration, d *destination) {
	const urgent, notable = 2.5, 1.1
	o, told := d.advertised(), v.summaries[d.row].told
	is, was := o.metric.cost(), told.metric.cost()
	switch {
	case d.awaited(now) && d.satisfies(d.pending):
		d.awaitedUntil = 0
		v.announce(now, d)
	case is > urgent*was || was > urgent*is:
		v.announce(now, d)
	case is > notable*was || was > notable*is || o.seq != told.seq || o.reach > told.reach:
		d.repeats = max(d.repeats, 1)
	}
}

// announce has a route sent soon, and once more with whatever follows.
func (v *Vector) announce(now time.Duration, d *destination) {
	d.repeats = 2
	v.env.Node.Update(now)
}

// Advertise writes pending requests and changed routes and, in a beacon, the next window.
func (v *Vector) Advertise(now time.Duration, field []byte, room int, beacon bool) []byte {
	if beacon {
		v.age(now)
	}
	if room < fieldSize {
		return field
	}
	start := len(field)
	field = append(field, v.tag, 0, 0, 0, 0, 0)
	for row := range v.all {
		if d := &v.all[row]; d.unsent && len(field)-start+requestSize <= room {
			field, d.unsent = appendRequest(field, d.id, d.pending), false
			field[start+fieldSize-1]++
		}
	}

	fit := (room - (len(field) - start)) / offerSize
	var w window
	if beacon {
		w = v.nextWindow(min(windowRoutes, fit))
		frame.AppendID(frame.AppendID(field[:start+1], w.first), w.last)
		fit -= v.countOffered(w)
	}
	for row := range v.all {
		d := &v.all[row]
		o := d.advertised()
		switch {
		case w.has(d.id):
			if o != noOffer {
				field = appendOffer(field, d.id, o)
			}
		case d.repeats > 0 && fit > 0:
			field, fit = appendOffer(field, d.id, o), fit-1
		default:
			if d.repeats == 2 || d.unsent {
				v.env.Node.Update(now)
			}
			continue
		}
		v.summaries[row].told, d.repeats = o, max(d.repeats, 1)-1
	}
	if !beacon && len(field)-start == fieldSize {
		return field[:start]
	}
	return field
}

// nextWindow covers up to a number of routes, from where the last one ended.
func (v *Vector) nextWindow(routes int) window {
	if routes == 0 {
		return window{}
	}
	w := window{max(v.cursor, 1), frame.MaxNodeID}
	v.cursor = 0
	first, _ := v.rowOf(w.first)
	for row := first; row < len(v.all); row++ {
		d := &v.all[row]
		if d.advertised() == noOffer {
			continue
		}
		if routes--; routes < 0 {
			w.last, v.cursor = d.id-1, d.id
			break
		}
	}
	return w
}

func (v *Vector) countOffered(w window) (count int) {
	for row, s := range v.summaries {
		if w.has(s.id) && v.all[row].advertised() != noOffer {
			count++
		}
	}
	return count
}

// Advertised takes a neighbour's requests and offers.
func (v *Vector) Advertised(now time.Duration, from *neighbor.Neighbor, field []byte) {
	r := frame.Reader{Rest: field}
	tag, w := r.Byte(), window{r.ID(), r.ID()}
	requests := r.Bytes(requestSize * int(r.Byte()))
	if r.Short || tag != v.tag || len(r.Rest)%offerSize != 0 || from.Slot >= len(v.links) {
		return
	}
	v.links[from.Slot].heardAt = now
	// Offers come in order, so what lies between two of them has been withdrawn.
	row := 0
	for offers := r.Rest; len(offers) > 0; offers = offers[offerSize:] {
		id, o := readOffer(offers)
		if row < len(v.summaries) && v.summaries[row].id < id { // seldom, so the call is spared
			row = v.withdraw(now, from, w, row, id)
		}
		known := row < len(v.summaries) && v.summaries[row].id == id
		if !known && (o.metric == unreachable || row > 0 && v.summaries[row-1].id >= id || v.add(now, id) == nil) {
			continue
		}
		if v.offered(now, row, from, o); w.first == frame.Nobody {
			v.correct(now, row, from.Slot, o)
		}
		row++
	}
	v.withdraw(now, from, w, row, min(w.last, frame.MaxNodeID)+1)
	for ; len(requests) > 0; requests = requests[requestSize:] {
		id, asked := readRequest(requests)
		v.requested(now, from, id, asked)
	}
}

// correct repeats a route for a neighbour whose news shows that it has missed it.
func (v *Vector) correct(now time.Duration, row, slot int, theirs offer) {
	const margin = 1.2
	ours := v.summaries[row].told
	if theirs.metric != unreachable && !theirs.seq.newerThan(ours.seq) && margin*(ours.metric.cost()+v.links[slot].cost) < theirs.metric.cost() {
		v.announce(now, &v.all[row])
	}
}

// withdraw drops a neighbour's offers within a window, from a row up to an id, and returns that id's row.
func (v *Vector) withdraw(now time.Duration, from *neighbor.Neighbor, w window, row int, until frame.NodeID) int {
	if w.first == frame.Nobody {
		return v.skip(row, until)
	}
	row = v.skip(row, min(w.first, until))
	for offers := v.links[from.Slot].offers; row < len(v.summaries) && v.summaries[row].id < until; row++ {
		if offers[row] != noOffer && v.summaries[row].id <= w.last {
			v.offered(now, row, from, noOffer)
		}
	}
	return row
}

// age renews this node's own offer, and forgets destinations that have long had no route.
func (v *Vector) age(now time.Duration) {
	v.ageDemand(now)
	v.dropStaleOffers(now)
	if v.beacons++; v.beacons%freshEvery == 0 && v.self.route.reach > 0 {
		v.self.route.seq++
		v.review(now, v.self)
	}
	for row := len(v.all) - 1; row >= 0; row-- {
		if d := &v.all[row]; d.via != none || d == v.self {
			d.usedAt = now
		} else if now-d.usedAt >= 6*v.env.Beacon {
			v.remove(row)
		}
	}
}

// dropStaleOffers is for links so weak that a retraction may never arrive. An offer that outlived
// its route could close a loop.
func (v *Vector) dropStaleOffers(now time.Duration) {
	const life = 6 // beacon periods
	if v.env.Neighbors.Self.Jammed {
		return
	}
	for slot, n := range v.env.Neighbors.All()[:len(v.links)] {
		if now-v.links[slot].heardAt > life*v.env.Beacon && n.Hearing == neighbor.Heeded {
			v.withdraw(now, n, window{1, frame.MaxNodeID}, 0, frame.MaxNodeID+1)
		}
	}
}
