package adversary

import (
	"math/rand/v2"
	"time"

	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/virtual"
	"github.com/dipper-radio/dipper/sim/air"
	"github.com/dipper-radio/dipper/sim/scenario"
)

// Actor is an adversary that acts at times of its own. After any call its owner asks Deadline
// when to call Wake.
type Actor interface {
	Wake(now time.Duration)
	Deadline() time.Duration
}

// Listener is an actor that follows the network's traffic.
type Listener interface {
	Actor

	// Overhear takes each packet of the network as it begins, however far away.
	Overhear(now time.Duration, from air.Antenna, packet *virtual.Packet)
}

// Chaser moves a jammer's timeline to the channels on which it heard most during the last dwell.
type Chaser struct {
	timeline *Timeline
	medium   *air.Medium
	antenna  air.Antenna
	change   func(apply func())
	heard    []time.Duration // airtime by channel
	next     time.Duration
}

// NewChaser listens through an antenna. It alters the timeline only from inside change.
func NewChaser(t *Timeline, m *air.Medium, antenna air.Antenna, change func(apply func())) *Chaser {
	return &Chaser{t, m, antenna, change, make([]time.Duration, len(t.channels)), t.Spec.Start + t.Spec.Dwell}
}

// Overhear implements [Listener].
func (c *Chaser) Overhear(now time.Duration, from air.Antenna, packet *virtual.Packet) {
	channel := air.ChannelIndex(c.timeline.channels, packet.Tuning.Frequency)
	if channel >= 0 && c.timeline.Active(now) && hears(c.medium, &c.timeline.Spec, c.antenna, from, packet.Power) {
		c.heard[channel] += packet.Airtime
	}
}

// Wake implements [Actor].
func (c *Chaser) Wake(now time.Duration) {
	c.change(func() { c.timeline.chase(c.heard) })
	clear(c.heard)
	c.next = now + c.timeline.Spec.Dwell
}

// Deadline implements [Actor].
func (c *Chaser) Deadline() time.Duration {
	if c.next >= c.timeline.Spec.Stop {
		return hal.Never
	}
	return c.next
}

// hears gives a jammer a receiver that no jamming blinds, its own included.
func hears(m *air.Medium, spec *scenario.Jammer, jammer, from air.Antenna, power hal.DBm) bool {
	return power.Plus(m.Gain(from, m.Site(jammer))) >= Threshold(spec, &m.Config().Profile)
}

// Threshold is the weakest frame that a jammer hears.
func Threshold(spec *scenario.Jammer, nodes *hal.Profile) hal.DBm {
	if spec.Kind == scenario.Reactive && spec.Threshold.Known() {
		return spec.Threshold
	}
	return nodes.Sensitivity()
}

// Reactive is one channel of a jammer that radiates only over the packets that it hears.
type Reactive struct {
	timeline    *Timeline
	medium      *air.Medium
	antenna     air.Antenna
	channel     hal.Hertz
	random      *rand.Rand
	from, until time.Duration // of the burst that is coming or under way
}

// NewReactive guards one channel through an antenna of its own.
func NewReactive(t *Timeline, m *air.Medium, antenna air.Antenna, channel hal.Hertz, random *rand.Rand) *Reactive {
	return &Reactive{timeline: t, medium: m, antenna: antenna, channel: channel, random: random, from: hal.Never}
}

// Overhear implements [Listener].
func (r *Reactive) Overhear(now time.Duration, from air.Antenna, packet *virtual.Packet) {
	spec := &r.timeline.Spec
	if air.ChannelIndex([]hal.Hertz{r.channel}, packet.Tuning.Frequency) < 0 || !r.timeline.Active(now) ||
		spec.Delay >= packet.Airtime || !hears(r.medium, spec, r.antenna, from, packet.Power) {
		return
	}
	if r.random.Float64() < spec.Probability {
		r.from, r.until = min(r.from, now+spec.Delay), max(r.until, now+packet.Airtime)
	}
}

// Wake implements [Actor].
func (r *Reactive) Wake(now time.Duration) {
	if r.medium.Sending(r.antenna) {
		r.medium.End(now, r.antenna, nil)
		r.from = hal.Never
		return
	}
	r.medium.Begin(now, r.antenna, virtual.Tuning{Frequency: r.channel}, r.timeline.Spec.Power)
}

// Deadline implements [Actor].
func (r *Reactive) Deadline() time.Duration {
	if r.medium.Sending(r.antenna) {
		return r.until
	}
	return r.from
}
