package policy

import (
	"math"

	"github.com/dipper-radio/dipper/hal"
)

// Arena is what a simulated node is told beforehand. The other side is known to stand somewhere on
// the border, but not where.
type Arena struct {
	Centre hal.Position
	Radius hal.Meters
	Range  hal.Meters // of a frame, and of jamming

	// Spare is this node's number, from 1, among those at which no flow starts or ends; otherwise 0.
	Spare, Nodes int
}

// arc is a stretch of the border, in radians.
type arc struct{ middle, halfWidth float64 }

// within is the part of the border in range of a point.
func (a *Arena) within(p hal.Position) arc {
	d, border, reach := float64(a.Centre.Distance(p)), float64(a.Radius), float64(a.Range)
	cos := (d*d + border*border - reach*reach) / max(2*d*border, math.SmallestNonzeroFloat64)
	return arc{math.Atan2(float64(p.Y-a.Centre.Y), float64(p.X-a.Centre.X)), math.Acos(min(max(cos, -1), 1))}
}

// overlap is the length that two arcs share. Long ones may meet at both ends.
func (x arc) overlap(y arc) (shared float64) {
	apart := math.Abs(math.Remainder(x.middle-y.middle, 2*math.Pi))
	for _, middle := range [...]float64{apart, apart - 2*math.Pi} {
		shared += max(min(x.halfWidth, middle+y.halfWidth)-max(-x.halfWidth, middle-y.halfWidth), 0)
	}
	return shared
}

// Reached is the share of the border in a jammer's range: N_AJ of the paper's equation 8.
func (a *Arena) Reached(jammer hal.Position) float64 { return a.within(jammer).halfWidth / math.Pi }

// Shielded is the share of the border in a sender's range that is also in a jammer's: N_E of
// equation 6. It is zero if the sender cannot be heard there.
func (a *Arena) Shielded(sender, jammer hal.Position) float64 {
	heard := a.within(sender)
	if heard.halfWidth == 0 {
		return 0
	}
	return heard.overlap(a.within(jammer)) / (2 * heard.halfWidth)
}
