package jam

import (
	"math"
	"time"

	"github.com/dipper-radio/dipper/hal"
)

// Evidence is the natural logarithm of how much likelier a jammer makes what happened.
const (
	enoughEvidence = 9.5
	mostEvidence   = 14

	jammedShare = 0.3  // of frames that a reactive jammer is expected to drown
	leastChance = 0.01 // that a frame is drowned by accident

	perHeard    = -0.06
	perAnswered = -0.15

	// Nodes that boot together all talk at once, before any knows how busy the channel is.
	bootTime = 20 * time.Second

	// Evidence fades with time, and faster once reported, since traffic then goes elsewhere.
	doubtFades = time.Minute
	alarmFades = 10 * time.Second
)

const (
	// A frame is drowned by something this much louder. Colliding frames are closer in level,
	// or the louder one would have been heard.
	drowning = 15 * decibel / 2

	// A host may hand over readings this long after the fate of the frame that they overlap.
	readingsLag = 110 * time.Millisecond
)

// spoilage finds a reactive jammer, which is silent but for the moments when a frame is on the
// air: frames are lost under something far louder, on a channel that is otherwise idle.
type spoilage struct {
	sensitivity hal.DBm
	span        time.Duration // of a slice; zero for a radio that cannot tell

	evidence float64
	raised   bool
	height   height  // of the jammer
	share    float64 // of frames and attempts that are lost

	// A loss is judged by the levels of its own slice of time and both neighbours.
	earlier, middle, present slice
	began                    time.Duration // the present one
	previous                 height
}

type slice struct {
	peak          height
	loudestHeard  height
	weakestLost   height
	damaged, lost int32 // arrivals, and this node's attempts
}

func newSpoilage(env *Env) spoilage {
	if env.Profile.Modem == "" || env.Radio.OneBit || env.Radio.LevelEvery > readingsLag {
		return spoilage{}
	}
	const usualFrame = 48
	return spoilage{sensitivity: env.Profile.Sensitivity(), span: readingsLag + env.Profile.SendTime(usualFrame)}
}

// add takes any stretch. A spike that lasts one fast sample is too short to be a jammer's burst.
func (p *spoilage) add(s *stretch) {
	held := s.over
	if s.length < 3*time.Millisecond {
		held = min(held, p.previous)
	}
	p.previous, p.present.peak = s.over, max(p.present.peak, held)
}

func (p *spoilage) observe(f Frame, floor hal.DBm) {
	if p.span == 0 || f.Fate == Deferred || !f.Margin.Known() {
		return
	}
	over := height(readable(p.sensitivity.Plus(f.Margin)).Over(floor) * hal.DB(decibel))
	now := &p.present
	lost := f.Fate == Damaged || f.Fate == Unanswered
	switch {
	case lost && now.damaged+now.lost == 0:
		now.weakestLost = over
	case lost:
		now.weakestLost = min(now.weakestLost, over)
	}
	if f.Fate != Unanswered {
		now.loudestHeard = max(now.loudestHeard, over)
	}
	switch f.Fate {
	case Damaged:
		now.damaged++
	case Unanswered:
		now.lost++
	case Answered:
		p.weigh(perAnswered)
	default:
		p.weigh(perHeard)
	}
	p.share = blend(p.share, float64(one(lost)), 1.0/16)
}

// advance ends the present slice if it is due, and judges the losses of the one before.
func (p *spoilage) advance(now time.Duration, l *load) {
	if p.span == 0 || now-p.began < p.span {
		return
	}
	fades := doubtFades
	if p.raised {
		fades = alarmFades
	}
	p.weigh(-float64(now-p.began) / float64(fades))
	for range min((now-p.began)/p.span, 3) {
		p.judge(l)
		p.earlier, p.middle, p.present = p.middle, p.present, slice{}
	}
	p.began = now
}

func (p *spoilage) judge(l *load) {
	m := &p.middle
	if m.damaged+m.lost == 0 {
		return
	}
	peak := max(p.earlier.peak, m.peak, p.present.peak)
	heard := max(p.earlier.loudestHeard, m.loudestHeard, p.present.loudestHeard)
	if peak < max(m.weakestLost, heard)+drowning || peak <= overNoise {
		return
	}
	booting := max(0, 1-float64(p.began)/float64(bootTime))
	chance := leastChance + l.busy/2 + 2*max(l.energyShare, l.unexplained) + jammedShare*booting
	p.weigh(math.Log(jammedShare/min(chance, 1)) * float64(min(max(m.damaged, 1), 2)))
	p.height = peak
}

func (p *spoilage) weigh(evidence float64) {
	if evidence < 0 && p.evidence == 0 {
		return
	}
	p.evidence = min(max(p.evidence+evidence, 0), mostEvidence)
	p.raised = p.evidence >= enoughEvidence || p.raised && p.evidence > 0
}

// forget drops the evidence, when another jammer accounts for the losses.
func (p *spoilage) forget() { p.weigh(-mostEvidence) }
