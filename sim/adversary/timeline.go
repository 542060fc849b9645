// Package adversary is the other side on a simulated channel: jammers, eavesdroppers and traffic.
//
// A jammer that follows a schedule is a [Timeline]. Whatever listens or draws lots is an [Actor].
package adversary

import (
	"cmp"
	"slices"
	"time"

	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/sim/air"
	"github.com/dipper-radio/dipper/sim/scenario"
)

// Timeline is what a jammer radiates as a function of time. A reactive jammer's is silent.
type Timeline struct {
	Spec scenario.Jammer

	channels  []hal.Hertz
	power     hal.Milliwatts
	recording *Recording
	aim       []hal.Hertz // the channels covered, unless it sweeps
}

// NewTimeline schedules a jammer on a network's channels. Only a recorded one needs a recording.
func NewTimeline(spec scenario.Jammer, channels []hal.Hertz, recording *Recording) *Timeline {
	if spec.Covers == 0 || spec.Covers > len(channels) {
		spec.Covers = len(channels)
	}
	if spec.Stop == 0 {
		spec.Stop = hal.Never
	}
	return &Timeline{spec, channels, spec.Power.Milliwatts(), recording, channels[:spec.Covers]}
}

// Active reports whether a time lies between the jammer's start and its stop.
func (t *Timeline) Active(at time.Duration) bool { return t.Spec.Start <= at && at < t.Spec.Stop }

// Threatens reports whether the jammer ever turns to a channel.
func (t *Timeline) Threatens(channel hal.Hertz) bool {
	if t.Spec.Kind == scenario.Sweep || t.Spec.Kind == scenario.Chaser {
		return air.ChannelIndex(t.channels, channel) >= 0
	}
	return air.ChannelIndex(t.aim, channel) >= 0
}

// Power implements [air.Timeline].
func (t *Timeline) Power(at time.Duration, channel hal.Hertz) (hal.Milliwatts, time.Duration) {
	switch {
	case at >= t.Spec.Stop || t.Spec.Kind == scenario.Reactive:
		return 0, hal.Never
	case at < t.Spec.Start:
		return 0, t.Spec.Start
	}
	power, until := t.sinceStart(at-t.Spec.Start, channel)
	return power, t.Spec.Start + min(until, t.Spec.Stop-t.Spec.Start)
}

func (t *Timeline) sinceStart(at time.Duration, channel hal.Hertz) (hal.Milliwatts, time.Duration) {
	if t.Spec.Kind == scenario.Sweep {
		return t.sweep(at, channel)
	}
	if air.ChannelIndex(t.aim, channel) < 0 {
		return 0, hal.Never
	}
	switch t.Spec.Kind {
	case scenario.Recorded:
		return t.recording.Power(at, channel)
	case scenario.Pulse:
		cycle := at.Truncate(t.Spec.Period)
		if off := cycle + time.Duration(t.Spec.Duty*float64(t.Spec.Period)); at < off {
			return t.power, off
		}
		return 0, cycle + t.Spec.Period
	default:
		return t.power, hal.Never
	}
}

func (t *Timeline) sweep(at time.Duration, channel hal.Hertz) (hal.Milliwatts, time.Duration) {
	index, count := air.ChannelIndex(t.channels, channel), len(t.channels)
	if index < 0 {
		return 0, hal.Never
	}
	step := at / t.Spec.Dwell
	until := (step + 1) * t.Spec.Dwell
	if first := int(step % time.Duration(count)); (index-first+count)%count < t.Spec.Covers {
		return t.power, until
	}
	return 0, until
}

// chase turns the jammer to the busiest channels. Among equals it keeps those that it has.
func (t *Timeline) chase(heard []time.Duration) {
	score := func(channel hal.Hertz) time.Duration {
		points := 2 * heard[slices.Index(t.channels, channel)]
		if slices.Contains(t.aim, channel) {
			points++
		}
		return points
	}
	ranked := slices.SortedStableFunc(slices.Values(t.channels), func(a, b hal.Hertz) int {
		return cmp.Compare(score(b), score(a))
	})
	t.aim = ranked[:t.Spec.Covers]
}
