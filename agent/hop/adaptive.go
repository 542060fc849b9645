package hop

import (
	"time"

	"github.com/dipper-radio/dipper/agent/method"
)

func init() {
	Hoppers.Register("adaptive", method.None{}, func(_ method.None, env Env) Hopper { return newAdaptive(env) })
}

// adaptive is keyed hopping that skips bad channels.
//
// In each slot the key gives an order of the channels. A node reads them in that order and
// listens on the first that is quiet, so nodes under the same jammer agree without a word. Where
// a jammer is local, nodes tell their neighbours which channels have long been bad, and senders
// work out where each receiver is.
type adaptive struct {
	env      Env
	shuffler *Shuffler
	all      set

	length            time.Duration // of a slot
	opening, closing  time.Duration // its margins, in which nothing starts
	schedule          schedule
	strays            [maxStrays]stray
	slot              int64
	order             Order
	startedAt, endsAt time.Duration

	home    Channel
	settled bool // on it, for this slot
	senses

	nudgeAt, nudgeGap time.Duration

	peers     []peer // by neighbour's slot
	avoided   set    // the own lasting channels and the neighbours'
	met       bool   // any neighbour
	heardAt   time.Duration
	broadcast broadcast
}

func newAdaptive(env Env) *adaptive {
	a := &adaptive{env: env, shuffler: NewShuffler(env.Key, len(env.Channels)), all: 1<<len(env.Channels) - 1, slot: -1}
	// Timing must be the same on every node, so it follows from the profile alone.
	slack := max(env.Profile.Slack, env.Pace/8)
	a.opening, a.closing = slack*3/5, slack*2/5
	a.length = max(100*time.Millisecond, 4*env.Pace, 12*slack)
	a.schedule.salt = env.Rand.Uint32()
	for c := range env.Channels {
		a.channels[c].reading, a.channels[c].quiet, a.channels[c].value = env.Profile.NoiseFloor, env.Profile.NoiseFloor, startValue
	}
	return a
}

// advance moves on to the present slot.
func (a *adaptive) advance(now time.Duration) {
	if now < a.endsAt {
		return
	}
	if !a.met {
		a.schedule.offset = -now.Truncate(a.length) // the clock starts with the first neighbour
	}
	mesh := now + a.schedule.offset
	a.slot, a.startedAt = int64(mesh/a.length), now-mesh%a.length
	a.order, a.endsAt = a.orderAt(now, a.schedule), a.startedAt+a.length
	a.settled, a.probed = false, 0
	a.bursts.endSlot(a.loudLevel())
	a.review(now)
	a.nudge(now)
}

// gathering is how many slots a young schedule stays with the order in which channels are listed,
// so that nodes which start together meet at once.
const gathering = 200

func (a *adaptive) orderAt(now time.Duration, s schedule) Order {
	slot := int64((now + s.offset) / a.length)
	if slot < gathering {
		return listed
	}
	return a.shuffler.Order(s.salt, slot)
}

// first returns the first channel of an order that is in none of the sets. It heeds fewer of
// them, from the last, rather than leave no channel.
func (a *adaptive) first(order *Order, sets ...set) Channel {
	var skipped set
	for _, s := range sets {
		if skipped|s != a.all {
			skipped |= s
		}
	}
	for _, c := range order[:len(a.env.Channels)] {
		if !skipped.has(c) {
			return c
		}
	}
	return order[0]
}

func (a *adaptive) Home(now time.Duration) Stay {
	// All nodes look at their lasting channels in the same slots, and so see them clear together.
	const lookEvery = 4
	a.advance(now)
	if a.settled {
		return Stay{Channel: a.home, Until: a.endsAt}
	}
	if now < a.recheckAt {
		return Stay{Channel: a.home, Until: min(a.recheckAt, a.endsAt)}
	}
	var loud set
	if a.probed != 0 {
		loud = a.loud() & a.probed
	}
	avoided := a.avoided
	if a.slot%lookEvery == 0 {
		avoided &^= a.lasting
	}
	c := a.first(&a.order, loud, a.banned, avoided)
	if !a.probed.has(c) {
		return Stay{Channel: c, Probe: true, Until: now}
	}
	a.home, a.settled = c, true
	return Stay{Channel: c, Until: a.endsAt}
}

func (a *adaptive) Reach(now time.Duration, x Exchange) (Channel, time.Duration) {
	a.advance(now)
	switch {
	case now < a.startedAt+a.opening:
		return a.home, a.startedAt + a.opening
	case now >= a.endsAt-a.closing:
		return a.home, a.endsAt + a.opening
	case !x.To.Valid():
		return a.nextCopy(now, x.Kind), now
	}
	n := a.env.Neighbors.Find(x.To)
	if n == nil {
		return a.home, now
	}
	// The neighbour may see its channels otherwise than it last said, or than this node does.
	avoided := a.peer(n).avoided
	if x.Attempts%2 == 1 && a.lags(n) {
		return a.lastHomeOf(now, n), now
	}
	switch x.Attempts % 6 {
	case 3:
		return a.first(&a.order, avoided), now
	case 5:
		return a.first(&a.order, a.skipped()|avoided, 1<<a.homeOf(n)), now
	default:
		return a.homeOf(n), now
	}
}
