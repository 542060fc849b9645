package jam

import (
	"math"
	"time"

	"github.com/dipper-radio/dipper/hal"
)

// rungShape is a cumulative sum test. Samples in the band from low to high over the floor add
// one; samples below it take away, most of all those at the floor itself. Traffic, however busy,
// keeps coming back to the floor, and a jammer does not.
type rungShape struct {
	low, high    hal.DB
	atFloor      float64 // taken for a sample at the floor
	under        float64 // taken for any other below the band
	limit        float64
	slowLimit    float64 // for samples so far apart that one burst of traffic cannot span them
	changingOnly bool    // a repeated level adds nothing
	needsLevel   bool
}

// The louder a jammer, the sooner it is certain. The last rung finds a noisy one so weak that it
// only makes the dips shallower.
var rungShapes = [...]rungShape{
	{low: 38, high: 200, atFloor: 34, under: 17, limit: 34, slowLimit: 20, needsLevel: true},
	{low: 20, high: 200, atFloor: 64, under: 4, limit: 256, slowLimit: 48, needsLevel: true},
	{low: 4, high: 200, atFloor: 80, under: 16, limit: 448, slowLimit: 96},
	{low: 4.5, high: 12, atFloor: 10, under: 0.75, limit: 80, slowLimit: 80, changingOnly: true},
}

const (
	floorBand  hal.DB = 0.75 // a sample this close is at the floor
	sameLevel  hal.DB = 2.5
	slowPeriod        = 500 * time.Millisecond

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
)

type rung struct {
	sum     float64
	limit   float64
	peak    float64 // since the sum left zero
	usual   float64 // the highest peak that came to nothing
	reached bool    // the limit, and has not fallen to half of it since
	lasted  time.Duration
}

// ladder tests whether the level is being held off the floor.
type ladder struct {
	rungs    [len(rungShapes)]rung
	patience time.Duration // that frames alone can fill the channel for
	oneBit   bool
	previous hal.DB
	seen     float64 // samples
	reviewed float64 // seen, when the limits were last set
	slow     bool
	steps    steps

	stirred  bool // worth a closer look
	doubtful bool // half way to an alarm
}

func newLadder(env *Env) ladder {
	l := ladder{oneBit: env.Radio.OneBit}
	switch p := &env.Profile; p.Modem {
	case "":
	case hal.LoRa, hal.FSK:
		l.patience = 2*max(lawfulFrame, p.SendTime(hal.MaxFrame)) + plateauTime
		l.steps.frame = l.patience/2 + 2*plateauTime
	default:
		l.patience = max(250*time.Millisecond, 8*p.SendTime(hal.MaxFrame))
	}
	l.review()
	return l
}

// reset drops the evidence, after the floor has moved.
func (l *ladder) reset() {
	l.rungs = [len(rungShapes)]rung{}
	l.review()
}

// wait lets time pass with no sample.
func (l *ladder) wait(length time.Duration) {
	for i := range l.rungs {
		l.rungs[i].lasted += length
	}
	l.steps.since += length
}

// climb takes a stretch, and reports whether a jammer is on.
func (l *ladder) climb(s *stretch, alarmed bool) (on bool) {
	changed := math.Abs(float64(s.over-l.previous)) > float64(sameLevel)
	l.previous = s.over
	l.seen += s.samples
	if slow := s.period >= slowPeriod; slow != l.slow || l.seen-l.reviewed >= reviewSamples {
		l.slow = slow
		l.review()
	}
	if l.steps.frame > 0 {
		l.steps.add(s)
	}
	l.stirred, l.doubtful = false, false
	for i := range l.rungs {
		r, shape := &l.rungs[i], &rungShapes[i]
		if r.sum == 0 && s.over <= shape.low {
			continue
		}
		r.add(shape.score(s, changed), s, alarmed)
		l.stirred = l.stirred || r.sum > 16
		l.doubtful = l.doubtful || r.sum > r.limit/2
		on = on || r.reached && s.over > floorBand && (alarmed || l.outlastsFrames(r.lasted))
	}
	return on
}

// review sets each limit from what the site has shown so far.
func (l *ladder) review() {
	caution := max(1, 2-l.seen/strangeSamples)
	for i := range l.rungs {
		r, shape := &l.rungs[i], &rungShapes[i]
		r.usual /= 1 + (l.seen-l.reviewed)/burstMemory
		limit := shape.limit * caution
		switch {
		case l.oneBit && shape.needsLevel:
			limit = math.Inf(1) // one bit does not say how loud a burst is
		case l.slow:
			limit = shape.slowLimit
		}
		r.limit = min(max(limit, headroom*r.usual), mostRaise*limit)
	}
	l.reviewed = l.seen
}

// outlastsFrames allows for a chain of frames from different senders, which shows as steps in
// the level, but not for ever: a jammer can step too.
func (l *ladder) outlastsFrames(lasted time.Duration) bool {
	return lasted >= l.patience && (l.steps.since >= l.steps.frame || lasted >= 4*l.patience)
}

func (shape *rungShape) score(s *stretch, changed bool) float64 {
	switch {
	case s.over <= floorBand:
		return -shape.atFloor * s.samples
	case s.over <= shape.low:
		return -shape.under * s.samples
	case !shape.changingOnly:
		return s.samples
	case changed && s.over <= shape.high:
		return 1
	default:
		return 0
	}
}

func (r *rung) add(score float64, s *stretch, alarmed bool) {
	limit := r.limit
	r.sum += score
	r.lasted += s.length
	switch {
	case r.sum >= limit:
		if !r.reached {
			// The climb counts as time on the air, at the pace of fast sampling.
			r.reached = true
			r.lasted = time.Duration(r.sum-limit)*s.period + time.Duration(limit)*min(s.period, time.Millisecond)
		}
		r.sum, r.peak = limit, math.Inf(1)
	case r.sum <= 0:
		if !alarmed && r.peak < limit && r.peak > r.usual {
			r.usual = r.peak
		}
		r.sum, r.peak, r.reached = 0, 0, false
	default:
		r.reached = r.reached && r.sum > limit/2
		if r.sum > r.peak {
			r.peak = r.sum
		}
	}
}

// steps notes when the level last moved from one plateau to another, as it does when a frame
// with a constant envelope starts or ends.
type steps struct {
	frame     time.Duration // the longest that one frame holds a plateau; zero turns this off
	since     time.Duration
	plateau   hal.DB
	candidate hal.DB
	held      time.Duration
}

func (p *steps) add(s *stretch) {
	p.since += s.length
	if math.Abs(float64(s.over-p.candidate)) > 1 {
		// A stray spike costs time, but does not end the plateau.
		if p.held -= 20 * s.length; p.held > 0 {
			return
		}
		p.candidate, p.held = s.over, 0
	}
	p.held += s.length
	if p.held < plateauTime {
		return
	}
	if math.Abs(float64(p.candidate-p.plateau)) > 1 && s.period < plateauTime {
		p.plateau, p.since = p.candidate, p.held-plateauTime
	}
	p.held = plateauTime
}
