package jam

import (
	"time"

	"github.com/dipper-radio/dipper/agent/method"
	"github.com/dipper-radio/dipper/hal"
)

func init() {
	method.Register(&Detectors, "adaptive", method.None{}, func(_ method.None, env Env) Detector { return NewAdaptive(env) })
}

// NewAdaptive builds the detector that needs no settings. It learns the site's floor, and looks
// for three things that traffic does not do: keep the level off the floor without a gap, burst in
// strict rhythm, and spoil strong frames on an idle channel.
func NewAdaptive(env Env) Detector {
	d := &adaptive{
		floor:    newFloor(&env),
		ladder:   newLadder(&env),
		spoilage: newSpoilage(&env),
		band:     env.Band,
	}
	if env.Profile.Modem != "" {
		d.longestFrame = env.Profile.SendTime(hal.MaxFrame)
	}
	d.conclude()
	return d
}

type adaptive struct {
	floor    floor
	ladder   ladder
	rhythms  [len(rhythmMargins)]rhythm
	spoilage spoilage
	load     load
	alarm    alarm
	band     *Band

	verdict      Verdict
	longestFrame time.Duration
	recent       hal.DBm // the level over the last few samples
}

// rhythmMargins are the heights over the noise at which bursts are timed. The higher one sees a
// pulse that stands out of busy traffic.
var rhythmMargins = [...]hal.DB{0, 16}

// stretch is a run as the parts of the detector see it.
type stretch struct {
	over    hal.DB // the floor
	samples float64
	period  time.Duration
	length  time.Duration
}

func (d *adaptive) Sampled(run Run) {
	if run.Samples <= 0 || !run.Level.Known() {
		return
	}
	level := run.Level
	if level < lowestLevel || level > highestLevel {
		level = min(max(level, lowestLevel), highestLevel)
	}
	s := stretch{
		over: level.Over(d.floor.level), samples: float64(run.Samples),
		period: run.Period, length: time.Duration(run.Samples) * run.Period,
	}
	wasRaised := d.alarm.raised
	d.band.advance(s.length)
	if d.floor.level.Known() {
		if run.Receiving {
			d.skipFrame(&s)
		} else {
			d.judge(level, &s)
		}
	}
	learnt := !run.Receiving && d.floor.add(level, &s, d.alarm.raised || d.ladder.doubtful)
	if learnt || d.alarm.raised != wasRaised || d.load.fresh() {
		d.conclude()
	}
}

// skipFrame lets time pass: the level of a frame says nothing of what lies under it.
func (d *adaptive) skipFrame(s *stretch) {
	d.load.add(s, true, false)
	d.spoilage.add(s, true, false)
	d.ladder.wait(s.length)
	for i := range d.rhythms {
		d.rhythms[i].wait(s.length)
	}
}

func (d *adaptive) judge(level hal.DBm, s *stretch) {
	noise := d.floor.noiseTop()
	loud := s.over > noise
	d.recent += (level - d.recent) * hal.DBm(upToOne(s.samples/8))
	d.load.add(s, loud, loud)
	d.spoilage.add(s, loud, loud)

	hit := d.ladder.climb(s, d.alarm.raised)
	if hit {
		d.alarm.sustain(d.recent, s)
	}
	for i := range d.rhythms {
		r, loud := &d.rhythms[i], s.over > noise+rhythmMargins[i]
		if r.wait(s.length); !loud && r.resting() {
			continue
		}
		if r.add(s, loud, d.floor.spread*hal.DB(1-i)) {
			d.alarm.beat(d.floor.level.Plus(r.height), r.duty(), r.period)
			hit = true
		}
	}
	if !d.alarm.raised {
		return
	}
	if hit {
		d.band.jammed(&d.alarm)
	}
	if d.alarm.pass(s, hit, d.alarm.level.Over(d.floor.level)) {
		d.band.cleared(&d.alarm)
	} else if d.floor.outlasted(d.alarm.level, d.alarm.age) {
		d.alarm.raised = false
		d.ladder.reset()
	}
}

func (d *adaptive) Observed(f Frame) {
	d.load.observe(f.Fate)
	d.spoilage.observe(f, d.alarm.raised)
	if f.Fate == Heard || f.Fate == Foreign {
		for i := range d.rhythms {
			d.rhythms[i].explain(d.longestFrame)
		}
	}
	d.conclude()
}

func (d *adaptive) Verdict() Verdict { return d.verdict }

func (d *adaptive) conclude() {
	v := Verdict{State: Jammed, Floor: d.floor.level}
	switch {
	case d.alarm.raised:
		v.Level = d.alarm.level
		v.Kind, v.Duty = d.alarm.pattern()
		if d.band.sweeping() {
			v.Kind = Sweep
		}
	case d.spoilage.raised && d.floor.level.Known():
		v.Kind, v.Level, v.Duty = Reactive, d.floor.level.Plus(d.spoilage.height), d.spoilage.duty()
	case d.load.congested:
		v.State, v.Duty = Congested, d.load.busy
	default:
		v.State = Clear
	}
	d.verdict = v
}

// Suspicious rests once a constant jammer is known, since there is no more to learn until it stops.
func (d *adaptive) Suspicious() bool {
	if d.alarm.raised {
		return d.alarm.idle > 0 || d.alarm.rhythmic
	}
	return d.load.unexplained > 0.1 || d.ladder.stirred
}
