package neighbor

import (
	"time"

	"github.com/dipper-radio/dipper/agent/frame"
)

// Hearing is how far a neighbour is listened to.
type Hearing uint8

// The degrees of hearing.
const (
	Heeded  Hearing = iota
	Muted           // of its broadcasts only enough are read to keep the link
	Ignored         // it is muted, its requests for routes are dropped, and ways through it are not offered unasked
)

// sanction is how a neighbour is held at arm's length. It outlasts the neighbour's restarts.
type sanction struct {
	Penalty float64 // attempts that are added to its cost
	Hearing Hearing

	beaconAt, updateAt time.Duration // when a muted one is next listened to
}

func (s *sanction) muted() bool { return s.Hearing >= Muted }

// Penalize adds so many attempts to a neighbour's cost, in place of any earlier penalty. Neither
// that nor any degree of hearing takes the link down.
func (t *Table) Penalize(now time.Duration, n *Neighbor, attempts float64, hearing Hearing) {
	if n.Penalty != attempts || n.Hearing != hearing {
		n.Penalty, n.Hearing = attempts, hearing
		t.muting = t.muting || n.muted()
		t.config.Listener.LinksChanged(now)
	}
}

// A muted neighbour is heard once in so many beacon periods. Updates may come in a burst, since a
// way through it must be found when there is no other.
const mutedBeacons, mutedUpdates, mutedBurst = 12, 30, 4

// Skips reports whether a frame is a muted neighbour's that is dropped on its header, unopened.
func (t *Table) Skips(now time.Duration, header frame.Header) bool {
	if !t.muting || header.Kind != frame.KindBeacon && header.Kind != frame.KindUpdate {
		return false
	}
	n := t.Find(header.From)
	if n == nil || !n.muted() {
		return false
	}
	if header.Kind == frame.KindBeacon {
		if now >= n.beaconAt {
			return false
		}
		n.seq++ // it was not missed
	} else if now >= n.updateAt-mutedBurst*mutedUpdates*t.config.Period {
		return false
	}
	n.Heard = now
	return true
}

// listened charges a muted neighbour for an authentic frame.
func (t *Table) listened(now time.Duration, n *Neighbor) {
	switch t.inbox.heard.Kind {
	case frame.KindBeacon:
		n.beaconAt = now + mutedBeacons*t.config.Period
	case frame.KindUpdate:
		n.updateAt = max(n.updateAt, now) + mutedUpdates*t.config.Period
	}
}
