package air

import (
	"iter"
	"time"

	"github.com/dipper-radio/dipper/agent/prefetch"
)

// Footprint lists what an emission reads of its own antenna.
func (m *Medium) Footprint(l *prefetch.List, from Antenna) {
	a := &m.antennas[from]
	l.Value(a)
	l.Slice(a.links)
}

// Audience yields the antennas that could decode an antenna's last emission, but for fading.
func (m *Medium) Audience(from Antenna) iter.Seq[Antenna] {
	return func(yield func(Antenna) bool) {
		for _, link := range m.antennas[from].links {
			if float64(link.power) >= m.sensitivity && !yield(link.to) {
				return
			}
		}
	}
}

// Warned yields the antennas that would be warned if an emission ended now, and lists what sensing reads of them.
func (m *Medium) Warned(l *prefetch.List, from Antenna, now time.Duration) iter.Seq[Antenna] {
	return func(yield func(Antenna) bool) {
		em := &m.antennas[from].emission
		if em.channel == nil {
			return
		}
		ears := em.channel.ears
		for _, link := range em.links {
			if now > ears[link.to].watch {
				if l.Value(&m.antennas[link.to].channel); !yield(link.to) {
					return
				}
			}
		}
	}
}
