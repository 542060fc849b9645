package neighbor

import (
	"math"
	"time"

	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/hal"
)

// A link's quality is first predicted from its margin over the receiver's noise, which reacts to
// a jammer at once and costs no probes. Missed beacons and unanswered frames then correct the
// prediction, but only by as much as they contradict it: collisions alone should move no route.

// Air is what this node's receiver has to contend with.
type Air struct {
	Noise  hal.DBm
	Jammed bool

	// The jammer hits this share of frames. Its level is given if it is not part of the noise.
	Hits     float64
	HitLevel hal.DBm
}

// hearing is the part of the estimate that every frame changes.
type hearing struct {
	levels  hal.DB  // how many frames its level rests on
	silence float64 // surprise at hearing nothing, in nats
}

type estimate struct {
	period  time.Duration // of its beacons
	seq     uint8
	overdue uint8 // beacons already counted as missed since then
	streak  int   // beacons that have come, less a steady run for each that was missed

	beacons, answers record
	failures         float64 // surprise at the present run of unanswered frames

	reported float64 // what it says of our frames
	told     float64 // what we last said of its frames
	cost     float64
}

// record compares what arrived of late with what was predicted.
type record struct{ expected, arrived float64 }

func (r *record) add(expected, arrived float64) {
	const memory = 0.94
	r.expected, r.arrived = memory*r.expected+expected, memory*r.arrived+arrived
}

// correction is the factor by which the prediction was too high, beyond bad luck and collisions.
func (r *record) correction() float64 {
	const prior, tolerated = 1.5, 0.8
	return min(1, (r.arrived+prior)/(tolerated*r.expected+prior))
}

const (
	startFading hal.DB = 1.6
	minSigma    hal.DB = 0.5

	unmeasured = 0.9 // the prediction for a radio that has no levels
	collisions = 0.3 // even a perfect link may lose this share of its frames

	steadyRun = 8 // beacons

	goneSurprise    = 4.5 // four missed beacons on a perfect link
	failureSurprise = 4.5 // four unanswered frames
	lastResort      = 0.03
	unusable        = 0.03
)

// Cost is the number of attempts that a packet is expected to take, and infinite for a link that
// is down or useless.
func (n *Neighbor) Cost() float64 {
	if !n.Up {
		return math.Inf(1)
	}
	return n.cost + n.Penalty
}

// Attempts is the expected number of tries over a link that works with these chances each way.
func Attempts(in, out float64) float64 {
	if in*out < unusable {
		return math.Inf(1)
	}
	return 1 / (in * out)
}

// Margin is how far a level lies above what the radio needs on a silent channel.
func (t *Table) Margin(level hal.DBm) hal.DB { return level.Over(t.sensitivity) }

// chance predicts how often a frame survives fading and the odd interferer.
func (t *Table) chance(level, noise hal.DBm) float64 {
	margin := float64(level.Over(noise) - t.minSINR)
	if margin > 24 {
		return 1
	}
	sigma := float64(max(t.sigma(), minSigma))
	return math.Erfc(-margin/sigma/math.Sqrt2) / 2 * Robustness(hal.DB(margin))
}

// Robustness is the chance that a frame with some margin survives distant transmitters.
func Robustness(margin hal.DB) float64 { return 1 - 0.25/(1+float64(margin*max(margin, 0))/16) }

func (t *Table) predictIn(n *Neighbor) float64 {
	steady, hit := unmeasured, unmeasured
	if n.unheard {
		hit = 0.1
	}
	if n.Level.Known() {
		steady = t.chance(n.Level, t.air.Noise)
		hit = steady
		if t.air.Hits > 0 && t.air.HitLevel.Known() {
			hit = t.chance(n.Level, t.air.HitLevel)
		}
	}
	return steady + t.air.Hits*(min(hit, steady)-steady)
}

// rate works out a link's quality anew, and reports whether routers should know.
func (n *Neighbor) rate(predicted float64) bool {
	n.In = predicted * n.beacons.correction()
	n.Out = n.reported
	cost := Attempts(n.In, n.Out) / n.answers.correction()
	if n.failures > failureSurprise {
		cost /= max(lastResort, math.Exp(failureSurprise-n.failures))
	}
	if cost <= 1.1*n.cost && n.cost <= 1.1*cost {
		return false
	}
	n.cost = cost
	return true
}

func (t *Table) measure(now time.Duration, n *Neighbor, level hal.DBm) {
	const memory = 12 // frames
	n.Heard, n.silence, n.unheard = now, 0, false
	if !level.Known() {
		return
	}
	if n.levels = min(n.levels+1, memory); !n.Level.Known() {
		n.Level = level
		return
	}
	off, threshold := level.Over(n.Level), t.air.Noise.Plus(t.minSINR)
	sigma := t.sigma()
	if margin := n.Level.Over(threshold); margin > 2.5*sigma {
		t.fading += (min(max(off, -off), 6) - t.fading) / 64
	} else if level > threshold-1 && sigma > 0.1 && n.streak < steadyRun {
		// On a weak link only the luckiest frames arrive, and would flatter it. None is lucky where nearly all arrive.
		z := float64(min(-margin/sigma, 4))
		off -= sigma * hal.DB(math.Exp(-z*z/2)*math.Sqrt(2/math.Pi)/math.Erfc(z/math.Sqrt2))
	}
	n.Level = n.Level.Plus(off / n.levels)
}

// sigma is the standard deviation of fading.
func (t *Table) sigma() hal.DB { return t.fading * 1.2 }

func (t *Table) learn(now time.Duration, n *Neighbor, b *frame.Beacon, echoed bool) {
	changed, predicted := !n.Up || n.cost == 0 || n.Jammed != b.Jammed, t.predictIn(n)
	if missed := int(b.Seq-n.seq) - 1 - int(n.overdue); missed > 0 {
		n.beacons.add(float64(min(missed, 8))*predicted, 0)
	}
	n.beacons.add(predicted, 1)
	n.answers.add(0, 0)
	n.streak = min(max(n.streak+1-steadyRun*int(b.Seq-n.seq-1), 0), 4*steadyRun)
	n.seq, n.overdue, n.period = b.Seq, 0, b.Period
	n.Status, n.Links = b.Status, append(n.Links[:0], b.Links...)

	if link, listed := n.LinkTo(t.id); listed {
		n.reported = link.In.Chance()
	} else if !echoed && !(b.Partial && n.reported > 0) {
		n.reported = 0
	} else if n.reported = unmeasured; n.Level.Known() && b.Noise != 0 {
		// It hears this node but has not said how well: take the path to be the same both ways.
		n.reported = t.chance(n.Level, b.Noise.DBm())
	}
	n.failures /= 2
	t.setUp(n, true)
	if n.rate(predicted) || changed {
		t.config.Listener.LinksChanged(now)
	}
}

func (t *Table) revive(now time.Duration, n *Neighbor) {
	t.setUp(n, true)
	n.rate(t.predictIn(n))
	t.config.Listener.LinksChanged(now)
}

// surprise is how unlikely one loss is, in nats, on a link that works with this chance.
func surprise(chance float64) float64 { return -math.Log1p(-min(chance, 1-collisions)) }

// Attempted takes the outcome of a frame that asked for an answer.
func (t *Table) Attempted(now time.Duration, n *Neighbor, answered bool) {
	mattered := n.failures > failureSurprise || n.answers.correction() < 1
	if answered {
		n.answers.add(n.In*n.Out, 1)
		n.failures = 0
	} else {
		n.answers.add(n.In*n.Out, 0)
		n.failures = min(n.failures+surprise((1-collisions)*n.In*n.Out), 2*failureSurprise)
	}
	if (mattered || !answered) && n.rate(t.predictIn(n)) {
		t.config.Listener.LinksChanged(now)
	}
}

// Age counts the beacons that should have come. Call it once a beacon period. A silence that
// jamming explains takes no link down, so the link is back the moment the jammer stops.
func (t *Table) Age(now time.Duration) {
	changed := false
	for _, n := range t.all {
		if !n.Up || now-n.Heard < n.period*5/4 {
			continue
		}
		periods := float64(t.config.Period) / float64(n.period)
		predicted := t.predictIn(n)
		n.beacons.add(min(periods, 8)*predicted, 0)
		n.overdue = uint8(min(float64(now-n.Heard)/float64(n.period), 255))
		if !t.air.Jammed {
			predicted = max(n.In, 0.15)
		}
		if n.silence += periods * surprise(predicted); n.silence > goneSurprise {
			t.setUp(n, false)
			changed = true
		}
		changed = n.rate(t.predictIn(n)) || changed
	}
	if changed {
		t.config.Listener.LinksChanged(now)
	}
}

// SetAir rates every link under new conditions, and reports whether neighbours need to be told.
func (t *Table) SetAir(now time.Duration, air Air) (news bool) {
	flipped := air.Jammed != t.air.Jammed
	t.air, t.Self.Jammed, t.Self.Noise = air, air.Jammed, frame.LevelOf(air.Noise)
	changed := flipped
	for _, n := range t.all {
		if flipped {
			n.unheard = air.Jammed
		}
		if n.Up {
			changed = n.rate(t.predictIn(n)) || changed
			news = news || math.Abs(n.In-n.told) > 0.3
		}
	}
	if changed {
		t.config.Listener.LinksChanged(now)
	}
	return news || flipped
}
