package air

import (
	"time"

	"github.com/dipper-radio/dipper/hal"
)

// Timeline is power that is a function of time alone, so that it costs no events.
type Timeline interface {
	// Power returns the power in a channel, and a later time before which it does not change.
	Power(at time.Duration, channel hal.Hertz) (power hal.Milliwatts, until time.Duration)
}

// Source is a timeline that radiates from a site.
type Source struct {
	site     Site
	timeline Timeline
	gains    []float64 // by antenna
}

// background is noise and sources at an antenna, over a stretch in which they are steady.
type background struct {
	power       float64
	from, until time.Duration
}

// AddSource starts a timeline radiating. Like antennas, sources have shadowing, but no fading.
func (m *Medium) AddSource(site Site, timeline Timeline) *Source {
	s := &Source{site: site, timeline: timeline, gains: make([]float64, len(m.sites))}
	m.sources = append(m.sources, s)
	m.MoveSource(s, site.At)
	return s
}

// MoveSource puts a source elsewhere.
func (m *Medium) MoveSource(s *Source, to hal.Position) {
	s.site.At = to
	for a, site := range m.sites {
		s.gains[a] = m.sourceGain(s, site)
	}
	m.Refresh()
}

func (m *Medium) sourceGain(s *Source, to Site) float64 {
	if !s.site.reaches(&to) {
		return 0
	}
	return m.config.Propagation.Gain(s.site, to).Ratio()
}

// Refresh must follow any change to what a timeline has promised.
func (m *Medium) Refresh() {
	m.refreshes++
	for a := range m.antennas {
		m.antennas[a].background = background{}
	}
}

// Background returns noise and sources at an antenna on any channel, and until when they hold.
func (m *Medium) Background(a Antenna, at time.Duration, channel hal.Hertz) (hal.Milliwatts, time.Duration) {
	power, until := hal.Milliwatts(m.floor), hal.Never
	if m.config.Noise != nil {
		place := mix(m.config.Propagation.Seed ^ mix(uint64(m.sites[a].Key)<<40+uint64(channel)))
		offset := time.Duration(place % uint64(m.config.NoiseSpan))
		power, until = m.config.Noise.Power(at+offset, channel)
		until -= offset
	}
	for _, s := range m.sources {
		radiated, change := s.timeline.Power(at, channel)
		power += radiated * hal.Milliwatts(s.gains[a])
		until = min(until, change)
	}
	return power, until
}

// Revision changes whenever what [Medium.Background] said of the future may have.
func (m *Medium) Revision() int { return m.refreshes + m.layout }

// Ahead is [Medium.Background] for an antenna's present channel, and the noise floor without one.
func (m *Medium) Ahead(a Antenna, at time.Duration) (hal.Milliwatts, time.Duration) {
	if c := m.antennas[a].channel; c != nil {
		return m.Background(a, at, c.frequency)
	}
	return hal.Milliwatts(m.floor), hal.Never
}

// backgroundOf is [Medium.Background] on the channel that the antenna is tuned to.
func (m *Medium) backgroundOf(id Antenna, at time.Duration) *background {
	if m.config.Noise == nil && len(m.sources) == 0 {
		return &m.calm
	}
	b := &m.antennas[id].background
	if at < b.from || at >= b.until {
		m.updateBackground(id, at)
	}
	return b
}

func (m *Medium) updateBackground(id Antenna, at time.Duration) {
	a := &m.antennas[id]
	power, until := m.Background(id, at, a.channel.frequency)
	a.background = background{float64(power), at, until}
}

// backgroundOver gives the worst moment of a stretch, because one burst is enough to break a
// frame, and the mean, which is what a radio measures.
func (m *Medium) backgroundOver(a Antenna, from, to time.Duration) (peak, mean float64) {
	b := m.backgroundOf(a, from)
	if b.until >= to {
		return b.power, b.power
	}
	var energy float64
	for at := from; at < to; at = b.until {
		m.backgroundOf(a, at)
		peak, energy = max(peak, b.power), energy+b.power*float64(min(b.until, to)-at)
	}
	return peak, energy / float64(to-from)
}
