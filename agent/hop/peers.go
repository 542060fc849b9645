package hop

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"time"

	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/neighbor"
)

// peer is what a neighbour's stamps say.
type peer struct {
	epoch   uint32
	bad     set // at the neighbour itself
	avoided set // those and its neighbours'
	reached bool
}

func (a *adaptive) peer(n *neighbor.Neighbor) *peer {
	for len(a.peers) <= n.Slot {
		a.peers = append(a.peers, peer{})
	}
	p := &a.peers[n.Slot]
	if p.epoch != n.Epoch {
		*p = peer{epoch: n.Epoch}
	}
	return p
}

func (a *adaptive) neighborsBad(now time.Duration) (bad set) {
	for _, n := range a.env.Neighbors.All() {
		if n.Up && now-n.Heard < 3*a.env.Beacon {
			bad |= a.peer(n).bad
		}
	}
	return bad
}

func (a *adaptive) forgetPeers() {
	for i := range a.peers {
		a.peers[i].bad, a.peers[i].avoided = 0, 0
	}
	a.avoided = a.banned
}

// homeOf is where a neighbour most likely listens. It avoids what this node has told it is bad.
func (a *adaptive) homeOf(n *neighbor.Neighbor) Channel {
	p := a.peer(n)
	return a.first(&a.order, a.skipped(), p.bad, p.avoided|a.own())
}

// schedule is a network's clock, which counts from its oldest node's start, and its salt, which
// keeps a restarted network from repeating its hops.
type schedule struct {
	offset time.Duration // from the node's own clock
	salt   uint32
}

// stray is another schedule, on which somebody waits for a beacon.
type stray struct {
	schedule
	owed uint8
}

const (
	maxStrays = 3
	clockSize = 10
	clockTick = 100 * time.Microsecond
)

func (a *adaptive) setSize() int { return (len(a.env.Channels) + 7) / 8 }

func (a *adaptive) Stamp(now time.Duration, kind frame.Kind, stamp []byte) []byte {
	for _, s := range [...]set{a.own(), a.avoided} {
		if stamp = append(stamp, byte(s)); a.setSize() == 2 {
			stamp = append(stamp, byte(s>>8))
		}
	}
	if kind == frame.KindBeacon {
		ticks := uint64((now + a.schedule.offset) / clockTick)
		stamp = binary.BigEndian.AppendUint32(stamp, a.schedule.salt)
		stamp = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint16(stamp, uint16(ticks>>32)), uint32(ticks))
	}
	return stamp
}

func (a *adaptive) readSet(r *frame.Reader) set {
	s := set(r.Byte())
	if a.setSize() == 2 {
		s |= set(r.Byte()) << 8
	}
	return s & a.all
}

func (a *adaptive) Heard(now, sent time.Duration, h *neighbor.Heard, standing neighbor.Standing) {
	r := frame.Reader{Rest: h.Stamp}
	bad, avoided := a.readSet(&r), a.readSet(&r)
	if !r.Short && standing == neighbor.Trusted && now > a.calmAt {
		p := a.peer(h.Sender)
		p.bad, p.avoided = bad, avoided
	}
	if len(r.Rest) != clockSize {
		return
	}
	// A clock that claims more than a century could never be outlived.
	const century = 100 * 365 * 24 * time.Hour
	theirs := schedule{salt: r.Uint32()}
	if ticks := time.Duration(r.Uint16())<<32 | time.Duration(r.Uint32()); ticks < century/clockTick {
		theirs.offset = ticks*clockTick - sent
		a.compare(now, theirs, standing == neighbor.Trusted)
	}
}

// compare follows the later clock. Hosts only ever delay a frame, so clocks cannot drive each
// other on. A beacon that could be a recording moves nothing, but is answered where it came from.
func (a *adaptive) compare(now time.Duration, theirs schedule, trusted bool) {
	ours := a.schedule
	ahead := theirs.offset - ours.offset
	alike := max(ahead, -ahead) < a.length
	if trusted {
		a.schedule.offset = max(ours.offset, theirs.offset)
		if alike && theirs.salt > ours.salt || !alike && ahead > 0 {
			a.schedule.salt = theirs.salt
		}
	}
	if a.together(now, a.schedule, ours) {
		a.startedAt, a.endsAt = a.startedAt-a.schedule.offset+ours.offset, a.endsAt-a.schedule.offset+ours.offset
	} else {
		// The neighbours that this node leaves behind should follow.
		a.endsAt = now
		a.owe(now, ours, 2)
	}
	if trusted && a.schedule.salt != ours.salt || trusted && !a.together(now, a.schedule, theirs) {
		a.env.Node.BeaconWanted(now)
	}
	if !a.together(now, a.schedule, theirs) {
		a.owe(now, theirs, 1)
	}
}

// together reports whether nodes on two schedules find each other.
func (a *adaptive) together(now time.Duration, x, y schedule) bool {
	young := now+max(x.offset, y.offset) < gathering*a.length*3/4
	return young || x.salt == y.salt && max(x.offset-y.offset, y.offset-x.offset) < a.length/4
}

func (a *adaptive) owe(now time.Duration, s schedule, beacons uint8) {
	i := slices.IndexFunc(a.strays[:], func(known stray) bool { return known.owed > 0 && a.together(now, known.schedule, s) })
	if i < 0 {
		copy(a.strays[1:], a.strays[:])
		a.strays[0], i = stray{}, 0
	}
	a.strays[i] = stray{s, max(beacons, a.strays[i].owed)}
	if beacons > 1 {
		a.env.Node.BeaconWanted(now)
	}
}

// broadcast is the progress of a frame that must reach nodes on several channels.
type broadcast struct {
	copies  int
	used    set
	strays  [maxStrays]bool // reached
	beacons int             // sent since the start
}

// nextCopy returns the channel of someone whom the broadcast has yet to reach.
func (a *adaptive) nextCopy(now time.Duration, kind frame.Kind) Channel {
	c, _ := a.unreached(now, kind)
	return c
}

func (a *adaptive) unreached(now time.Duration, kind frame.Kind) (Channel, bool) {
	const maxCopies = 2 // for neighbours
	b := &a.broadcast
	if b.copies == 0 {
		return a.home, true
	}
	lonely := true
	for _, n := range a.env.Neighbors.All() {
		if lonely = lonely && !n.Up; n.Up && !a.peer(n).reached && b.copies < maxCopies {
			return a.homeOf(n), true
		}
	}
	if kind != frame.KindBeacon {
		return a.home, false
	}
	for i, s := range a.strays {
		if s.owed > 0 && !b.strays[i] {
			return a.homeOn(now, s.schedule), true
		}
	}
	// A node with no neighbours calls on every quiet channel, unless it has only just heard some.
	if rest := a.all &^ b.used &^ a.loud(); lonely && rest != 0 && (b.beacons > 1 || len(a.env.Neighbors.All()) == 0) {
		return Channel(bits.TrailingZeros16(uint16(rest))), true
	}
	return a.home, false
}

func (a *adaptive) homeOn(now time.Duration, s schedule) Channel {
	order := a.orderAt(now, s)
	return a.first(&order, a.loud())
}

func (a *adaptive) Broadcast(now time.Duration, c Channel, kind frame.Kind) bool {
	b := &a.broadcast
	b.copies, b.used = b.copies+1, b.used.with(c, true)
	for _, n := range a.env.Neighbors.All() {
		if n.Up && a.homeOf(n) == c {
			a.peer(n).reached = true
		}
	}
	for i := range a.strays {
		if s := &a.strays[i]; kind == frame.KindBeacon && s.owed > 0 && !b.strays[i] && a.homeOn(now, s.schedule) == c {
			s.owed, b.strays[i] = s.owed-1, true
		}
	}
	if _, again := a.unreached(now, kind); again && b.copies < len(a.env.Channels)+maxStrays {
		return true
	}
	for i := range a.peers {
		a.peers[i].reached = false
	}
	if *b = (broadcast{beacons: b.beacons}); kind == frame.KindBeacon {
		b.beacons++
	}
	return false
}
