package adversary

import (
	"slices"
	"time"

	"github.com/dipper-radio/dipper/hal"
)

// Recording is a trace played in a loop, the same in every channel. It is safe to share.
type Recording struct {
	powers []float32 // milliwatts
	period time.Duration
}

// The quantiles by which recordings are aligned.
const (
	FloorQuantile  = 0.1
	JammerQuantile = 0.9
)

// NewRecording shifts the levels of a trace, so that the given quantile lies at a level.
func NewRecording(levels []hal.DBm, period time.Duration, quantile float64, at hal.DBm) *Recording {
	shift := at.Over(slices.Sorted(slices.Values(levels))[int(quantile*float64(len(levels)-1))])
	r := &Recording{powers: make([]float32, len(levels)), period: period}
	for i, level := range levels {
		r.powers[i] = float32(level.Plus(shift).Milliwatts())
	}
	return r
}

// Span is the length of one loop.
func (r *Recording) Span() time.Duration { return time.Duration(len(r.powers)) * r.period }

// Power implements [air.Timeline].
func (r *Recording) Power(at time.Duration, _ hal.Hertz) (hal.Milliwatts, time.Duration) {
	sample := at / r.period
	return hal.Milliwatts(r.powers[sample%time.Duration(len(r.powers))]), (sample + 1) * r.period
}
