// Command vampires measures the defences against vampires, or the claims of the vampire paper.
// It takes every case through one seed before the next, so an interrupt still gives its tables.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"text/tabwriter"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/sim"
	"github.com/dipper-radio/dipper/sim/metrics"
	"github.com/dipper-radio/dipper/sim/scenario"
)

// trial is the built-in vampires scenario with some changes, and its runs in order of seed.
type trial struct {
	overrides []string
	script    func(*sim.Options) (start func(*sim.World)) // may be nil
	runs      []metrics.Run
}

// study is a number of trials.
type study struct{ trials []*trial }

func (s *study) add(overrides ...string) *trial {
	t := &trial{overrides: overrides}
	s.trials = append(s.trials, t)
	return t
}

func attack(kind scenario.VampireKind, share float64, more ...string) []string {
	return append([]string{fmt.Sprint("vampires.0.kind=", kind), fmt.Sprint("vampires.0.share=", share)}, more...)
}

func main() {
	seeds := flag.Int("seeds", 30, "seeds for each case")
	only := flag.String("only", "", "just one part: attacks, limits or paper")
	figures := flag.String("figures", "", "also draw the paper's figures in this directory")
	flag.Parse()
	if err := measure(*seeds, *only, *figures); err != nil {
		fmt.Fprintln(os.Stderr, "vampires:", err)
		os.Exit(1)
	}
}

func measure(seeds int, only, figures string) error {
	var (
		s      study
		tables []func(*tabwriter.Writer)
		claims *paper
	)
	if only == "" || only == "attacks" {
		tables = append(tables, s.attacks(), s.lifetime())
	}
	if only == "" || only == "limits" {
		tables = append(tables, s.peace(), s.limits(), s.reboots())
	}
	if only == "" || only == "paper" {
		claims = s.paper()
		tables = append(tables, claims.detectionTable, claims.lifetimeTable)
	}
	if len(tables) == 0 || seeds < 1 {
		return errors.New("give at least one seed, and for -only one of attacks, limits and paper")
	}
	done, err := s.run(seeds)
	if done == 0 {
		return err
	}
	fmt.Printf("Means of %d seeds.\n", done)
	for _, table := range tables {
		fmt.Println()
		out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
		table(out)
		err = errors.Join(err, out.Flush())
	}
	if claims != nil && figures != "" {
		err = errors.Join(err, claims.draw(figures))
	}
	return err
}

// run returns how many seeds every trial has finished.
func (s *study) run(seeds int) (int, error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	for done := range seeds {
		runs := make([]metrics.Run, len(s.trials))
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(runtime.GOMAXPROCS(0))
		for i, t := range s.trials {
			group.Go(func() (err error) {
				runs[i], err = t.run(ctx, uint64(done+1))
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return done, err
		}
		for i, t := range s.trials {
			t.runs = append(t.runs, runs[i])
		}
		fmt.Fprintf(os.Stderr, "seed %d of %d\n", done+1, seeds)
	}
	return seeds, nil
}

// run stops early once a battery is empty.
func (t *trial) run(ctx context.Context, seed uint64) (metrics.Run, error) {
	s, err := scenario.Load("vampires", t.overrides)
	if err != nil {
		return metrics.Run{}, err
	}
	var options sim.Options
	start := func(*sim.World) {}
	if t.script != nil {
		start = t.script(&options)
	}
	w, err := sim.New(s, seed, options)
	if err != nil {
		return metrics.Run{}, err
	}
	start(w)
	empty := func(id frame.NodeID) bool { return w.Spent(id) >= s.Node.Energy.Battery && !w.Running(id) }
	for ctx.Err() == nil && !w.Finished() && !slices.ContainsFunc(w.Nodes(), empty) {
		w.RunUntil(w.Now() + 5*time.Second)
	}
	w.Metrics().First("lifetime_s", s.Duration.Seconds()) // at least
	return w.Result(), ctx.Err()
}

// estimate is of a value of each run.
func (t *trial) estimate(value func(metrics.Run) float64) metrics.Estimate {
	values := make([]float64, len(t.runs))
	for i, run := range t.runs {
		values[i] = value(run)
	}
	return metrics.EstimateOf(values)
}

func (t *trial) in(phase, metric string) metrics.Estimate {
	return t.estimate(func(r metrics.Run) float64 { return r.Phases[phase][metric] })
}

func (t *trial) attacked(metric string) float64 { return t.in(metrics.Attack, metric).Mean }
func (t *trial) overall(metric string) float64  { return t.in(metrics.All, metric).Mean }

func percent(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }
