package jam

import (
	"math"
	"time"

	"github.com/dipper-radio/dipper/hal"
)

const (
	// A burst starts or ends once this many more samples say so than not.
	debounce = 4

	// A rhythm is a jammer's after this many like pulses, which together span this many samples.
	beatsNeeded   = 5
	samplesNeeded = 512

	// Beacons and duty-cycled strangers are regular too, but on for less of the time than this.
	leastDuty = 0.15
)

// rhythm looks for bursts of one length and height that come at one interval.
type rhythm struct {
	on        bool
	explained bool    // this burst was a frame
	against   float64 // samples that contradict on
	turning   time.Duration
	lasted    time.Duration // of this burst
	sum       hal.DB        // of its samples
	samples   float64
	sinceEnd  time.Duration // of the last pulse

	length, period time.Duration
	height         hal.DB
	beats          int
}

func (r *rhythm) duty() float64 { return float64(r.length) / float64(r.period) }

func (r *rhythm) wait(length time.Duration) {
	r.sinceEnd += length
	r.lasted += length
}

// explain discounts the present burst if one frame can account for it.
func (r *rhythm) explain(longestFrame time.Duration) {
	r.explained = r.explained || r.on && r.lasted <= longestFrame+hal.HostSlack
}

// resting says that a quiet sample would change nothing.
func (r *rhythm) resting() bool { return !r.on && r.against == 0 }

// add takes a stretch that has been waited for, and reports whether it ended a jammer's pulse.
// The wider the noise that strays over the threshold, the more samples an edge needs.
func (r *rhythm) add(s *stretch, loud bool, noise hal.DB) bool {
	if loud && r.on {
		r.sum += s.over * hal.DB(s.samples)
		r.samples += s.samples
	}
	if loud == r.on {
		if r.against -= s.samples; r.against <= 0 {
			r.against, r.turning = 0, 0
		} else {
			r.turning += s.length
		}
		return false
	}
	r.against += s.samples
	r.turning += s.length
	if r.against < debounce+float64(noise) {
		return false
	}
	late := r.turning
	r.on, r.against, r.turning = loud, 0, 0
	if loud {
		r.lasted, r.sum, r.samples, r.explained = late, s.over*hal.DB(s.samples), s.samples, false
		return false
	}
	return !r.explained && r.ended(r.lasted-late, late, s.period)
}

// ended compares a burst, which ended so long ago, with the pulses before it.
func (r *rhythm) ended(length, ago, sampling time.Duration) bool {
	period := r.sinceEnd - ago
	if length < r.length/3 && float64(period)*leastDuty < float64(r.length) {
		return false // traffic between two pulses
	}
	r.sinceEnd = ago
	height := r.sum / hal.DB(r.samples)
	alike := func(a, b time.Duration) bool { return (a - b).Abs() <= r.period/16+sampling }
	if !alike(length, r.length) || !alike(period, r.period) || math.Abs(float64(height-r.height)) > 6 {
		if r.beats = max(0, r.beats/2-1); r.beats == 0 {
			r.length, r.period, r.height = length, period, height
		}
		return false
	}
	r.beats = min(r.beats+1, samplesNeeded)
	r.length += (length - r.length) / 4
	r.period += (period - r.period) / 4
	r.height += (height - r.height) / 4
	return r.beats >= beatsNeeded && time.Duration(r.beats)*r.period >= samplesNeeded*sampling && r.duty() >= leastDuty
}
