// Package spectrum keeps what a node knows of each of its channels: the noise, and whether it is jammed.
package spectrum

import (
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/jam"
	"github.com/dipper-radio/dipper/agent/neighbor"
	"github.com/dipper-radio/dipper/hal"
)

// Channel is one frequency, as this node finds it.
type Channel struct {
	Frequency hal.Hertz
	detector  jam.Detector
	state     jam.State // as last reported
	kind      jam.Kind
	air       neighbor.Air
	noise     noiseMeter
}

// Verdict is the detector's.
func (c *Channel) Verdict() jam.Verdict { return c.detector.Verdict() }

// Noise is the level between transmissions, jamming included.
func (c *Channel) Noise() hal.DBm { return c.noise.level }

// BusyAbove is the level for carrier sense. It follows the noise, or a jammer would silence
// everyone for free.
func (c *Channel) BusyAbove() hal.DBm { return c.noise.level.Plus(4) }

// Listener is told what changes.
type Listener interface {
	Report(event.Event)
	AirChanged(now time.Duration, air neighbor.Air)
}

// Config is what a node's spectrum is made of.
type Config struct {
	Profile  *hal.Profile
	Channels []hal.Hertz
	Radio    hal.Capabilities
	Detector func(jam.Env) jam.Detector
	Saved    []byte // from [Spectrum.Save]
	Listener Listener
}

// Spectrum is all of a node's channels.
type Spectrum struct {
	tuned    *Channel
	channels []Channel
	config   Config
	block    time.Duration // of readings, for the noise
	period   time.Duration // between them, unless something is suspected
	faulty   bool
}

const (
	calmPeriod  = 10 * time.Millisecond
	alertPeriod = time.Millisecond
)

// New starts on the first channel.
func New(config Config) *Spectrum {
	p := config.Profile
	s := &Spectrum{config: config, channels: make([]Channel, len(config.Channels)), period: calmPeriod}
	if p.FrameTime > 0 {
		s.period = min(calmPeriod, p.FrameTime)
	}
	s.block = max(4*p.SendTime(hal.MaxFrame), 25*s.period)
	floors := readFloors(config.Saved, p)
	for i, frequency := range config.Channels {
		floor, stored := floors[frequency]
		if !stored {
			floor = hal.UnknownLevel()
		}
		c := &s.channels[i]
		c.Frequency, c.state, c.air.Noise = frequency, jam.Clear, p.NoiseFloor
		c.detector = config.Detector(jam.Env{Profile: *p, Radio: config.Radio, Floor: floor})
		c.noise.level, c.noise.previous = p.NoiseFloor, p.NoiseFloor
	}
	s.tuned = &s.channels[0]
	return s
}

// Tuned is the channel that the radio is on.
func (s *Spectrum) Tuned() *Channel { return s.tuned }

// State is that of the tuned channel, unless the radio has failed.
func (s *Spectrum) State() jam.State {
	if s.faulty {
		return jam.RadioFault
	}
	return s.tuned.state
}

// SamplePeriod is how often the channel should be read.
func (s *Spectrum) SamplePeriod() time.Duration {
	period := s.period
	if s.tuned.detector.Suspicious() {
		period = min(period, alertPeriod)
	}
	return max(period, s.config.Radio.LevelEvery)
}

// Sampled takes readings of the tuned channel.
func (s *Spectrum) Sampled(now time.Duration, run jam.Run) {
	if s.faulty {
		return
	}
	c := s.tuned
	c.detector.Sampled(run)
	measured := run.Level.Known() && !run.Receiving
	s.judge(now, c, measured && c.noise.add(run.Level, run.Samples, time.Duration(run.Samples)*run.Period, s.block))
}

// Observed takes the fate of a frame on the tuned channel.
func (s *Spectrum) Observed(now time.Duration, f jam.Frame) {
	if !s.faulty {
		s.tuned.detector.Observed(f)
		s.judge(now, s.tuned, false)
	}
}

func (s *Spectrum) judge(now time.Duration, c *Channel, noiseChanged bool) {
	v := c.detector.Verdict()
	if v.State != jam.Jammed {
		v.Kind = ""
	}
	changed := v.State != c.state || v.Kind != c.kind
	if changed {
		c.state, c.kind = v.State, v.Kind
		s.report(c)
	}
	if !changed && !noiseChanged {
		return
	}
	c.air = neighbor.Air{Noise: c.noise.level, Jammed: v.State == jam.Jammed, HitLevel: v.Level}
	if c.air.Jammed {
		c.air.Hits = shareHit(v)
	}
	s.config.Listener.AirChanged(now, c.air)
}

// shareHit is more than a pulsed jammer's duty, because a pulse spoils every frame that it touches.
func shareHit(v jam.Verdict) float64 {
	switch v.Kind {
	case jam.Pulse, jam.Sweep:
		return min(1.5*v.Duty, 0.9)
	case jam.Reactive:
		return 0.8
	default:
		return 1
	}
}

func (s *Spectrum) report(c *Channel) {
	v := c.Verdict()
	e := &event.Channel{State: c.state, Frequency: c.Frequency, Kind: c.kind, Floor: event.Level(v.Floor)}
	if c.state != jam.Clear {
		e.Duty = v.Duty
	}
	if c.state == jam.Jammed {
		e.Level = event.Level(v.Level)
	}
	s.config.Listener.Report(e)
}

// Failed sets the detectors aside: what a broken radio reads is no evidence of jamming.
func (s *Spectrum) Failed(fault error) {
	if !s.faulty {
		s.faulty = true
		s.config.Listener.Report(&event.Channel{State: jam.RadioFault, Frequency: s.tuned.Frequency, Fault: fault.Error()})
	}
}

// Restored starts again on the first channel.
func (s *Spectrum) Restored(radio hal.Capabilities) {
	s.tuned, s.config.Radio = &s.channels[0], radio
	if s.faulty {
		s.faulty = false
		s.report(s.tuned)
	}
}
