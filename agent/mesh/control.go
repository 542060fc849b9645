package mesh

import (
	"time"

	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/mac"
	"github.com/dipper-radio/dipper/hal"
)

// typicalFrame is the size, in bytes, by which timers and budgets are scaled to the radio.
const typicalFrame = 100

// BeaconPeriod is the default time between beacons, for a transmitter that may use a share of
// its time. They take about 0.15% of it, or up to 1% to come once a minute on a slow radio.
func BeaconPeriod(p *hal.Profile, share float64) time.Duration {
	airtime := p.Airtime(typicalFrame)
	return max(10*time.Second, min(700*airtime, time.Minute), 100*airtime, time.Duration(10*float64(airtime)/share))
}

// control schedules beacons and updates: rare when nothing changes, prompt when something does.
type control struct {
	beaconAt, updateAt time.Duration

	periodicAt time.Duration
	repeats    int           // early beacons still to come, in case the news was lost
	gap        time.Duration // before the next of them

	beacons, updates budget

	composed frame.Kind // what body holds, which a busy channel must not waste
	body     []byte
	beacon   frame.Beacon
	field    []byte
}

func (c *control) due() time.Duration {
	if c.composed != 0 {
		return 0
	}
	return min(c.beaconAt, c.updateAt)
}

// budget bounds what prompts can cost, whoever causes them: a burst, and from then on as much
// airtime again as the periodic beacons take.
type budget struct {
	repaidAt time.Duration
}

const burst = 24 // typical frames

func (n *Node) earliestWithin(b budget) time.Duration { return b.repaidAt - burst*n.config.Beacon }

func (n *Node) charge(now time.Duration, b *budget) {
	p := &n.config.Profile
	frames := float64(p.Airtime(n.job.Kind.Overhead()+len(n.job.Body))) / float64(p.Airtime(typicalFrame))
	b.repaidAt = max(b.repaidAt, now) + time.Duration(frames*float64(n.config.Beacon))
}

func (n *Node) startControl() {
	const startRepeats, startSpread = 4, 16
	c := &n.control
	c.beaconAt, c.updateAt, c.periodicAt = n.within(startSpread*n.pace), hal.Never, n.config.Beacon
	c.repeats, c.gap = startRepeats, 2*startSpread*n.pace
	n.mac.Want(c.beaconAt)
}

func (n *Node) within(span time.Duration) time.Duration {
	return time.Duration(n.rand.Int64N(int64(span) + 1))
}

// crowd is how long the air takes if every neighbour sends one frame. They often have the same cause to.
func (n *Node) crowd() time.Duration { return n.pace * time.Duration(2+len(n.neighbors.All())) }

// announce hastens the next beacon, and has it repeated.
func (n *Node) announce(now time.Duration, repeats int) {
	if c := &n.control; repeats > c.repeats {
		c.repeats, c.gap = repeats, 4*n.crowd()
	}
	n.hasten(now, &n.control.beaconAt, n.crowd(), n.control.beacons)
}

func (n parts) BeaconWanted(now time.Duration) {
	if c := &n.control; c.repeats == 0 && n.neighbors.Count() == 0 {
		c.repeats, c.gap = 1, 16*n.crowd() // it has nothing better to do than try again
	}
	// After many early beacons each waits longer, and so serves more neighbours. When a whole
	// network starts at once, they would otherwise drown each other.
	const free = 3 // typical frames
	debt := max(0, float64(n.control.beacons.repaidAt-now)/float64(n.config.Beacon)-free)
	n.hasten(now, &n.control.beaconAt, time.Duration(2*float64(n.crowd())*(1+debt)), n.control.beacons)
}

func (n parts) Update(now time.Duration) {
	// After a start all is news, and a fast radio would fill the air with it piece by piece.
	const settling, settlingSpread = 3 * time.Second, 200 * time.Millisecond
	spread := n.crowd() / 2
	if now < settling {
		spread = max(spread, min(n.config.Beacon/8, settlingSpread))
	}
	n.hasten(now, &n.control.updateAt, spread, n.control.updates)
}

func (n *Node) hasten(now time.Duration, at *time.Duration, spread time.Duration, b budget) {
	if from := max(now, n.earliestWithin(b)); *at > from+spread {
		*at = from + n.within(spread)
		n.mac.Want(*at)
	}
}

// nextControl makes a beacon or an update the job, if one is due.
func (n *Node) nextControl(now time.Duration) bool {
	c := &n.control
	switch {
	case c.composed != 0:
	case now >= c.beaconAt:
		n.composeBeacon(now)
	case now >= c.updateAt:
		c.updateAt = hal.Never
		if c.body = n.router.Advertise(now, c.body[:0], n.mac.Room(frame.KindUpdate), false); len(c.body) > 0 {
			c.composed = frame.KindUpdate
		}
	}
	if c.composed == 0 {
		return false
	}
	n.job = mac.Job{Kind: c.composed, To: frame.Everyone, Body: c.body, Control: true}
	return true
}

func (n *Node) composeBeacon(now time.Duration) {
	c := &n.control
	room := n.mac.Room(frame.KindBeacon)
	reserved := room / 4 // for the router, however many neighbours there are
	n.neighbors.Self.Charge = n.guard.battery.Charge()
	room = n.neighbors.Compose(&c.beacon, room-reserved) + reserved

	c.updateAt, c.beaconAt = hal.Never, hal.Never
	c.field = n.router.Advertise(now, c.field[:0], room, true)
	n.guard.field = n.guard.Advertise(now, n.guard.field[:0], room-len(c.field))
	c.beacon.Routing, c.beacon.Defence = c.field, n.guard.field
	c.composed, c.body = frame.KindBeacon, c.beacon.Append(c.body[:0])
}

func (n *Node) controlFinished(now time.Duration) {
	c := &n.control
	if c.composed = 0; n.job.Kind == frame.KindUpdate {
		n.charge(now, &c.updates)
		return
	}
	if now < c.periodicAt {
		n.charge(now, &c.beacons)
	}
	c.periodicAt = now + n.config.Beacon*7/8 + n.within(n.config.Beacon/4)
	c.beaconAt = min(c.beaconAt, c.periodicAt)
	if c.repeats > 0 {
		c.beaconAt = min(c.beaconAt, max(now+c.gap/2+n.within(c.gap/2), n.earliestWithin(c.beacons)))
		c.repeats, c.gap = c.repeats-1, 2*c.gap
	}
}
