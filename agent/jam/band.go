package jam

import "time"

const (
	// A jammer has come to a channel, or left it, after twice this long on or off.
	settling = 250 * time.Millisecond

	// Two channels were seen at the same time if this close together.
	together = time.Second

	// A sweep is forgotten when no move has been seen for this long.
	sweepMemory = 2 * time.Minute
)

// Band is what the detectors of one node's channels know together. One channel alone cannot tell
// a sweep from a pulse; a sweep leaves one channel while it stays on another.
// The zero value is ready.
type Band struct {
	now     time.Duration // listened for, on all channels
	left    *presence     // the channel last left, until a move is counted for it
	leftAt  time.Duration
	moves   int
	movedAt time.Duration
}

// presence is whether a jammer is on one channel at the moment.
type presence struct {
	lean  time.Duration // from -settling to settling
	on    bool
	since time.Duration
}

func (b *Band) advance(by time.Duration) {
	if b != nil {
		b.now += by
	}
}

// follow takes a stretch of a channel whose alarm is raised.
func (b *Band) follow(p *presence, length time.Duration, on bool) {
	if b == nil {
		return
	}
	if !on {
		if p.lean = max(p.lean-length, -settling); p.on && p.lean == -settling {
			p.on, b.left, b.leftAt = false, p, b.now
		}
		return
	}
	switch p.lean = min(p.lean+length, settling); {
	case p.lean < settling:
	case !p.on:
		p.on, p.since = true, b.now
	case b.left != nil && !b.left.on && p.since < b.leftAt && b.now-b.leftAt <= together:
		if b.now-b.movedAt > sweepMemory {
			b.moves = 0
		}
		b.moves, b.movedAt, b.left = b.moves+1, b.now, nil
	}
}

func (b *Band) sweeping() bool { return b != nil && b.moves >= 2 && b.now-b.movedAt <= sweepMemory }
