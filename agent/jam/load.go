package jam

import "time"

// The load is brought up to date once a tick.
const loadTick = 32 * time.Millisecond

// load measures how much of the time the channel is in use.
type load struct {
	busy        float64 // share of the last ten seconds or so
	energyShare float64 // the part of that which was no frame
	unexplained float64 // the same over the last half second
	deferred    float64 // share of this node's recent attempts
	congested   bool

	// Totals since the start, and their values at the last tick.
	frames, energy         time.Duration
	tickFrames, tickEnergy time.Duration
	tick                   time.Duration
}

func (l *load) addFrame(s *stretch) {
	l.frames += s.length
}

func (l *load) add(s *stretch, loud int32) {
	l.energy += s.length & -time.Duration(loud)
}

func (l *load) due(s *stretch) bool { return s.end-l.tick >= loadTick }

func (l *load) update(s *stretch) {
	all := float64(s.end - l.tick)
	frames, energy := float64(l.frames-l.tickFrames)/all, float64(l.energy-l.tickEnergy)/all
	l.tick, l.tickFrames, l.tickEnergy = s.end, l.frames, l.energy

	slow := all / float64(max(10*time.Second, 64*s.period))
	l.busy = blend(l.busy, frames+energy, slow)
	l.energyShare = blend(l.energyShare, energy, slow)
	l.deferred = blend(l.deferred, 0, slow/4)
	l.unexplained = blend(l.unexplained, energy, all/float64(time.Second/2))
	if l.congested {
		l.congested = l.busy > 0.2 || l.deferred > 0.25
	} else {
		l.congested = l.busy > 0.4 || l.deferred > 0.5
	}
}

// forget drops a load that was a jammer's.
func (l *load) forget() { l.busy, l.energyShare, l.deferred, l.congested = 0, 0, 0, false }

func (l *load) observe(fate Fate) {
	if fate >= Answered {
		l.deferred = blend(l.deferred, float64(one(fate == Deferred)), 1.0/32)
	}
}

// blend moves a running share towards a new one, by so many of its time constants.
func blend(share, towards, elapsed float64) float64 {
	if share += (towards - share) * min(1, elapsed); share < 1e-9 {
		return 0 // and never a denormal number, which is slow
	}
	return share
}
