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
	level  hal.DBm
	age    time.Duration

	idle        time.Duration // since the last sign
	idleSamples float64

	on, off float64 // samples
	gap     float64 // samples off since the last sign, which count only if another follows

	rhythmic bool
	duty     float64
	period   time.Duration
}

// sustain takes a sign that the level is being held up.
func (a *alarm) sustain(level hal.DBm, s *stretch) {
	if !a.raised {
		*a = alarm{raised: true, level: level}
	}
	a.level += (level - a.level) * hal.DBm(upToOne(s.samples/256))
}

// beat takes a pulse that came in rhythm.
func (a *alarm) beat(level hal.DBm, duty float64, period time.Duration) {
	if !a.raised {
		*a = alarm{raised: true}
	}
	a.rhythmic, a.level, a.duty, a.period = true, level, duty, period
}

// pass accounts for a stretch of a raised alarm, and reports whether that cleared it.
func (a *alarm) pass(s *stretch, sign bool, height hal.DB) bool {
	a.age += s.length
	if s.over < height/3 {
		a.gap += s.samples
	} else {
		a.on += s.samples
	}
	if sign {
		a.idle, a.idleSamples = 0, 0
		a.off, a.gap = a.off+a.gap, 0
		if total := a.on + a.off; total > 16*holdSamples {
			a.on, a.off = a.on/total*8*holdSamples, a.off/total*8*holdSamples
			a.rhythmic = a.rhythmic && a.off > a.on/100
		}
		return false
	}
	a.idle += s.length
	a.idleSamples += s.samples
	if (a.idleSamples >= holdSamples || a.idle >= longestHold) && a.idle >= a.period*7/2 {
		a.raised = false
	}
	return !a.raised
}

func (a *alarm) pattern() (Kind, float64) {
	switch {
	case a.rhythmic:
		return Pulse, a.duty
	case a.off > a.on/4 && a.off > 32:
		return Pulse, a.on / (a.on + a.off)
	default:
		return Constant, 1
	}
}

// Band is what the detectors of one node's channels know together. One channel alone cannot tell
// a sweep from a pulse; a sweep shows as an alarm that ends while another goes on.
// The zero value is ready.
type Band struct {
	now       time.Duration // listened for, on all channels
	clearedAt time.Duration
	ended     *alarm // the last to clear, until a move is counted for it
	moves     int
	movedAt   time.Duration
}

// A sweep is forgotten when no move has been seen for this long.
const sweepMemory = 2 * time.Minute

func (b *Band) advance(by time.Duration) {
	if b != nil {
		b.now += by
	}
}

func (b *Band) cleared(a *alarm) {
	if b != nil {
		b.ended, b.clearedAt = a, b.now
	}
}

func (b *Band) jammed(a *alarm) {
	if b == nil || b.ended == nil || b.ended == a || a.age == 0 || b.now-b.clearedAt > time.Second {
		return
	}
	if b.now-b.movedAt > sweepMemory {
		b.moves = 0
	}
	b.moves, b.movedAt, b.ended = b.moves+1, b.now, nil
}

func (b *Band) sweeping() bool { return b != nil && b.moves >= 2 && b.now-b.movedAt <= sweepMemory }
