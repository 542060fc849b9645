package hop

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/neighbor"
)

// schedule is a network's clock, which counts from when its first nodes met, and its salt, which
// keeps a restarted network from repeating its hops.
type schedule struct {
	offset time.Duration // from the node's own clock
	salt   uint32
}

const clockTick = 100 * time.Microsecond

func (s schedule) append(stamp []byte, now time.Duration) []byte {
	ticks := uint64((now + s.offset) / clockTick)
	stamp = binary.BigEndian.AppendUint32(stamp, s.salt)
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint16(stamp, uint16(ticks>>32)), uint32(ticks))
}

func readSchedule(r *frame.Reader, sent time.Duration) (schedule, bool) {
	const century = 100 * 365 * 24 * time.Hour // beyond it a clock would overflow
	salt, ticks := r.Uint32(), time.Duration(r.Uint16())<<32|time.Duration(r.Uint32())
	return schedule{ticks*clockTick - sent, salt}, !r.Short && ticks < century/clockTick
}

func (a *adaptive) same(x, y schedule) bool {
	return x.salt == y.salt && max(x.offset-y.offset, y.offset-x.offset) < a.length/4
}

// follow takes the later of two clocks. Hosts only ever delay a frame, so clocks cannot drive each other on.
func (a *adaptive) follow(now time.Duration, theirs schedule) {
	ours := a.schedule
	ahead := theirs.offset - ours.offset
	a.met, a.schedule.offset = true, max(ours.offset, theirs.offset)
	if alike := max(ahead, -ahead) < a.length; alike && theirs.salt > ours.salt || !alike && ahead > 0 {
		a.schedule.salt = theirs.salt
	}
	if a.same(a.schedule, ours) {
		a.startedAt, a.endsAt = a.startedAt-max(ahead, 0), a.endsAt-max(ahead, 0)
	} else {
		a.endsAt = now
	}
	if !a.same(ours, theirs) {
		a.nudgeGap = 16 * a.length
		a.nudgeAt = now + a.nudgeGap
		a.env.Node.BeaconWanted(now)
	}
	// Neighbours that kept time with this node will do so again.
	for i := range a.peers {
		if p := &a.peers[i]; a.same(p.schedule, a.schedule) {
			p.schedule = a.schedule
		}
	}
}

// lags reports whether a neighbour was last heard on another schedule.
func (a *adaptive) lags(n *neighbor.Neighbor) bool { return !a.same(a.peer(n).schedule, a.schedule) }

// nudge sends beacons, ever more slowly, until every good neighbour has followed.
func (a *adaptive) nudge(now time.Duration) {
	if now < a.nudgeAt || a.nudgeGap == 0 || a.nudgeGap > a.env.Beacon {
		return
	}
	a.nudgeGap += a.nudgeGap / 2
	a.nudgeAt = now + a.nudgeGap
	if slices.ContainsFunc(a.env.Neighbors.All(), func(n *neighbor.Neighbor) bool { return n.Cost() < 4 && a.lags(n) }) {
		a.env.Node.BeaconWanted(now)
	}
}

// lastHomeOf is where a neighbour listens if it still keeps the schedule of its last beacon.
func (a *adaptive) lastHomeOf(now time.Duration, n *neighbor.Neighbor) Channel {
	if a.lags(n) {
		return a.homeOn(now, a.peer(n).schedule)
	}
	return a.homeOf(n)
}

func (a *adaptive) homeOn(now time.Duration, s schedule) Channel {
	order := a.orderAt(now, s)
	return a.first(&order, a.loud())
}

// stray is the schedule of a node that is not trusted yet, and waits for beacons there.
type stray struct {
	schedule
	owed uint8
}

const maxStrays = 3

// owe has a beacon that could be a recording answered where it came from. It moves no clock.
func (a *adaptive) owe(now time.Duration, theirs schedule) {
	const beacons = 2 // one may be lost
	young := func(s schedule) bool { return now+s.offset < gathering*a.length*3/4 }
	alike := func(x, y schedule) bool { return a.same(x, y) || young(x) && young(y) }
	if alike(theirs, a.schedule) {
		return
	}
	i := slices.IndexFunc(a.strays[:], func(known stray) bool { return known.owed > 0 && alike(known.schedule, theirs) })
	if i < 0 {
		copy(a.strays[1:], a.strays[:])
		i = 0
	}
	a.strays[i] = stray{theirs, beacons}
}
