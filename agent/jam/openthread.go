package jam

import (
	"errors"
	"math/bits"
	"time"

	"github.com/dipper-radio/dipper/hal"
)

func init() {
	defaults := OpenThreadSettings{Margin: 8, Window: 16 * time.Second, Busy: 8 * time.Second}
	Detectors.Register("openthread", defaults, NewOpenThread)
}

// OpenThreadSettings tune OpenThread's detector: a second is busy if every sample in it reaches
// the threshold, and the channel is jammed while enough of the last seconds were busy.
type OpenThreadSettings struct {
	Margin hal.DB        `yaml:"margin"` // over the profile's noise floor
	Level  *hal.DBm      `yaml:"level"`  // replaces the margin
	Window time.Duration `yaml:"window"`
	Busy   time.Duration `yaml:"busy"`
}

// Validate applies OpenThread's own limits.
func (s *OpenThreadSettings) Validate() error {
	if s.Busy < time.Second || s.Busy > s.Window || s.Window > 63*time.Second || s.Busy%time.Second != 0 || s.Window%time.Second != 0 {
		return errors.New("busy and window are whole seconds from 1s to 63s, and busy is at most window")
	}
	return nil
}

// OpenThread halves its sampling interval while the level stays high.
const (
	openThreadSlowest = 256 * time.Millisecond
	openThreadFastest = 2 * time.Millisecond
	openThreadJitter  = 1500 * time.Microsecond // the mean of its random 0 to 3 ms
)

// NewOpenThread builds the detector. With no level and no floor to go by, it takes its first
// sample for the floor.
func NewOpenThread(s OpenThreadSettings, env Env) Detector {
	d := &openThread{settings: s, level: hal.UnknownLevel(), interval: openThreadSlowest, busy: true}
	d.verdict = Verdict{State: Clear, Floor: env.nominalFloor()}
	if s.Level != nil {
		d.level = *s.Level
	}
	return d
}

type openThread struct {
	settings OpenThreadSettings
	level    hal.DBm
	verdict  Verdict

	interval time.Duration
	next     time.Duration // of the next look, from the start of this second
	now      time.Duration
	busy     bool   // this second, so far
	history  uint64 // one bit a second
}

func (d *openThread) Sampled(run Run) {
	if !run.Level.Known() {
		return
	}
	run.Level = readable(run.Level)
	if !d.verdict.Floor.Known() {
		d.verdict.Floor = run.Level
	}
	if !d.level.Known() {
		d.level = d.verdict.Floor.Plus(d.settings.Margin)
	}
	high := run.Level >= d.level
	d.now += time.Duration(run.Samples) * run.Period
	d.look(high, min(d.now, time.Second))
	if d.now < time.Second {
		return
	}
	seconds := d.now / time.Second
	d.history <<= 1
	if d.busy {
		d.history |= 1
	}
	d.history <<= seconds - 1
	if high {
		d.history |= 1<<(seconds-1) - 1
	}
	d.now %= time.Second
	d.next = max(0, d.next-seconds*time.Second)
	d.busy = true
	d.look(high, d.now)

	window := uint64(1)<<(d.settings.Window/time.Second) - 1
	jammed := bits.OnesCount64(d.history&window) >= int(d.settings.Busy/time.Second)
	d.verdict = steadyVerdict(jammed, d.verdict.Floor, max(run.Level, d.level))
}

// look takes the samples that OpenThread would before the given time.
func (d *openThread) look(high bool, until time.Duration) {
	for d.next < until {
		if high {
			d.interval = max(d.interval/2, openThreadFastest)
		} else {
			d.interval, d.busy = openThreadSlowest, false
		}
		step := d.interval + openThreadJitter
		if d.interval == openThreadFastest {
			d.next += (until - d.next - 1) / step * step
		}
		d.next += step
	}
}

func (d *openThread) Observed(Frame)   {}
func (d *openThread) Verdict() Verdict { return d.verdict }
func (d *openThread) Suspicious() bool { return d.interval < openThreadSlowest }
