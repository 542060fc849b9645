package hop

import (
	"time"

	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/neighbor"
)

// peer is what a neighbour's stamps say.
type peer struct {
	epoch    uint32
	bad      set      // at the neighbour itself
	avoided  set      // those and its neighbours'
	schedule schedule // by its last beacon
	reached  bool     // by the broadcast under way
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

func (a *adaptive) setSize() int { return (len(a.env.Channels) + 7) / 8 }

func (a *adaptive) Stamp(now time.Duration, kind frame.Kind, stamp []byte) []byte {
	for _, s := range [...]set{a.own(), a.avoided} {
		if stamp = append(stamp, byte(s)); a.setSize() == 2 {
			stamp = append(stamp, byte(s>>8))
		}
	}
	if kind == frame.KindBeacon {
		stamp = a.schedule.append(stamp, now)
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
	a.heardAt = now
	r := frame.Reader{Rest: h.Stamp}
	bad, avoided := a.readSet(&r), a.readSet(&r)
	if !r.Short && standing == neighbor.Trusted && now > a.calmAt {
		p := a.peer(h.Sender)
		p.bad, p.avoided = bad, avoided
	}
	if theirs, ok := readSchedule(&r, sent); ok && standing == neighbor.Trusted {
		a.peer(h.Sender).schedule = theirs
		a.follow(now, theirs)
	} else if ok {
		a.owe(now, theirs)
	}
}
