package sim

import (
	"time"

	"github.com/dipper-radio/dipper/agent/config"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/hop"
	"github.com/dipper-radio/dipper/agent/jam"
	"github.com/dipper-radio/dipper/agent/neighbor"
	"github.com/dipper-radio/dipper/hal"
)

// BlindSettings are those of the blind hopping baseline.
type BlindSettings struct {
	// Slot is the time on each channel. Zero makes it just hold the exchange of a 32-byte packet.
	Slot time.Duration `yaml:"slot" range:"100us..1m"`
}

func init() {
	hop.Hoppers.Register(config.BlindHopping, BlindSettings{}, func(s BlindSettings, env hop.Env) hop.Hopper {
		if s.Slot == 0 {
			s.Slot = env.Pace * 78 / 100
		}
		return &blind{env: env, length: s.Slot, shuffler: hop.NewShuffler(env.Key, len(env.Channels))}
	})
}

// blind hops over all channels whatever their state, with each exchange inside one slot, as TSCH
// does. Its clock is the simulator's, so it pays nothing for keeping time.
type blind struct {
	env      hop.Env
	length   time.Duration
	shuffler *hop.Shuffler
	started  time.Duration // the node's start, by the world's clock
}

// withPerfectClock tells a blind hopper when its node started.
func withPerfectClock(build func(hop.Env) hop.Hopper, started time.Duration) func(hop.Env) hop.Hopper {
	return func(env hop.Env) hop.Hopper {
		hopper := build(env)
		if b, ok := hopper.(*blind); ok {
			b.started = started
		}
		return hopper
	}
}

// Home visits every channel once in each round.
func (b *blind) Home(now time.Duration) hop.Stay {
	slot, channels := int64((b.started+now)/b.length), int64(len(b.env.Channels))
	return hop.Stay{
		Channel: b.shuffler.Order(0, slot/channels)[slot%channels],
		Until:   time.Duration(slot+1)*b.length - b.started,
	}
}

func (b *blind) Reach(now time.Duration, x hop.Exchange) (hop.Channel, time.Duration) {
	stay := b.Home(now)
	settling := b.env.Radio.Retune + b.env.Profile.Slack/10
	opens := stay.Until - b.length + settling
	// An exchange longer than any slot may start at the beginning of one, and run over.
	if now+x.Span > stay.Until && now > opens+b.length/4 {
		opens += b.length
	}
	return stay.Channel, max(now, opens)
}

func (*blind) Probed(time.Duration, hop.Channel, hal.Reading) bool                    { return false }
func (*blind) Sampled(hop.Channel, jam.Run)                                           {}
func (*blind) Broadcast(time.Duration, hop.Channel, frame.Kind) bool                  { return false }
func (*blind) Stamp(_ time.Duration, _ frame.Kind, stamp []byte) []byte               { return stamp }
func (*blind) Heard(time.Duration, time.Duration, *neighbor.Heard, neighbor.Standing) {}
func (*blind) Observed(time.Duration, hop.Channel, jam.Frame)                         {}
