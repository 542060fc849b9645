package jam

import (
	"errors"

	"github.com/dipper-radio/dipper/hal"
)

func init() {
	Detectors.Register("threshold", ThresholdSettings{Margin: 6}, NewThreshold)
}

// ThresholdSettings tune the detector that compares the mean level with a fixed threshold.
type ThresholdSettings struct {
	Margin hal.DB   `yaml:"margin"` // over the profile's noise floor
	Level  *hal.DBm `yaml:"level"`  // replaces the margin

	// Window is how many samples are averaged. Zero means 128.
	Window int `yaml:"window"`
}

// Validate judges the user's settings.
func (s *ThresholdSettings) Validate() error {
	if s.Window < 0 || s.Window > 1<<16 {
		return errors.New("the window holds 1 to 65536 samples")
	}
	return nil
}

// NewThreshold builds the detector. With no level and no floor to go by, it takes the mean of
// its first window for the floor.
func NewThreshold(s ThresholdSettings, env Env) Detector {
	d := &threshold{margin: s.Margin, level: hal.UnknownLevel(), window: s.Window}
	d.verdict = Verdict{State: Clear, Floor: env.nominalFloor()}
	if s.Level != nil {
		d.level = *s.Level
	}
	if d.window == 0 {
		d.window = 128
	}
	if env.Profile.FrameTime > 0 {
		return &sustained{threshold: *d}
	}
	d.runs = make([]levelRun, d.window)
	return d
}

type threshold struct {
	margin  hal.DB
	level   hal.DBm
	window  int
	verdict Verdict

	runs          []levelRun // a ring that holds the window
	oldest, count int
	samples       int
	sum           int64
}

// levelRun holds its level in whole steps, so that the running sum gathers no error.
type levelRun struct{ steps, samples int32 }

const stepsPerDB = 1024

func (d *threshold) Sampled(run Run) {
	if run.Receiving || !run.Level.Known() || run.Samples <= 0 {
		return
	}
	d.slide(levelRun{int32(readable(run.Level) * stepsPerDB), int32(min(run.Samples, d.window))})
	if d.samples < d.window {
		return
	}
	mean := hal.DBm(d.sum) / hal.DBm(d.window*stepsPerDB)
	if !d.verdict.Floor.Known() {
		d.verdict.Floor = mean
	}
	if !d.level.Known() {
		d.level = d.verdict.Floor.Plus(d.margin)
	}
	d.verdict = steadyVerdict(mean >= d.level, d.verdict.Floor, mean)
}

func (d *threshold) slide(newest levelRun) {
	for excess := d.samples + int(newest.samples) - d.window; excess > 0; {
		oldest := &d.runs[d.oldest]
		gone := min(excess, int(oldest.samples))
		excess -= gone
		d.samples -= gone
		d.sum -= int64(gone) * int64(oldest.steps)
		if oldest.samples -= int32(gone); oldest.samples == 0 {
			d.oldest = (d.oldest + 1) % d.window
			d.count--
		}
	}
	d.runs[(d.oldest+d.count)%d.window] = newest
	d.count++
	d.samples += int(newest.samples)
	d.sum += int64(newest.samples) * int64(newest.steps)
}

func (d *threshold) Observed(Frame)   {}
func (d *threshold) Verdict() Verdict { return d.verdict }
func (d *threshold) Suspicious() bool { return false }

// sustained is the threshold on a radio with fixed slots, as in the jamming paper: the level must
// hold for the whole window. There a node senses far more frames than it can decode, and a mean
// would take its own network's traffic for a jammer.
type sustained struct{ threshold }

func (d *sustained) Sampled(run Run) {
	if run.Receiving || !run.Level.Known() || run.Samples <= 0 {
		return
	}
	if !d.level.Known() {
		d.level = d.verdict.Floor.Plus(d.margin)
	}
	switch {
	case run.Level < d.level:
		d.samples, d.verdict = 0, steadyVerdict(false, d.verdict.Floor, run.Level)
	case d.samples < d.window:
		d.samples += min(run.Samples, d.window)
		d.verdict = steadyVerdict(d.samples >= d.window, d.verdict.Floor, run.Level)
	case run.Level < d.verdict.Level:
		d.verdict.Level = run.Level
	}
}

// steadyVerdict is the judgement of a detector that knows only constant jammers.
func steadyVerdict(jammed bool, floor, level hal.DBm) Verdict {
	if !jammed {
		return Verdict{State: Clear, Floor: floor}
	}
	return Verdict{State: Jammed, Floor: floor, Kind: Constant, Level: level, Duty: 1}
}

// nominalFloor is the receiver's own noise, which is unknown for a trace from an unknown radio.
func (e *Env) nominalFloor() hal.DBm {
	if e.Profile.Modem == "" {
		return e.Floor
	}
	return e.Profile.NoiseFloor
}
