package jam

import (
	"time"

	"github.com/dipper-radio/dipper/hal"
)

const (
	// A burst starts or ends once this many more samples say so than not.
	edgeSamples = 4

	// A rhythm is a jammer's after this many like pulses, which together span this many samples.
	beatsNeeded   = 5
	samplesNeeded = 512

	// Beacons and duty-cycled strangers are regular too, but on for less of the time than this.
	leastDuty = 0.15

	longestPeriod = time.Minute
	samePulse     = 6 * decibel
)

// rhythm looks for bursts of one length and height that come at one interval.
type rhythm struct {
	on        int32         // 1 in a burst
	against   int32         // samples that contradict on
	turning   time.Duration // since they began to
	began     time.Duration
	explained bool  // this burst was a frame
	sum       int64 // of the heights of its samples
	samples   int64

	lastEnd        time.Duration // of a pulse
	length, period time.Duration
	height         height
	beats          int
}

func (r *rhythm) duty() float64 { return float64(r.length) / float64(r.period) }

// explain discounts the present burst if one frame can account for it.
func (r *rhythm) explain(now, longestFrame time.Duration) {
	r.explained = r.explained || r.on == 1 && now-r.began <= longestFrame+hal.HostSlack
}

// add takes a stretch, and returns how many samples say that a burst has begun or ended.
func (r *rhythm) add(s *stretch, loud int32) int32 {
	counted := int64(s.samples & -loud)
	r.sum += int64(s.over) * counted
	r.samples += counted
	r.against = max(0, r.against+s.samples*(2*(loud^r.on)-1))
	r.turning = (r.turning + s.length) & -time.Duration(min(r.against, 1))
	return r.against
}

// turn begins or ends a burst, and reports whether that was a jammer's pulse.
func (r *rhythm) turn(s *stretch, a *alarm) bool {
	edge := s.end - r.turning
	r.on, r.against, r.turning = 1-r.on, 0, 0
	if r.on == 1 {
		r.began, r.explained = edge, false
		r.sum, r.samples = int64(s.over)*int64(s.samples), int64(s.samples)
		return false
	}
	if r.explained {
		return false
	}
	length, mean := edge-r.began, height(r.sum/r.samples)
	if r.ended(edge, mean, s.period) && r.convincing(s.period, a.raised) {
		a.beat(r, s)
		return true
	}
	return a.expects(length, mean)
}

// ended compares a burst with the pulses before it, and reports whether it kept their rhythm.
func (r *rhythm) ended(at time.Duration, mean height, sampling time.Duration) bool {
	length, period := at-r.began, at-r.lastEnd
	if length < r.length/3 && period < longestPeriod && float64(period)*leastDuty < float64(r.length) {
		return false // traffic between two pulses
	}
	r.lastEnd = at
	alike := func(a, b time.Duration) bool { return (a - b).Abs() <= r.period/16+sampling }
	if !alike(length, r.length) || !alike(period, r.period) || apart(mean, r.height, samePulse) {
		if r.beats = max(0, min(r.beats/2, 4*beatsNeeded)-1); r.beats == 0 {
			r.length, r.period, r.height = length, period, mean
		}
		return false
	}
	r.beats = min(r.beats+1, samplesNeeded)
	r.length += (length - r.length) / 4
	r.period += (period - r.period) / 4
	r.height = (r.height + mean) / 2
	return true
}

// convincing needs fewer beats of pulses so long that each has raised the alarm by itself.
func (r *rhythm) convincing(sampling time.Duration, alarmed bool) bool {
	enough := r.beats >= beatsNeeded || alarmed && r.length >= samplesNeeded*sampling
	return enough && time.Duration(r.beats)*r.period >= samplesNeeded*sampling && r.duty() >= leastDuty && r.period <= longestPeriod
}
