package sim

import (
	"math"
	"time"

	"github.com/dipper-radio/dipper/agent/jam"
	"github.com/dipper-radio/dipper/agent/prefetch"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/sim/air"
)

// sampler reads the channel for a node, with no event per sample. The medium says when the level
// is about to change, and the sampler then works out the samples that have fallen due.
//
// Timelines change without saying so. For them the sampler looks again soon after each change,
// and ever more rarely as the channel stays steady.
type sampler struct {
	next   time.Duration // the first sample not yet taken
	period time.Duration
	stale  time.Duration // when samples have been held back long enough
	tick   moment
	paused bool

	held uint8
	runs [maxHeld]run // taken, but not handed over

	changed, changes time.Duration // the background's last change, and its next
}

// run is a [jam.Run] of the sampler's period, packed.
type run struct {
	level     float32
	samples   int32
	receiving bool
}

const maxHeld = 10

// hold is how long samples may be held back.
func (s *sampler) hold() time.Duration {
	return min(10*s.period, max(s.period, 100*time.Millisecond))
}

func (s *station) updatePeriod() {
	s.period = max(s.node.SamplePeriod(), s.w.Template.Capabilities.LevelEvery, time.Microsecond)
}

// changing is the medium's warning.
func (w *World) changing(a air.Antenna) {
	if s := w.stationAt(a); s.port != nil {
		s.port.changing()
	} else if s.catchUp(); w.now >= s.stale {
		s.flush()
	}
}

// catchUp takes the samples that were due before now.
func (s *station) catchUp() {
	if s.paused {
		return
	}
	w := s.w
	for s.next < w.now {
		power, receiving, until := w.medium.Sense(s.antenna, s.next)
		reading := w.reading(power, receiving)
		taken := run{float32(reading.Level), 1, reading.Receiving}
		if s.held == maxHeld {
			s.flush()
		}
		if rest := min(until, w.now) - s.next - 1; rest >= s.period {
			taken.samples += int32(min(rest/s.period, maxSamples))
		}
		s.next += time.Duration(taken.samples) * s.period
		s.keep(taken)
	}
	s.watch()
}

const maxSamples = 1 << 29 // two such runs still fit an int32

func (s *sampler) keep(r run) {
	if s.held > 0 {
		if last := &s.runs[s.held-1]; last.level == r.level && last.receiving == r.receiving && last.samples < maxSamples {
			last.samples += r.samples
			return
		}
	}
	s.runs[s.held] = r
	s.held++
}

// flush hands the node all that has been taken.
func (s *station) flush() {
	w := s.w
	if s.stale = w.now + s.hold(); s.held == 0 {
		return
	}
	s.expect(prefetch.Sample)
	runs := w.runs[:s.held]
	for i, r := range s.runs[:s.held] {
		runs[i] = jam.Run{Level: hal.DBm(r.level), Receiving: r.receiving, Samples: int(r.samples), Period: s.period}
	}
	s.held = 0
	s.node.Sampled(w.now-s.started, runs...)
	s.updatePeriod()
	s.watch()
	s.leave()
}

func (s *station) watch() {
	if !s.paused {
		s.w.medium.Watch(s.antenna, s.next, s.period)
	}
}

func (s *station) pauseSampling() {
	s.paused = true
	s.w.medium.Watch(s.antenna, hal.Never, 0)
}

// resumeSampling skips the samples that were missed, and keeps the rhythm.
func (s *station) resumeSampling() {
	if missed := s.w.now - s.next; missed > 0 {
		s.next += (missed + s.period - 1) / s.period * s.period
	}
	s.paused = false
	s.watch()
}

// stir notes that the background may be different from now on.
func (s *station) stir() {
	s.changes, s.tick = s.w.now, min(s.tick, momentOf(s.w.now+s.hold(), deciding))
}

// look hands over all samples, and chooses when to look again. A verdict that takes the detector
// some time thus comes at most an eighth of that time late.
func (s *station) look() {
	now := s.w.now
	s.catchUp()
	s.flush()
	if s.changes <= now {
		s.changed = now
	}
	_, s.changes = s.w.medium.Background(s.antenna, now, s.tuning.Frequency)
	wait := min(max(s.hold(), (now-s.changed)/8), time.Hour)
	if s.changes-now < wait-s.hold() {
		wait = s.changes - now + s.hold()
	}
	s.tick = momentOf(now+wait, deciding)
}

// reading is what the radio makes of a power: whole decibels, or one bit.
func (w *World) reading(power hal.Milliwatts, receiving bool) hal.Reading {
	radio, profile := &w.Template.Capabilities, &w.Template.Emission.Profile
	r := hal.Reading{
		Level:     hal.DBm(math.Floor(float64(levelOf(power)) + 0.5)),
		Receiving: receiving && w.tellsCarrier,
	}
	if radio.OneBit {
		if r.Level < radio.Threshold {
			r.Level = profile.NoiseFloor
		} else {
			r.Level = radio.Threshold
		}
	}
	return r
}

// levelOf converts a positive power to within 0.003 dB, from its exponent and a table. Every sample
// and every reception needs a level, and a logarithm for each would be a tenth of the work.
func levelOf(power hal.Milliwatts) hal.DBm {
	const fractionBits, bias, perDoubling = 52, 1023, 10 * math.Ln2 / math.Ln10
	bits := math.Float64bits(float64(power))
	fraction := fractionLevels[bits>>(fractionBits-levelBits)%(1<<levelBits)]
	return hal.DBm(int(bits>>fractionBits)-bias)*perDoubling + hal.DBm(fraction)
}

const levelBits = 10

var fractionLevels = func() (levels [1 << levelBits]float32) {
	for i := range levels {
		levels[i] = float32(hal.Milliwatts(1 + (float64(i)+0.5)/float64(len(levels))).DBm())
	}
	return levels
}()
