package jam

import (
	"time"

	"github.com/dipper-radio/dipper/agent/method"
	"github.com/dipper-radio/dipper/hal"
)

func init() {
	Detectors.Register("adaptive", method.None{}, func(_ method.None, env Env) Detector { return NewAdaptive(env) })
}

// NewAdaptive builds the detector that needs no settings. It learns the site's floor, and looks
// for three things that traffic does not do: keep the level off the floor without a gap, burst in
// strict rhythm, and spoil strong frames on an idle channel.
func NewAdaptive(env Env) Detector {
	d := &adaptive{floor: newFloor(&env), ladder: newLadder(&env), spoilage: newSpoilage(&env), band: env.Band}
	if env.Profile.Modem != "" {
		d.longestFrame = env.Profile.SendTime(hal.MaxFrame)
	}
	d.conclude()
	return d
}

type adaptive struct {
	now     time.Duration // listened for so far
	verdict Verdict

	ladder   ladder
	rhythms  [2]rhythm // just over the noise, and well over it for a pulse in busy traffic
	load     load
	alarm    alarm
	spoilage spoilage
	band     *Band

	longestFrame time.Duration
	heard        bool // a frame, since the last slow sample

	floor floor
}

const overTraffic = 16 * decibel

// height is a level over the floor, in quarters of a decibel. Work that is done for every sample
// uses whole numbers and few branches, because noise makes branches unpredictable.
type height int32

const decibel height = 4

func (h height) dB() hal.DB { return hal.DB(h) / hal.DB(decibel) }

// one is 1 for true and 0 for false.
func one(b bool) int32 {
	if b {
		return 1
	}
	return 0
}

// stretch is a run as the parts of the detector see it.
type stretch struct {
	over           height
	samples        int32 // no test needs more than mostSamples
	period, length time.Duration
	end            time.Duration
}

const mostSamples = 1 << 16

func (d *adaptive) Sampled(run Run) {
	if run.Samples <= 0 || !run.Level.Known() {
		return
	}
	level := readable(run.Level)
	var s stretch
	s.samples, s.period = int32(min(run.Samples, mostSamples)), run.Period
	s.length = time.Duration(run.Samples) * run.Period
	d.now += s.length
	s.end = d.now
	d.band.advance(s.length)

	changed := false
	if d.floor.level.Known() {
		s.over = height(level.Over(d.floor.level) * hal.DB(decibel))
		// The level of a frame says nothing of what lies under it.
		if d.spoilage.add(&s); run.Receiving || d.inFrames(&s) {
			d.load.addFrame(&s)
		} else {
			changed = d.judge(&s)
		}
		if d.load.due(&s) {
			d.load.update(&s)
			if d.spoilage.advance(d.now, &d.load); d.alarm.raised {
				d.spoilage.forget()
			}
			changed = true
		}
	}
	if !run.Receiving && d.floor.add(level, &s) {
		d.floor.learn(d.alarm.raised || d.ladder.doubtful())
		changed = true
	}
	if changed {
		d.conclude()
	}
}

// inFrames guesses for a slow radio, which does not say when it is receiving: a signal in the
// same second as an intact frame is most likely traffic.
func (d *adaptive) inFrames(s *stretch) bool {
	if s.period < slowPeriod || !d.heard {
		return false
	}
	d.heard = false
	return s.samples == 1 && s.over >= offFloor
}

// judge takes a stretch with no frame in it, and reports whether that raised or cleared the alarm.
func (d *adaptive) judge(s *stretch) bool {
	wasRaised, noise := d.alarm.raised, d.floor.noiseTop
	loud := one(s.over > noise)
	d.load.add(s, loud)

	sign := d.ladder.climb(s) && d.ladder.weigh(s, wasRaised, d.floor.spread <= calmSpread)
	if sign {
		d.alarm.sustain(s)
	}
	if r := &d.rhythms[0]; r.add(s, loud) >= d.floor.edgeSamples {
		sign = r.turn(s, &d.alarm) || sign
	}
	if r := &d.rhythms[1]; r.add(s, one(s.over > noise+overTraffic)) >= edgeSamples {
		sign = r.turn(s, &d.alarm) || sign
	}
	if d.alarm.raised {
		d.followAlarm(s, sign)
	}
	return d.alarm.raised != wasRaised
}

func (d *adaptive) followAlarm(s *stretch, sign bool) {
	d.band.follow(&d.alarm.presence, s.length, d.alarm.covers(s))
	if d.alarm.pass(s, sign); !d.alarm.raised {
		d.load.forget()
	} else if d.floor.outlasted(d.alarm.height, d.now-d.alarm.since) {
		d.alarm.raised = false
		d.ladder.reset()
	}
}

func (d *adaptive) Observed(f Frame) {
	if !d.floor.level.Known() {
		return
	}
	if f.Fate == Heard || f.Fate == Foreign {
		d.heard = true
		for i := range d.rhythms {
			d.rhythms[i].explain(d.now, d.longestFrame)
		}
	}
	d.spoilage.observe(f, d.floor.level)
	d.load.observe(f.Fate)
	if d.verdict.State == Jammed { // a frame alone can only end an alarm
		d.conclude()
	}
}

func (d *adaptive) Verdict() Verdict { return d.verdict }

func (d *adaptive) conclude() {
	v := &d.verdict
	*v = Verdict{State: Jammed, Floor: d.floor.level}
	switch {
	case d.alarm.raised:
		v.Level = v.Floor.Plus(d.alarm.height)
		if v.Kind, v.Duty = d.alarm.pattern(); d.band.sweeping() {
			v.Kind = Sweep
		}
	case d.spoilage.raised:
		v.Kind, v.Level, v.Duty = Reactive, v.Floor.Plus(d.spoilage.height.dB()), d.spoilage.share
	case d.load.congested:
		v.State, v.Duty = Congested, d.load.busy
	default:
		v.State = Clear
	}
}

// Suspicious rests once a constant jammer is known, since there is no more to learn until it stops.
func (d *adaptive) Suspicious() bool {
	if d.alarm.raised {
		return d.alarm.idleSamples > 0 || d.alarm.period > 0
	}
	return d.load.unexplained > 0.1 || d.ladder.stirred() || d.spoilage.evidence > 1
}
