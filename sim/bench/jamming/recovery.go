package main

import (
	"sync/atomic"
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/mesh"
	"github.com/dipper-radio/dipper/sim"
	"github.com/dipper-radio/dipper/sim/scenario"
)

// arrivals counts the deliveries of all seeds by when they arrived, so that a packet which waits
// out an outage does not hide it.
type arrivals struct {
	start, step time.Duration
	counts      []atomic.Int64
}

// newArrivals counts in steps of a flow's interval, or a third of the deadline if that is longer.
func newArrivals(s *scenario.Scenario) *arrivals {
	a := &arrivals{start: s.Jammers[0].Start, step: max(s.Flows[0].Every, s.Deadline/3)}
	a.counts = make([]atomic.Int64, (s.Duration-a.start)/a.step)
	return a
}

func (a *arrivals) observe(at time.Duration, r event.Record) {
	if _, delivered := r.Event.(*event.Delivered); delivered && at >= a.start {
		if step := int((at - a.start) / a.step); step < len(a.counts) {
			a.counts[step].Add(1)
		}
	}
}

// recovery is how long after the attack's start deliveries are back, for three steps running, at
// 90% of their rate in its second half.
func (a *arrivals) recovery() time.Duration {
	const steady = 3
	var final float64
	late := a.counts[len(a.counts)/2:]
	for i := range late {
		final += float64(late[i].Load()) / float64(len(late))
	}
	first := 0
	for step := range a.counts {
		if step == first+steady {
			break
		}
		if float64(a.counts[step].Load()) < 0.9*final {
			first = step + 1
		}
	}
	return time.Duration(first) * a.step
}

// restartAtRandom cuts each node's power some minutes into each of its boots.
func restartAtRandom(seed uint64) func(*sim.World, *mesh.Config) {
	const longestBoot = 20 * time.Minute
	random := sim.Stream(seed, "restarts", 0)
	return func(w *sim.World, config *mesh.Config) {
		id := config.ID
		w.At(w.Now()+time.Duration(random.Int64N(int64(longestBoot))), func() { w.Restart(id) })
	}
}
