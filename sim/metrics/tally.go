package metrics

import "time"

// Schedule says which stretches of a run are measured.
type Schedule struct {
	Warmup   time.Duration
	Attack   time.Duration // when the first attacker starts; hal.Never if none does
	End      time.Duration // of the flows
	Deadline time.Duration // how late a packet may be
}

// The phases of a run.
const (
	Before = "before"
	Attack = "attack"
	All    = "all"
)

// seriesSteps is how many points a time series has.
const seriesSteps = 120

// span is a stretch of time, without its end.
type span struct{ from, to time.Duration }

func (s span) holds(at time.Duration) bool { return s.from <= at && at < s.to }
func (s span) seconds() float64            { return max(0, s.to-s.from).Seconds() }

func (s *Schedule) onset() time.Duration { return min(max(s.Attack, s.Warmup), s.End) }

func (s *Schedule) phases() map[string]span {
	return map[string]span{Before: {s.Warmup, s.onset()}, Attack: {s.onset(), s.End}, All: {s.Warmup, s.End}}
}

func (s *Schedule) step() time.Duration { return max(1, (s.End+seriesSteps-1)/seriesSteps) }

// Tally adds up one metric over time.
type Tally struct {
	schedule       *Schedule
	before, attack fraction
	steps          [seriesSteps]fraction
	current        span // of the step last added to, which spares a division
	index          int
}

type fraction struct{ part, whole float64 }

func (f *fraction) add(part, whole float64) { f.part, f.whole = f.part+part, f.whole+whole }

// Add counts a part of a whole. A tally that is not a share ignores the whole.
func (t *Tally) Add(at time.Duration, part, whole float64) {
	s := t.schedule
	if at < 0 || at >= s.End {
		return
	}
	if !t.current.holds(at) {
		t.index = int(at / s.step())
		t.current = span{time.Duration(t.index) * s.step(), time.Duration(t.index+1) * s.step()}
	}
	t.steps[t.index].add(part, whole)
	switch {
	case at < s.Warmup:
	case at < s.Attack:
		t.before.add(part, whole)
	default:
		t.attack.add(part, whole)
	}
}

// Try counts one attempt towards a share.
func (t *Tally) Try(at time.Duration, hit bool) {
	if hit {
		t.Add(at, 1, 1)
	} else {
		t.Add(at, 0, 1)
	}
}

func (t *Tally) in(phase string) fraction {
	var sum fraction
	if phase != Attack {
		sum.add(t.before.part, t.before.whole)
	}
	if phase != Before {
		sum.add(t.attack.part, t.attack.whole)
	}
	return sum
}
