// Package spectrum keeps what a node knows of its channels: their noise, and whether they are jammed.
package spectrum

import (
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/hop"
	"github.com/dipper-radio/dipper/agent/jam"
	"github.com/dipper-radio/dipper/agent/neighbor"
	"github.com/dipper-radio/dipper/agent/prefetch"
	"github.com/dipper-radio/dipper/hal"
)

// Listener is told what changes.
type Listener interface {
	Report(event.Event)
	AirChanged(now time.Duration, air neighbor.Air)
}

// Config is what a node's spectrum is made of.
type Config struct {
	Profile  *hal.Profile
	Channels []hal.Hertz
	Hopper   hop.Hopper
	Radio    hal.Capabilities
	Detector func(jam.Env) jam.Detector
	Saved    []byte // from [Spectrum.Save]
	Listener Listener
}

// Spectrum is all of a node's channels.
type Spectrum struct {
	// used is the air as the node meets it. For one that hops, that is whichever channel it is
	// on: a jammer that it dodges harms no link.
	used   *channel
	tuned  *channel
	index  hop.Channel
	faulty bool

	// Intact frames are the common case and raise no alarm, so they wait for the next readings.
	heard   int
	margins [12]float32

	period time.Duration // between readings, unless something is suspected

	believeAt time.Duration // when the last verdict will have held long enough
	air       neighbor.Air

	channels []channel
	band     *jam.Band
	config   Config
	noise    noiseMeter
}

type channel struct {
	frequency hal.Hertz
	detector  jam.Detector
	state     jam.State
	kind      jam.Kind

	hasFloor bool
	readAt   time.Duration
}

const (
	calmPeriod  = 10 * time.Millisecond
	alertPeriod = time.Millisecond
)

// New starts on the first channel.
func New(config Config) *Spectrum {
	p := config.Profile
	s := &Spectrum{config: config, period: calmPeriod, believeAt: hal.Never}
	if p.FrameTime > 0 {
		s.period = min(calmPeriod, p.FrameTime)
	}
	s.noise = noiseMeter{level: p.NoiseFloor, previous: p.NoiseFloor, block: max(4*p.SendTime(hal.MaxFrame), 25*s.period), part: 3}
	if config.Hopper != nil {
		// What counts is the best of the channels, so a block spans many slots.
		s.noise.block, s.noise.part = 16*s.noise.block, 12
	}

	floors := readFloors(config.Saved, p)
	start := func(frequency hal.Hertz, band *jam.Band) channel {
		floor, stored := floors[frequency]
		if !stored {
			floor = hal.UnknownLevel()
		}
		return channel{frequency: frequency, detector: s.newDetector(floor, band), state: jam.Clear}
	}
	s.channels = []channel{start(config.Channels[0], nil)}
	if s.used = &s.channels[0]; config.Hopper != nil {
		s.channels = make([]channel, len(config.Channels))
		s.band = new(jam.Band)
		for i, frequency := range config.Channels {
			s.channels[i] = start(frequency, s.band)
		}
	}
	s.tuned = &s.channels[0]
	return s
}

// Index is that of the channel that the radio is on.
func (s *Spectrum) Index() hop.Channel { return s.index }

// Frequency is a channel's.
func (s *Spectrum) Frequency(c hop.Channel) hal.Hertz { return s.channels[c].frequency }

// Moved notes that the radio is on another channel.
func (s *Spectrum) Moved(to hop.Channel) { s.index, s.tuned = to, &s.channels[to] }

// Noise is the level between transmissions, jamming included.
func (s *Spectrum) Noise() hal.DBm { return s.noise.level }

// Floor is the level without jamming, once it has been learnt.
func (s *Spectrum) Floor() hal.DBm { return s.used.detector.Verdict().Floor }

// BusyAbove is the level for carrier sense. It follows the noise, or a jammer would silence
// everyone for free.
func (s *Spectrum) BusyAbove() hal.DBm { return s.noise.level.Plus(4) }

// State is that of the air as the node meets it, unless the radio has failed.
func (s *Spectrum) State() jam.State {
	if s.faulty {
		return jam.RadioFault
	}
	return s.used.state
}

// SamplePeriod is how often the channel should be read.
func (s *Spectrum) SamplePeriod() time.Duration {
	period := s.period
	if s.used.detector.Suspicious() {
		period = min(period, alertPeriod)
	}
	return max(period, s.config.Radio.LevelEvery)
}

// Sampled takes readings of the tuned channel.
func (s *Spectrum) Sampled(now time.Duration, runs ...jam.Run) {
	if s.faulty {
		return
	}
	s.passOnHeard()
	noiseChanged := false
	for _, run := range runs {
		if s.tuned != s.used {
			s.tuned.detector.Sampled(run)
			s.tuned.readAt = now
			s.config.Hopper.Sampled(s.index, run)
		}
		s.used.detector.Sampled(run)
		if run.Level.Known() && !run.Receiving && s.noise.add(run.Level, run.Samples, time.Duration(run.Samples)*run.Period) {
			noiseChanged = true
		}
	}
	s.judge(now, noiseChanged)
}

// Probed takes a single reading of a channel that the node may not stay on. A steady one stands
// for all the time since the last, or a channel that is avoided would never be judged.
func (s *Spectrum) Probed(now time.Duration, reading hal.Reading, steady bool) {
	c := s.tuned
	s.lendFloor(c)
	run := jam.Run{Reading: reading, Samples: 1, Period: s.period}
	if steady {
		run.Samples = int(max(min(now-c.readAt, 5*time.Second)/s.period, 1))
	}
	c.readAt = now
	c.detector.Sampled(run)
	if _, changed := c.update(); changed {
		s.report(c)
	}
}

// lendFloor starts a seldom visited channel from the floor of the others, before a jammer is learnt as its own.
func (s *Spectrum) lendFloor(c *channel) {
	if c.hasFloor {
		return
	}
	if c.hasFloor = c.detector.Verdict().Floor.Known(); !c.hasFloor && s.Floor().Known() {
		c.detector, c.hasFloor = s.newDetector(s.Floor(), s.band), true
	}
}

func (s *Spectrum) newDetector(floor hal.DBm, band *jam.Band) jam.Detector {
	return s.config.Detector(jam.Env{Profile: *s.config.Profile, Radio: s.config.Radio, Floor: floor, Band: band})
}

// Observed takes the fate of a frame on the tuned channel.
func (s *Spectrum) Observed(now time.Duration, f jam.Frame) {
	if s.faulty {
		return
	}
	if s.tuned != s.used {
		s.tuned.detector.Observed(f)
		s.config.Hopper.Observed(now, s.index, f)
	} else if f.Fate == jam.Heard && s.heard < len(s.margins) {
		s.margins[s.heard] = float32(f.Margin)
		s.heard++
		return
	}
	s.passOnHeard()
	s.used.detector.Observed(f)
	s.judge(now, false)
}

func (s *Spectrum) passOnHeard() {
	for _, margin := range s.margins[:s.heard] {
		s.used.detector.Observed(jam.Frame{Fate: jam.Heard, Margin: hal.DB(margin)})
	}
	s.heard = 0
}

// Footprint lists the memory that some work reads.
func (s *Spectrum) Footprint(l *prefetch.List, work prefetch.Work) {
	if work.Hears() {
		l.Before(s, &s.period)
		return
	}
	l.Before(s, &s.noise.bins)
	l.Value(s.used)
	if work == prefetch.Sample {
		l.Value(&s.noise.bins[binOf(s.noise.level)])
	}
	if work == prefetch.Sample || work == prefetch.Forward {
		l.Behind(s.used.detector, 1024)
	}
}

func (c *channel) update() (v jam.Verdict, changed bool) {
	if v = c.detector.Verdict(); v.State != jam.Jammed {
		v.Kind = ""
	}
	changed = v.State != c.state || v.Kind != c.kind
	c.state, c.kind = v.State, v.Kind
	return v, changed
}

func (s *Spectrum) judge(now time.Duration, noiseChanged bool) {
	v, changed := s.used.update()
	news := changed
	if s.tuned != s.used {
		_, news = s.tuned.update()
	}
	if news {
		s.report(s.tuned)
	}
	if changed {
		s.believeAt = now + s.noise.block
	}
	// Links follow a verdict only once it has held for a while, whatever the detector.
	if now >= s.believeAt {
		s.believeAt = hal.Never
		s.air = airOf(v)
	} else if !noiseChanged {
		return
	}
	s.air.Noise = s.noise.level
	s.config.Listener.AirChanged(now, s.air)
}

// airOf makes a first guess at what a jammer does to frames, which links correct from their record.
func airOf(v jam.Verdict) neighbor.Air {
	air := neighbor.Air{Jammed: v.State == jam.Jammed, HitLevel: v.Level}
	switch v.Kind {
	case jam.Pulse, jam.Sweep:
		// Carrier sense dodges long pulses, and one pulse hits both ends of a link at once.
		air.Hits = v.Duty / 2
	case jam.Reactive:
		air.Hits = 0.4
	case jam.Constant:
		air.Hits, air.HitLevel = 1, hal.UnknownLevel() // the noise says it better
	}
	return air
}

func (s *Spectrum) report(c *channel) {
	v := c.detector.Verdict()
	e := &event.Channel{State: c.state, Frequency: c.frequency, Kind: c.kind, Floor: event.Level(v.Floor)}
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
		s.config.Listener.Report(&event.Channel{State: jam.RadioFault, Frequency: s.channels[0].frequency, Fault: fault.Error()})
	}
}

// Restored starts again on the first channel.
func (s *Spectrum) Restored(radio hal.Capabilities) {
	s.Moved(0)
	if s.config.Radio = radio; s.faulty {
		s.faulty = false
		s.report(s.tuned)
	}
}
