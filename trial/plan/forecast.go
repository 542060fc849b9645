package plan

import (
	"context"
	"fmt"
	"io"
	"runtime"
	"slices"
	"text/tabwriter"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/mesh"
	"github.com/dipper-radio/dipper/sim"
	"github.com/dipper-radio/dipper/sim/metrics"
)

// Forecast is what the simulator expects of a plan.
type Forecast struct {
	Version   int       `json:"version"`
	Fits      bool      `json:"fits"`
	Stretches []Stretch `json:"stretches"`
}

// Stretch is a time in which methods, flows and jammers stay the same.
type Stretch struct {
	From    float64 `json:"from_s"`
	Routing string  `json:"routing"`
	Flows   int     `json:"flows"`
	Jammers int     `json:"jammers"`

	// The busiest node wants to send for the share Airtime of its time, and may for Allowed.
	Busiest  frame.NodeID `json:"busiest_node"`
	Airtime  float64      `json:"airtime"`
	Allowed  float64      `json:"allowed"`
	Delivery *float64     `json:"delivery,omitempty"` // were there no limit
}

// Each stretch is simulated for long enough to settle and to average over its flows.
const (
	shortestRun = 2 * time.Minute
	longestRun  = 40 * time.Minute
	runPackets  = 500 // of the fastest flow
)

// Forecast simulates each stretch with the duty-cycle limiter taken away, which shows the airtime
// that the plan asks for, with relaying, retries and beacons.
func (p *Plan) Forecast(ctx context.Context) (*Forecast, error) {
	var changes []time.Duration
	for _, stage := range p.stages {
		changes = append(changes, stage.at)
	}
	for _, j := range p.Jammers {
		changes = append(changes, j.Start, j.Stop)
	}
	slices.Sort(changes)
	changes = slices.DeleteFunc(slices.Compact(changes), func(at time.Duration) bool { return at >= p.Duration })

	f := &Forecast{Version: 1, Stretches: make([]Stretch, len(changes))}
	runs, ctx := errgroup.WithContext(ctx)
	runs.SetLimit(runtime.GOMAXPROCS(0))
	for i, at := range changes {
		runs.Go(func() (err error) {
			f.Stretches[i], err = p.simulate(ctx, at)
			return err
		})
	}
	err := runs.Wait()
	f.Fits = !slices.ContainsFunc(f.Stretches, Stretch.overspends)
	return f, err
}

func (s Stretch) overspends() bool { return s.Airtime > s.Allowed }

func (p *Plan) simulate(ctx context.Context, at time.Duration) (Stretch, error) {
	s := *p.stages[0].scenario
	for _, stage := range p.stages {
		if stage.at <= at {
			s = *stage.scenario
		}
	}
	s.Duration = longestRun
	for _, flow := range s.Flows {
		s.Duration = max(shortestRun, min(s.Duration, min(flow.Every, longestRun)*runPackets))
	}
	s.Warmup = s.Duration / 4
	stretch := Stretch{From: at.Seconds(), Routing: s.Node.Routing, Allowed: 1}

	// Jammers that are off stay in the list, so that the others keep their places and shadowing.
	s.Jammers = slices.Clone(s.Jammers)
	for i := range s.Jammers {
		j, start := &s.Jammers[i], 2*s.Duration+s.Deadline
		if j.Start <= at && (j.Stop == 0 || at < j.Stop) {
			start = s.Warmup / 2
			stretch.Jammers += j.Count
		}
		j.Start, j.Stop = start, 0
	}

	spent := map[frame.NodeID]time.Duration{}
	world, err := sim.New(&s, seed, sim.Options{
		Configure: func(_ *sim.World, c *mesh.Config) {
			stretch.Allowed = c.Limiter.Share(c.Channels[0])
			c.Beacon, c.Limiter = mesh.BeaconPeriod(&c.Profile, stretch.Allowed), nil
		},
		OnTransmission: func(t sim.Transmission) {
			if t.At >= s.Warmup && t.At < s.Duration {
				spent[t.Node] += t.Airtime
			}
		},
	})
	if err != nil {
		return stretch, err
	}
	if err := world.Run(ctx, func(float64) {}); err != nil {
		return stretch, err
	}
	for _, id := range world.Nodes() {
		if share := float64(spent[id]) / float64(s.Duration-s.Warmup); share > stretch.Airtime {
			stretch.Busiest, stretch.Airtime = id, share
		}
	}
	if delivery, measured := world.Result().Phases[metrics.All]["delivery"]; measured {
		stretch.Delivery = &delivery
	}
	stretch.Flows = len(world.Flows())
	return stretch, nil
}

// WriteTable prints the forecast for people.
func (f *Forecast) WriteTable(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "from\trouting\tflows\tjammers\tdelivery\tbusiest node\tits airtime\tallowed\tverdict")
	for _, s := range f.Stretches {
		delivery, verdict := "-", "fits"
		if s.Delivery != nil {
			delivery = fmt.Sprintf("%.0f%%", 100**s.Delivery)
		}
		if s.overspends() {
			verdict = fmt.Sprintf("%.1f times too much", s.Airtime/s.Allowed)
		}
		fmt.Fprintf(table, "%v\t%s\t%d\t%d\t%s\t%d\t%.2f%%\t%.3g%%\t%s\n", time.Duration(s.From*float64(time.Second)),
			s.Routing, s.Flows, s.Jammers, delivery, s.Busiest, 100*s.Airtime, 100*s.Allowed, verdict)
	}
	return table.Flush()
}
