package locate_test

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/sim"
	"github.com/dipper-radio/dipper/sim/scenario"
	"github.com/dipper-radio/dipper/trial/locate"
)

type accuracy struct {
	median, worstTenth, reach hal.Meters
	held                      float64 // share of the jammers that lay in their ellipse
}

// locateInHoles puts one jammer anywhere in the disk of the holes scenario, and finds it from the
// nodes' events alone. One that is not found counts as infinitely far off.
func locateInHoles(tb testing.TB, seeds int, overrides ...string) (a accuracy) {
	s, err := scenario.Load("holes", append(overrides, "node.stats=30s"))
	if err != nil {
		tb.Fatal(err)
	}
	jammer := s.Jammers[0]
	jammer.Start, s.Jammers = 90*time.Second, nil
	var misses []hal.Meters
	for seed := range uint64(seeds) {
		var survey locate.Survey
		world, err := sim.New(s, seed+1, sim.Options{OnEvent: func(_ time.Duration, r event.Record) { survey.Observe(r.Node, r.Event) }})
		if err != nil {
			tb.Fatal(err)
		}
		truth := inDisk(sim.Stream(seed+1, "jammer to locate", 0), float64(s.Nodes.Disk))
		if _, err := world.AddJammer(jammer, truth); err != nil {
			tb.Fatal(err)
		}
		world.RunUntil(jammer.Start + time.Minute)

		miss := hal.Meters(math.Inf(1))
		if found := locate.Jammers(survey.Readings()); len(found) > 0 {
			if miss = found[0].At.Distance(truth); found[0].Holds(truth) {
				a.held += 1 / float64(seeds)
			}
		}
		misses = append(misses, miss)
		budget := world.Power().Over(world.Template.Emission.Profile.Sensitivity()) - s.Area.PathLoss.At1m
		a.reach = hal.Meters(math.Pow(10, float64(budget)/10/s.Area.PathLoss.Exponent))
	}
	slices.Sort(misses)
	a.median, a.worstTenth = misses[seeds/2], misses[seeds*9/10]
	return a
}

func TestErrorOnHolesIsUnderAQuarterOfTheRange(t *testing.T) {
	t.Parallel()
	if a := locateInHoles(t, 11); a.median > a.reach/4 {
		t.Errorf("got %+v", a)
	}
}

func BenchmarkHoles(b *testing.B) {
	for _, kind := range []string{"constant", "pulse"} {
		b.Run(kind, func(b *testing.B) {
			a := locateInHoles(b, 100, "jammers.0.kind="+kind)
			b.ReportMetric(float64(a.median), "median-m")
			b.ReportMetric(float64(a.worstTenth), "p90-m")
			b.ReportMetric(float64(a.median/a.reach), "median/range")
			b.ReportMetric(a.held, "in-ellipse")
		})
	}
}
