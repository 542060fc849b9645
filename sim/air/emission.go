package air

import (
	"slices"
	"time"

	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/virtual"
)

// emission is what an antenna has on the air.
type emission struct {
	active  bool
	channel *channel
	start   time.Duration
	weight  float64
	links   []link // with fading
	faded   []link // the storage for links, when they are not the antenna's own
}

// Arrival is a frame that an antenna stayed locked on to its end.
type Arrival struct {
	At      Antenna
	Damaged bool
	Signal  hal.Milliwatts
	Noise   hal.Milliwatts // its mean, with jamming but without other frames
}

// Begin puts an emission on the air, and leaves its antenna deaf until [Medium.End]. An antenna
// has one emission at a time. With the zero waveform it is noise, on which nobody locks.
//
// A receiver locks on a frame that it could decode as things stand, even if that takes it from a
// weaker one. Frames of the profile's waveform mask each other by its capture ratio, and
// everything else masks like noise.
func (m *Medium) Begin(now time.Duration, from Antenna, tuning virtual.Tuning, power hal.DBm) {
	m.begin(now, from, tuning, power, 0)
}

// BeginNoise is [Medium.Begin] for noise, which the antennas before spared cancel.
func (m *Medium) BeginNoise(now time.Duration, from Antenna, frequency hal.Hertz, power hal.DBm, spared Antenna) {
	m.begin(now, from, virtual.Tuning{Frequency: frequency}, power, spared)
}

func (m *Medium) begin(now time.Duration, from Antenna, tuning virtual.Tuning, power hal.DBm, spared Antenna) {
	a := &m.antennas[from]
	if a.channel != nil {
		e := &a.channel.ears[from]
		e.open, e.lock = false, unlocked
	}
	em := &a.emission
	em.active, em.start, em.channel, em.weight = true, now, m.channelAt(tuning.Frequency), m.minSINR
	if em.channel == nil {
		return
	}
	usual, lockAbove := tuning.Waveform == m.waveform, float32(m.sensitivity)
	if usual {
		em.weight = m.capture
	}
	em.links = m.linksOf(from, power)
	if m.fader != nil {
		em.faded = em.faded[:0]
		for _, l := range em.links {
			em.faded = append(em.faded, link{l.to, l.power * m.fader.next()})
		}
		em.links = em.faded
	}
	if spared > 0 {
		em.faded = slices.DeleteFunc(append(em.faded[:0], em.links...), func(l link) bool { return l.to < spared })
		em.links = em.faded
	}

	ears, weight := em.channel.ears, em.weight
	for _, l := range em.links {
		e, p := &ears[l.to], float64(l.power)
		if now > e.watch {
			m.warn(l.to, e, now)
		}
		if l.power >= lockAbove && e.open && p >= e.masking {
			understood := usual && e.usual || !usual && tuning.Waveform.Modem != "" && m.antennas[l.to].waveform == tuning.Waveform
			if understood && p >= e.masking+m.minSINR*m.backgroundOf(l.to, now).power {
				e.lock, e.peak = from, 0
			}
		}
		if e.count++; e.count == 1 {
			e.since = now
		}
		e.total += p
		e.masking += weight * p
		if e.masking > e.peak {
			e.peak = e.masking
		}
	}
}

// End takes an antenna's emission off the air, and appends its arrivals to a slice.
func (m *Medium) End(now time.Duration, from Antenna, arrivals []Arrival) []Arrival {
	a := &m.antennas[from]
	em := &a.emission
	em.active = false
	if a.channel != nil {
		a.channel.ears[from].open = true
	}
	if em.channel == nil {
		return arrivals
	}
	ears, weight := em.channel.ears, em.weight
	for _, l := range em.links {
		e, p := &ears[l.to], float64(l.power)
		if now > e.watch {
			m.warn(l.to, e, now)
		}
		if e.lock == from {
			e.lock = unlocked
			worst, mean := m.backgroundOver(l.to, em.start, now)
			damaged := p < e.peak-weight*p+m.minSINR*worst
			arrivals = append(arrivals, Arrival{l.to, damaged, hal.Milliwatts(p), hal.Milliwatts(mean)})
		}
		e.total -= p
		e.masking -= weight * p
		if e.count--; e.count == 0 {
			e.total, e.masking = 0, 0 // so that rounding errors do not pile up
		}
	}
	return arrivals
}

// Sending reports whether an antenna has an emission on the air.
func (m *Medium) Sending(a Antenna) bool { return m.antennas[a].emission.active }
