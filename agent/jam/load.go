package jam

import "time"

// The load is brought up to date once a tick.
const loadTick = 32 * time.Millisecond

// load measures how much of the time the channel is in use.
type load struct {
	busy        float64 // share of the last ten seconds or so
	unexplained float64 // share of the last half second with energy that was no frame
	deferred    float64 // share of this node's recent attempts
	congested   bool

	tick struct{ all, busy, unexplained time.Duration }
}

func (l *load) add(s *stretch, busy, unexplained bool) {
	l.tick.all += s.length
	if busy {
		l.tick.busy += s.length
	}
	if unexplained {
		l.tick.unexplained += s.length
	}
	if l.tick.all >= loadTick {
		l.update(s.period)
	}
}

// fresh reports whether the last stretch ended a tick.
func (l *load) fresh() bool { return l.tick.all == 0 }

func (l *load) update(period time.Duration) {
	all := float64(l.tick.all)
	slow := all / float64(max(10*time.Second, 64*period))
	l.busy = blend(l.busy, float64(l.tick.busy)/all, slow)
	l.deferred = blend(l.deferred, 0, slow/4)
	l.unexplained = blend(l.unexplained, float64(l.tick.unexplained)/all, all/float64(time.Second/2))
	l.tick.all, l.tick.busy, l.tick.unexplained = 0, 0, 0
	if l.congested {
		l.congested = l.busy > 0.2 || l.deferred > 0.25
	} else {
		l.congested = l.busy > 0.4 || l.deferred > 0.5
	}
}

func (l *load) observe(fate Fate) {
	switch fate {
	case Deferred:
		l.deferred = blend(l.deferred, 1, 1.0/32)
	case Answered, Unanswered:
		l.deferred = blend(l.deferred, 0, 1.0/32)
	default:
	}
}

// blend moves a running share towards a new one, by so many of its time constants.
func blend(share, towards, elapsed float64) float64 {
	if share += (towards - share) * upToOne(elapsed); share < 1e-9 {
		return 0 // and never a denormal number, which is slow
	}
	return share
}

// upToOne is min(x, 1) without its costly care for NaN.
func upToOne(x float64) float64 {
	if x > 1 {
		return 1
	}
	return x
}
