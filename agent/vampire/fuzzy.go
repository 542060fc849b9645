package vampire

import (
	"fmt"
	"slices"
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/neighbor"
)

// FuzzySettings are those of the fuzzy baseline.
type FuzzySettings struct {
	Suspicion float64 `yaml:"suspicion" range:"0..1"` // above which a neighbour is accused
}

func init() {
	Defences.Register("fuzzy", FuzzySettings{Suspicion: 0.5}, func(s FuzzySettings, env Env) Defence {
		return &fuzzy{settings: s, env: env}
	})
}

// fuzzy stands in for the fuzzy trust of Srikaanth and Nagarajan (2018), and is not their method.
// Suspicion of a neighbour rises from none, at the median drain of all neighbours, to full at three
// times that. Drains come from the charge in beacons.
type fuzzy struct {
	Base
	settings FuzzySettings
	env      Env
}

func drain(n *neighbor.Neighbor) float64 { return float64(frame.FullCharge - n.Charge) }

func (f *fuzzy) Review(now time.Duration) {
	const leastDrain = 3 // steps of charge, below which rounding would decide
	var drains []float64
	for _, n := range f.env.Neighbors.All() {
		if n.Up {
			drains = append(drains, drain(n))
		}
	}
	if slices.Sort(drains); len(drains) == 0 || drains[len(drains)/2] < leastDrain {
		return
	}
	for _, n := range f.env.Neighbors.All() {
		if ratio := drain(n) / drains[len(drains)/2]; n.Up && min((ratio-1)/2, 1) > f.settings.Suspicion {
			f.env.Docket.Accuse(now, n.ID, event.Draining, window*f.env.Beacon, func() event.Evidence {
				return event.Evidence{Seen: fmt.Sprintf("its battery has drained %.1f times as far as the median neighbour's", ratio)}
			})
		}
	}
}
