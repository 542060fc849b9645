package adversary

import (
	"time"

	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/virtual"
	"github.com/dipper-radio/dipper/sim/scenario"
)

// StandIn is the jammer as a tee can apply it alone, from a time on, at a node that receives it
// at a level. A recorded jammer becomes constant, and a chaser stays where it is. A reactive one
// hears nobody until the caller says whom. There is none for a jammer that has stopped.
func (t *Timeline) StandIn(level hal.DBm, now time.Duration) (virtual.Jammer, bool) {
	spec := &t.Spec
	j := virtual.Jammer{Level: level, Channels: t.aim, Start: spec.Start - now}
	if spec.Stop != hal.Never {
		j.Stop = spec.Stop - now
	}
	switch spec.Kind {
	case scenario.Pulse:
		j.Period, j.On = spec.Period, time.Duration(spec.Duty*float64(spec.Period))
	case scenario.Sweep:
		j.Channels, j.Covers, j.Dwell = t.channels, spec.Covers, spec.Dwell
	case scenario.Reactive:
		j.Reaction = &virtual.Reaction{Delay: spec.Delay, Probability: spec.Probability}
	}
	return j, now < spec.Stop
}
