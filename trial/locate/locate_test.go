package locate_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/jam"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/trial/locate"
)

const floor hal.DBm = -111

// site is a disk of nodes whose radios reach about 2.3 km at an exponent of 3.
type site struct {
	nodes     int
	radius    float64
	exponent  float64
	shadowing float64
	at1m      hal.DBm // a jammer's level
}

func inDisk(random *rand.Rand, radius float64) hal.Position {
	sin, cos := math.Sincos(2 * math.Pi * random.Float64())
	radius *= math.Sqrt(random.Float64())
	return hal.Position{X: hal.Meters(radius * cos), Y: hal.Meters(radius * sin)}
}

func (s site) readings(random *rand.Rand, jammers ...hal.Position) []locate.Reading {
	var survey locate.Survey
	for id := range s.nodes {
		at, power := inDisk(random, s.radius), floor.Milliwatts()
		for _, j := range jammers {
			power += s.at1m.Plus(hal.DB(s.shadowing*random.NormFloat64() - 10*s.exponent*math.Log10(float64(at.Distance(j))))).Milliwatts()
		}
		stats := &event.Stats{State: jam.Clear, Frequency: 903 * hal.MHz, Position: &at, Noise: event.Level(power.DBm()), Floor: event.Level(floor)}
		if power.DBm().Over(floor) > 8 {
			stats.State = jam.Jammed
		}
		survey.Observe(frame.NodeID(id+1), stats)
	}
	return survey.Readings()
}

func TestEllipseHoldsTheJammerAtSitesUnlikeTheUsual(t *testing.T) {
	t.Parallel()
	held, total := 0, 0
	for _, s := range []site{{40, 3600, 3, 4, -12}, {40, 3600, 2.2, 6, -36}, {40, 3600, 4, 3, 20}, {6, 2000, 3, 4, -8}} {
		random := rand.New(rand.NewPCG(1, 2))
		var misses []float64
		for range 40 {
			truth := inDisk(random, 0.8*s.radius)
			if found := locate.Jammers(s.readings(random, truth)); len(found) > 0 {
				misses = append(misses, float64(found[0].At.Distance(truth)))
				if found[0].Holds(truth) {
					held++
				}
			}
		}
		slices.Sort(misses)
		total += len(misses)
		spacing := s.radius * math.Sqrt(math.Pi/float64(s.nodes))
		if median := misses[len(misses)/2]; len(misses) < 35 || median > spacing {
			t.Errorf("%v: %d found, with a median error of %.0f m among nodes %.0f m apart", s, len(misses), median, spacing)
		}
	}
	if held < total*9/10 {
		t.Errorf("the ellipse held %d of %d jammers", held, total)
	}
}

func TestSeparateJammersAreFoundSeparately(t *testing.T) {
	t.Parallel()
	truth := []hal.Position{{X: -5000, Y: 2000}, {X: 5000}, {Y: -6000}}
	found := locate.Jammers(site{300, 10000, 3, 4, -12}.readings(rand.New(rand.NewPCG(1, 2)), truth...))
	for _, at := range truth {
		if len(found) != len(truth) || !slices.ContainsFunc(found, func(e locate.Estimate) bool { return e.At.Distance(at) < 600 }) {
			t.Errorf("%v is not among %+v", at, found)
		}
	}
}

func TestNoEvidenceGivesNoEstimate(t *testing.T) {
	t.Parallel()
	loud := locate.Reading{Level: -80, Jammed: true}
	for name, readings := range map[string][]locate.Reading{
		"no jammer":     site{40, 3600, 3, 4, -12}.readings(rand.New(rand.NewPCG(1, 2))),
		"two nodes":     {loud, {At: hal.Position{X: 100}, Level: -90}},
		"one position":  {loud, loud, loud},
		"absurd levels": {loud, {At: hal.Position{X: 1e300}, Level: 1e300, Jammed: true}, {Level: -1e300}},
	} {
		if found := locate.Jammers(readings); len(found) > 0 {
			t.Errorf("%s: found %+v", name, found)
		}
	}
}

func TestOutlineFollowsTheEllipse(t *testing.T) {
	t.Parallel()
	outer := locate.Estimate{At: hal.Position{X: 5}, Major: 101, Minor: 11, Bearing: 30}
	inner, drawn := outer, outer
	inner.Major, inner.Minor, drawn.Major, drawn.Minor = 99, 9, 100, 10
	for _, p := range drawn.Outline(16) {
		if !outer.Holds(p) || inner.Holds(p) {
			t.Errorf("%v is off the ellipse", p)
		}
	}
	if tip := drawn.Outline(4)[0]; tip.Distance(hal.Position{X: 55, Y: 86.6}) > 0.1 {
		t.Errorf("the long axis ends at %v", tip)
	}
}

func BenchmarkJammers500Nodes(b *testing.B) {
	readings := site{500, 12000, 3, 4, -12}.readings(rand.New(rand.NewPCG(1, 2)), hal.Position{})
	for b.Loop() {
		locate.Jammers(readings)
	}
}
