package jam

import (
	"time"

	"github.com/dipper-radio/dipper/hal"
)

// rungShape is a cumulative sum test. Samples in the band from low to high over the floor add
// one; samples below it take away, most of all those at the floor itself. Traffic, however busy,
// keeps coming back to the floor, and a jammer does not.
type rungShape struct {
	low, high height
	atFloor   float64 // taken for a sample at the floor
	under     float64 // taken for any other below the band
	limit     int32
	slowLimit int32 // for samples so far apart that one burst of traffic cannot span them
}

// The louder a jammer, the sooner it is certain.
const (
	blastRung = iota
	strongRung
	steadyRung

	// This one finds a noisy jammer so weak that it only makes the dips shallower. A level that
	// repeats adds nothing to it, because that is what frames look like.
	dipRung

	rungs
)

var rungShapes = [rungs]rungShape{
	blastRung:  {low: 38 * decibel, high: tallest, atFloor: 34, under: 17, limit: 34, slowLimit: 16},
	strongRung: {low: 20 * decibel, high: tallest, atFloor: 64, under: 4, limit: 256, slowLimit: 32},
	steadyRung: {low: 4 * decibel, high: tallest, atFloor: 80, under: 16, limit: 448, slowLimit: 64},
	dipRung:    {low: 9 * decibel / 2, high: 12 * decibel, atFloor: 10, under: 0.75, limit: 120, slowLimit: 120},
}

// Sums are kept in parts of a sample.
const parts = 4

// scores holds what a sample of each height adds to each rung.
var scores = func() (table [tallest + 1][rungs]int16) {
	for h := range tallest + 1 {
		for i, shape := range rungShapes {
			switch {
			case h < offFloor:
				table[h][i] = int16(-shape.atFloor * parts)
			case h < shape.low:
				table[h][i] = int16(-shape.under * parts)
			case h <= shape.high:
				table[h][i] = parts
			}
		}
	}
	return table
}()

const (
	offFloor   = 3 * decibel / 4
	sameLevel  = 5 * decibel / 2
	tallest    = 40 * decibel // that the rungs tell apart
	slowPeriod = 500 * time.Millisecond

	// A limit stays this far above the site's own bursts, up to a multiple of its usual value.
	headroom  = 1.6
	mostRaise = 3
	// The site's bursts are forgotten over about this many samples.
	burstMemory = 1 << 22
	// Until this many samples have shown the site's bursts, limits are up to twice as high.
	strangeSamples = 4096
	reviewSamples  = 128
)

// Below 1 GHz a lawful frame may last two seconds, and two may run together.
const (
	lawfulFrame = 2 * time.Second
	plateauTime = 100 * time.Millisecond

	restlessScale = 1 << 16
)

type rung struct {
	sum, limit int32
	peak       int32   // of the sum, in the present excursion
	usual      float32 // the highest peak that came to nothing

	tainted bool          // the excursion has been part of an alarm, or close to one
	reached bool          // the limit, and has not fallen far since
	since   time.Duration // when the climb to it began
}

// ladder tests whether the level is being held off the floor.
type ladder struct {
	rungs    [rungs]rung
	previous height
	restless int32 // share of recent samples that differed from the one before, times restlessScale
	reached  bool  // by any rung

	unreviewed int32 // samples
	seen       int32 // samples, up to strangeSamples
	slow       bool
	oneBit     bool

	patience time.Duration // that frames alone can fill the channel for
	steps    steps
}

func newLadder(env *Env) ladder {
	l := ladder{oneBit: env.Radio.OneBit}
	switch p := &env.Profile; p.Modem {
	case "":
	case hal.LoRa, hal.FSK:
		l.patience = 2*max(lawfulFrame, p.SendTime(hal.MaxFrame)) + plateauTime*5/4
		l.steps.frame = l.patience/2 + 2*plateauTime
	default:
		l.patience = max(250*time.Millisecond, 8*p.SendTime(hal.MaxFrame))
	}
	l.review()
	return l
}

// reset drops the evidence, after the floor has moved.
func (l *ladder) reset() {
	l.rungs = [rungs]rung{}
	l.review()
}

// climb takes a stretch, and reports whether there is anything to weigh.
func (l *ladder) climb(s *stretch) bool {
	if slow := s.period >= slowPeriod; slow != l.slow || l.unreviewed >= reviewSamples {
		l.slow = slow
		l.review()
	}
	l.unreviewed += s.samples
	if l.steps.frame > 0 {
		l.steps.add(s)
	}
	score := &scores[min(max(s.over, 0), tallest)]
	change := s.over - l.previous
	l.previous = s.over
	changed := one(max(change, -change) >= sameLevel)
	l.restless += (changed*restlessScale - l.restless*min(s.samples, 256)) >> 8
	dip := min(int32(score[dipRung])*s.samples, parts*changed)
	room := min(
		l.rungs[blastRung].add(int32(score[blastRung])*s.samples),
		l.rungs[strongRung].add(int32(score[strongRung])*s.samples),
		l.rungs[steadyRung].add(int32(score[steadyRung])*s.samples),
		l.rungs[dipRung].add(dip))
	return room <= 0 || l.reached
}

// add returns how far the rung is from its limit.
func (r *rung) add(score int32) int32 {
	r.sum = max(r.sum+score, 0)
	r.peak = max(r.peak, r.sum)
	return r.limit - r.sum
}

// weigh follows the rungs that are at their limit, and reports whether a jammer is on.
func (l *ladder) weigh(s *stretch, alarmed, calmSite bool) (on bool) {
	l.reached = false
	for i := range l.rungs {
		r := &l.rungs[i]
		if r.sum >= r.limit && !r.reached {
			// The climb counts as time on the air, at the pace of fast sampling.
			climb := time.Duration(r.limit/parts) * min(s.period, time.Millisecond)
			r.reached, r.since = true, s.end-climb-max(0, s.length-time.Duration(r.limit/parts)*s.period)
		}
		r.sum = min(r.sum, r.limit)
		r.reached = r.reached && r.sum > r.limit/2
		r.tainted = true
		l.reached = l.reached || r.reached
		// The dip rung learns nothing from loud samples, so it is on whenever the level is up.
		held := r.reached && (r.sum == r.limit || i == dipRung && s.over >= offFloor)
		on = on || held && (alarmed || l.outlastsFrames(r.since, s.end, calmSite))
	}
	return on
}

// outlastsFrames allows for a chain of frames from different senders, which shows as steps in
// the level, but not for ever: a jammer can step too. A level that keeps jumping, at a site whose
// own noise does not, is unlike any frame, and needs less patience.
func (l *ladder) outlastsFrames(since, now time.Duration, calmSite bool) bool {
	patience := l.patience
	if calmSite && l.restless > restlessScale*55/100 {
		patience -= patience / 4
	}
	return now-since >= patience && (now-l.steps.at >= l.steps.frame || now-since >= 4*patience)
}

// review learns from the excursions that have ended, and sets each limit.
func (l *ladder) review() {
	l.seen = min(l.seen+l.unreviewed, strangeSamples)
	for i := range l.rungs {
		r, shape := &l.rungs[i], &rungShapes[i]
		r.usual /= 1 + float32(l.unreviewed)/burstMemory
		if r.sum <= r.peak/4 {
			if !r.tainted {
				r.usual = max(r.usual, float32(r.peak))
			}
			r.peak, r.tainted = r.sum, false
		}
		limit := parts * shape.limit * (2*strangeSamples - l.seen) / strangeSamples
		switch {
		case l.oneBit && i < steadyRung:
			limit = parts * rungShapes[steadyRung].limit * mostRaise // one bit does not say how loud a burst is
		case l.slow:
			limit = parts * shape.slowLimit
		}
		r.limit = min(max(limit, int32(headroom*r.usual)), mostRaise*limit)
	}
	l.unreviewed = 0
}

// stirred says that the channel is worth a closer look.
func (l *ladder) stirred() bool { return max(l.rungs[steadyRung].sum, l.rungs[dipRung].sum) > 16*parts }

// doubtful says that a weak jammer is half way to an alarm.
func (l *ladder) doubtful() bool {
	steady, dip := &l.rungs[steadyRung], &l.rungs[dipRung]
	return steady.sum > steady.limit/2 || dip.sum > dip.limit/2
}
