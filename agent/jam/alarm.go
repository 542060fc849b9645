package jam

import (
	"time"

	"github.com/dipper-radio/dipper/hal"
)

// An alarm clears after this many samples without a sign of the jammer. Slow radios wait for
// fewer, and a jammer with a known rhythm is given time for its next pulses.
const (
	holdSamples = 1024
	longestHold = 16 * time.Second
)

// alarm joins the signs of one jammer, and describes it.
type alarm struct {
	raised bool
	since  time.Duration
	height hal.DB // over the floor

	lastSign    time.Duration
	idleSamples int32

	on, off int32 // samples
	gap     int32 // samples off since the last sign, which count only if another follows

	period time.Duration // zero unless the jammer has a rhythm
	duty   float64

	presence presence
}

func (a *alarm) raise(s *stretch) {
	if !a.raised {
		*a = alarm{raised: true, since: s.end, height: s.over.dB()}
	}
}

// sustain takes a sign that the level is being held up.
func (a *alarm) sustain(s *stretch) {
	a.raise(s)
	if a.period == 0 {
		a.height += (s.over.dB() - a.height) * hal.DB(s.samples) / hal.DB(min(a.on, holdSamples)+s.samples)
	}
}

// beat takes a pulse that came in rhythm.
func (a *alarm) beat(r *rhythm, s *stretch) {
	a.raise(s)
	a.height, a.duty, a.period = r.height.dB(), r.duty(), r.period
}

// expects reports whether a burst resembles the jammer's pulses. Once the rhythm is known, that is
// enough: the node's own transmissions cut pieces out of the time that it sees.
func (a *alarm) expects(length time.Duration, mean height) bool {
	pulse := time.Duration(a.duty * float64(a.period))
	return a.raised && length > pulse/2 && length < 2*pulse && !apart(mean, height(a.height)*decibel, samePulse)
}

// covers reports whether the jammer is on during a stretch.
func (a *alarm) covers(s *stretch) bool { return s.over.dB() >= a.height/3 }

// pass accounts for a stretch of a raised alarm, which may clear it.
func (a *alarm) pass(s *stretch, sign bool) {
	off := one(!a.covers(s)) * s.samples
	a.gap += off
	a.on += s.samples - off
	if sign {
		a.lastSign, a.idleSamples = s.end, 0
		a.off, a.gap = a.off+a.gap, 0
		if a.on+a.off > 16*holdSamples {
			a.on, a.off = a.on/2, a.off/2
			if a.off < a.on/100 {
				a.period = 0
			}
		}
		return
	}
	a.idleSamples = min(a.idleSamples+s.samples, holdSamples)
	if idle := s.end - a.lastSign; (a.idleSamples == holdSamples || idle >= longestHold) && idle >= a.period*7/2 {
		a.raised = false
	}
}

func (a *alarm) pattern() (Kind, float64) {
	switch {
	case a.period > 0:
		return Pulse, a.duty
	case a.off > a.on/4 && a.off > 32:
		return Pulse, float64(a.on) / float64(a.on+a.off)
	default:
		return Constant, 1
	}
}
