package adversary

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/virtual"
	"github.com/dipper-radio/dipper/sim/air"
	"github.com/dipper-radio/dipper/sim/scenario"
)

// ForeignLink is a pair of the other side's radios. Bursts and pauses have exponential lengths.
type ForeignLink struct {
	Spec     scenario.ForeignLinks
	Medium   *air.Medium
	From, To air.Antenna
	Tuning   virtual.Tuning // a waveform of its own, which is noise to everybody else
	Random   *rand.Rand

	// Ended takes the fate of each burst.
	Ended func(now time.Duration, jammed bool)

	next     time.Duration
	arrivals []air.Arrival
}

// Start tunes the receiver, and begins with a pause.
func (f *ForeignLink) Start() {
	f.Medium.Listen(f.To, f.Tuning)
	f.pause(0)
}

// Wake implements [Actor].
func (f *ForeignLink) Wake(now time.Duration) {
	if !f.Medium.Sending(f.From) {
		f.Medium.Begin(now, f.From, f.Tuning, f.Spec.Power)
		burst := 1 + time.Duration(f.Random.ExpFloat64()*float64(f.Spec.Burst))
		f.next = now + min(burst, cmp.Or(f.Spec.Longest, burst))
		return
	}
	f.arrivals = f.Medium.End(now, f.From, f.arrivals[:0])
	f.Ended(now, !decoded(f.arrivals, f.To))
	f.pause(now)
}

func (f *ForeignLink) pause(now time.Duration) {
	meanBurst := float64(f.Spec.Burst)
	if f.Spec.Longest > 0 {
		meanBurst *= -math.Expm1(-float64(f.Spec.Longest) / meanBurst)
	}
	f.next = now + time.Duration(f.Random.ExpFloat64()*meanBurst*(1/f.Spec.Duty-1))
}

// Deadline implements [Actor].
func (f *ForeignLink) Deadline() time.Duration { return f.next }

// Eavesdropper listens on all of a network's channels at once.
type Eavesdropper struct {
	medium   *air.Medium
	site     air.Site
	antennas []air.Antenna // one a channel
}

// NewEavesdropper starts to listen at a site.
func NewEavesdropper(m *air.Medium, site air.Site, channels []hal.Hertz) *Eavesdropper {
	e := &Eavesdropper{medium: m, site: site}
	for _, channel := range channels {
		antenna := m.Add(site)
		m.Listen(antenna, virtual.Tuning{Frequency: channel, Waveform: m.Config().Profile.Waveform()})
		e.antennas = append(e.antennas, antenna)
	}
	return e
}

// Attempt says whether a packet that has ended came from within range, and if it was then lost.
func (e *Eavesdropper) Attempt(from air.Antenna, power hal.DBm, arrivals []air.Arrival) (attempted, failed bool) {
	if power.Plus(e.medium.Gain(from, e.site)) < e.medium.Config().Profile.Sensitivity() {
		return false, false
	}
	return true, !decoded(arrivals, e.antennas...)
}

func decoded(arrivals []air.Arrival, by ...air.Antenna) bool {
	return slices.ContainsFunc(arrivals, func(a air.Arrival) bool { return !a.Damaged && slices.Contains(by, a.At) })
}
