package sim

import (
	"fmt"

	"github.com/dipper-radio/dipper/sim/air"
)

// maxLinks bounds a seed's memory, since the medium keeps the level of each sender at every antenna in reach.
const maxLinks = 100e6

// checkCrowding counts the links of a few nodes, which stand for all.
func (w *World) checkCrowding() error {
	const samples = 16
	nodes := float64(len(w.stations))
	if nodes*nodes <= maxLinks {
		return nil
	}
	var reached float64
	for i := range samples {
		for range w.medium.Reach(air.Antenna(i*len(w.stations)/samples), w.Power(), w.medium.Config().IgnoreBelow) {
			reached++
		}
	}
	if links := nodes * reached / samples; links > maxLinks {
		return w.Scenario.Source.Blame("nodes",
			fmt.Sprintf("these nodes make about %.0f million links, and a seed takes at most %.0f million", links/1e6, maxLinks/1e6),
			"use fewer, spread them out, or raise area.ignore_below")
	}
	return nil
}
