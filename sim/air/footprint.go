package air

import (
	"iter"
	"time"

	"github.com/dipper-radio/dipper/agent/prefetch"
)

// Footprint lists what some work reads of an antenna.
func (m *Medium) Footprint(l *prefetch.List, id Antenna, work prefetch.Work) {
	if a := &m.antennas[id]; work.Sends() {
		l.Value(a)
		l.Slice(a.links)
	} else {
		l.Value(&a.channel)
	}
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

// Sampled yields the antennas in an emission's reach whose watch has passed.
func (m *Medium) Sampled(from Antenna, now time.Duration) iter.Seq[Antenna] {
	return func(yield func(Antenna) bool) {
		em := &m.antennas[from].emission
		if em.channel == nil {
			return
		}
		ears := em.channel.ears
		for _, link := range em.links {
			if now > ears[link.to].watch && !yield(link.to) {
				return
			}
		}
	}
}
