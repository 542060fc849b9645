package route

import (
	"slices"
	"time"

	"github.com/dipper-radio/dipper/agent/frame"
)

const (
	usualDestinations = 32   // there is room for these from the start
	maxDestinations   = 1024 // whatever neighbours offer
)

// summary is as much of a destination as it takes to find that an offer changes nothing, as most do.
// [Vector.adopt] copies via and metric here; this node's own row never needs them.
type summary struct {
	id     frame.NodeID
	via    int16
	metric metric
	told   offer // the last that neighbours had
}

type destination struct {
	id    frame.NodeID
	row   int16
	via   int16 // the chosen neighbour's slot, or none
	route offer
	bound offer // the best that this node has had: others must beat it

	repeats uint8 // of the news that are still to go out
	search
	usedAt time.Duration
}

// rowOf returns where a destination is in the table, or where it belongs.
func (v *Vector) rowOf(id frame.NodeID) (row int, found bool) {
	return slices.BinarySearchFunc(v.summaries, id, func(s summary, id frame.NodeID) int { return int(s.id) - int(id) })
}

// skip goes from a row to where an id belongs.
func (v *Vector) skip(row int, to frame.NodeID) int {
	for row < len(v.summaries) && v.summaries[row].id < to {
		row++
	}
	return row
}

func (v *Vector) find(id frame.NodeID) *destination {
	if i, found := v.rowOf(id); found {
		return &v.all[i]
	}
	return nil
}

// add returns a destination's entry, or nil if the table is full.
func (v *Vector) add(now time.Duration, id frame.NodeID) *destination {
	i, found := v.rowOf(id)
	if !found {
		if len(v.summaries) == maxDestinations || !id.Valid() {
			return nil
		}
		v.summaries = slices.Insert(v.summaries, i, summary{id, none, unreachable, noOffer})
		v.all = slices.Insert(v.all, i, destination{id: id, via: none, route: noOffer, bound: noOffer, usedAt: now})
		for slot := range v.links {
			v.links[slot].offers = slices.Insert(v.links[slot].offers, i, noOffer)
		}
		v.renumber(i)
	}
	return &v.all[i]
}

func (v *Vector) remove(row int) {
	v.summaries, v.all = slices.Delete(v.summaries, row, row+1), slices.Delete(v.all, row, row+1)
	for slot := range v.links {
		v.links[slot].offers = slices.Delete(v.links[slot].offers, row, row+1)
	}
	v.renumber(row)
}

func (v *Vector) renumber(from int) {
	for row := from; row < len(v.all); row++ {
		v.all[row].row = int16(row)
	}
	v.self = v.find(v.env.ID)
}
