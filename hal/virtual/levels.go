package virtual

import (
	"slices"
	"time"

	"github.com/dipper-radio/dipper/hal"
)

// Step is a level that holds from some time after a forecast's arrival until the next step.
type Step struct {
	After time.Duration
	Level hal.DBm
}

// levels is power over time, in steps, oldest first. The last holds for ever, and before the
// first there is none.
type levels []levelFrom

type levelFrom struct {
	from  time.Time
	power hal.Milliwatts
}

// index finds the step that holds at a time, or gives -1.
func (l levels) index(at time.Time) int {
	next, _ := slices.BinarySearchFunc(l, at, func(step levelFrom, at time.Time) int {
		if step.from.After(at) {
			return 1
		}
		return -1
	})
	return next - 1
}

// revise replaces the future, and forgets what is older than the memory.
func (l *levels) revise(memory time.Duration, steps ...Step) {
	now := time.Now()
	*l = (*l)[max(0, l.index(now.Add(-memory))) : l.index(now)+1]
	for _, step := range steps {
		*l = append(*l, levelFrom{now.Add(step.After), step.Level.Milliwatts()})
	}
}

// peak is the most in an interval.
func (l levels) peak(from, to time.Time) (most hal.Milliwatts) {
	for _, step := range l[max(0, l.index(from)) : l.index(to)+1] {
		most = max(most, step.power)
	}
	return most
}

// MaxForecasts is for how many frequencies a guest keeps forecasts. A further one takes the place
// of the last.
const MaxForecasts = 32

type forecasts []forecast

type forecast struct {
	frequency hal.Hertz
	levels    levels
}

func (f forecasts) index(frequency hal.Hertz) int {
	return slices.IndexFunc(f, func(one forecast) bool { return SameChannel(one.frequency, frequency) })
}

func (f forecasts) on(frequency hal.Hertz) levels {
	if i := f.index(frequency); i >= 0 {
		return f[i].levels
	}
	return nil
}

func (f *forecasts) revise(frequency hal.Hertz, memory time.Duration, steps []Step) {
	i := f.index(frequency)
	if i < 0 {
		i = min(len(*f), MaxForecasts-1)
		*f = append((*f)[:i], forecast{frequency: frequency})
	}
	(*f)[i].levels.revise(memory, steps...)
}
