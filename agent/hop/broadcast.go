package hop

import (
	"math/bits"
	"time"

	"github.com/dipper-radio/dipper/agent/frame"
)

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
	for _, n := range a.env.Neighbors.All() {
		if n.Up && !a.peer(n).reached && (b.copies < maxCopies || kind == frame.KindBeacon && a.lags(n)) {
			return a.lastHomeOf(now, n), true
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
	// A node that hears nobody calls on every quiet channel, once others that start with it have had their turn.
	lonely := b.beacons > 0 && (a.heardAt == 0 || now-a.heardAt > 2*a.env.Beacon)
	if rest := a.all &^ b.used &^ a.loud(); lonely && rest != 0 {
		return Channel(bits.TrailingZeros16(uint16(rest))), true
	}
	return a.home, false
}

func (a *adaptive) Broadcast(now time.Duration, c Channel, kind frame.Kind) bool {
	b := &a.broadcast
	b.copies, b.used = b.copies+1, b.used.with(c, true)
	for _, n := range a.env.Neighbors.All() {
		if n.Up && a.lastHomeOf(now, n) == c {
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
