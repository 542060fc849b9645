// Package air is the simulated channel: propagation, summed interference, half duplex and capture.
//
// A [Medium] has no clock. Its owner says when each emission begins and ends, in order of time.
package air

import (
	"slices"
	"time"

	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/virtual"
)

// Antenna names one transceiver on a medium. Antennas count from zero, in the order of adding.
type Antenna int32

// Config describes a medium.
type Config struct {
	Propagation Propagation
	Profile     hal.Profile

	// Channels keep these exact frequencies, on which their noise depends, whoever tunes near them first.
	Channels []hal.Hertz

	// IgnoreBelow is the mean level under which an emission is left out at a receiver.
	IgnoreBelow hal.DBm

	// Noise stands in for the profile's flat noise floor, if set. Each antenna hears it from
	// an offset of its own, up to NoiseSpan.
	Noise     Timeline
	NoiseSpan time.Duration

	// Changing is called just before what a watched antenna senses changes. It may read the
	// medium and call [Medium.Watch], but nothing else.
	Changing func(Antenna)
}

// Medium carries emissions between antennas. It is not safe for concurrent use.
type Medium struct {
	config   Config
	waveform hal.Waveform
	fader    *fader

	// The profile's figures on the linear scale.
	floor, sensitivity, minSINR, capture float64

	calm background // everywhere, while there is only the floor

	sites       []Site
	antennas    []antenna
	channels    []*channel
	frequencies []hal.Hertz // of the channels
	sources     []*Source

	layout     int // counts changes of position
	grid       grid
	gridLayout int
	refreshes  int
	scratch    []link
}

type antenna struct {
	channel    *channel // the one it is tuned to, if any
	background background
	waveform   hal.Waveform

	links       []link
	linksLayout int
	linksPower  hal.DBm

	emission emission
}

type channel struct {
	frequency hal.Hertz
	ears      []ear // by antenna
}

// ear is one antenna's share of one channel. Every emission touches many, so it fits a cache line.
type ear struct {
	total   float64       // the power of all emissions
	masking float64       // the same, each weighted by the ratio that a frame needs over it
	peak    float64       // the highest masking since the lock
	since   time.Duration // when the emissions began, after a time without any

	watch, every time.Duration // the next sample, and the time between samples

	lock  Antenna // the sender of the frame that it is locked on
	count int32   // of emissions
	open  bool    // tuned here, and not transmitting
	usual bool    // to the profile's waveform
}

const unlocked Antenna = -1

// maxChannels bounds the memory that a remote radio can claim by tuning about.
const maxChannels = 256

// New returns a medium with no antennas.
func New(config Config) *Medium {
	p := &config.Profile
	floor := float64(p.NoiseFloor.Milliwatts())
	m := &Medium{
		config: config, waveform: p.Waveform(), fader: newFader(config.Propagation),
		floor: floor, calm: background{power: floor, until: hal.Never}, sensitivity: float64(p.Sensitivity().Milliwatts()),
		minSINR: p.MinSINR.Ratio(), capture: p.Capture.Ratio(),
	}
	for _, frequency := range config.Channels {
		m.channelAt(frequency)
	}
	return m
}

// Add places an antenna, which does not listen yet.
func (m *Medium) Add(site Site) Antenna {
	m.sites = append(m.sites, site)
	m.antennas = append(m.antennas, antenna{})
	for _, c := range m.channels {
		c.grow(len(m.sites))
	}
	for _, s := range m.sources {
		s.gains = append(s.gains, m.sourceGain(s, site))
	}
	m.layout++
	return Antenna(len(m.sites) - 1)
}

func (c *channel) grow(antennas int) {
	for len(c.ears) < antennas {
		c.ears = append(c.ears, ear{lock: unlocked, watch: hal.Never})
	}
}

// Site says where an antenna is.
func (m *Medium) Site(a Antenna) Site { return m.sites[a] }

// Gain is the mean gain between an antenna and any site.
func (m *Medium) Gain(a Antenna, site Site) hal.DB {
	return m.config.Propagation.Gain(m.sites[a], site)
}

// Config returns what the medium was made from. It must not be changed.
func (m *Medium) Config() *Config { return &m.config }

// Move puts an antenna elsewhere. Emissions under way keep their levels.
func (m *Medium) Move(a Antenna, to hal.Position) {
	m.sites[a].At = to
	for _, s := range m.sources {
		s.gains[a] = m.sourceGain(s, m.sites[a])
	}
	m.antennas[a].background = background{}
	m.layout++
}

// channelAt returns nil for the zero frequency, and once there are too many channels.
func (m *Medium) channelAt(frequency hal.Hertz) *channel {
	if i := ChannelIndex(m.frequencies, frequency); i >= 0 {
		return m.channels[i]
	}
	if frequency == 0 || len(m.channels) == maxChannels {
		return nil
	}
	c := &channel{frequency: frequency}
	c.grow(len(m.sites))
	m.channels, m.frequencies = append(m.channels, c), append(m.frequencies, frequency)
	return c
}

// Listen tunes an antenna, which loses any frame under way and its watch. The zero Tuning stops it.
func (m *Medium) Listen(id Antenna, tuning virtual.Tuning) {
	a := &m.antennas[id]
	if a.channel != nil {
		e := &a.channel.ears[id]
		e.open, e.lock, e.watch = false, unlocked, hal.Never
	}
	a.channel, a.background = m.channelAt(tuning.Frequency), background{}
	a.waveform = tuning.Waveform
	if a.channel != nil {
		e := &a.channel.ears[id]
		e.open, e.usual = !a.emission.active, tuning.Waveform == m.waveform
	}
}

// Watch asks for [Config.Changing] before every change at a listening antenna from a time on.
// One that is sampled every so often from then is warned only if a sample has met an emission.
func (m *Medium) Watch(a Antenna, from, every time.Duration) {
	if c := m.antennas[a].channel; c != nil {
		c.ears[a].watch, c.ears[a].every = from, every
	}
}

// warn precedes a change at an ear whose watch has passed.
func (m *Medium) warn(a Antenna, e *ear, now time.Duration) {
	if e.count > 0 || e.every == 0 {
		m.config.Changing(a)
	} else {
		e.watch += (now - e.watch + e.every - 1) / e.every * e.every
	}
}

// Sense returns the total power at an antenna, and whether it is locked on a frame. The time may
// lie in the past, back to the last warning. Unless an emission begins or ends, the answer holds
// until the time returned. An antenna that is not tuned senses the noise floor.
func (m *Medium) Sense(id Antenna, at time.Duration) (power hal.Milliwatts, receiving bool, until time.Duration) {
	a := &m.antennas[id]
	if a.channel == nil {
		return hal.Milliwatts(m.floor), false, hal.Never
	}
	e, b := &a.channel.ears[id], m.backgroundOf(id, at)
	if at < e.since {
		return hal.Milliwatts(b.power), false, min(b.until, e.since)
	}
	return hal.Milliwatts(b.power + e.total), e.lock != unlocked, b.until
}

// ChannelIndex finds a frequency in a list of channels, to within a synthesiser's step, or is -1.
func ChannelIndex(channels []hal.Hertz, frequency hal.Hertz) int {
	return slices.IndexFunc(channels, func(c hal.Hertz) bool { return virtual.SameChannel(c, frequency) })
}
