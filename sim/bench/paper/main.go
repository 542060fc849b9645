// Command paper measures the jamming paper's claims and prints them as tables, or draws its figures.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"os"
	"slices"

	"github.com/dipper-radio/dipper/sim"
	"github.com/dipper-radio/dipper/sim/metrics"
	"github.com/dipper-radio/dipper/sim/scenario"
)

var routers = []string{"min-distance", "jam-avoiding", "jam-aware"}

const literalJammers = "jammers.0.power=30dBm"

// lab runs scenarios on a number of seeds.
type lab struct{ seeds int }

func main() {
	seeds := flag.Int("seeds", 30, "seeds for each run")
	figures := flag.String("figures", "", "draw the figures in this directory, and print no tables")
	only := flag.String("only", "", "print just the tables whose name contains this")
	flag.Parse()
	var err error
	if l := (lab{max(*seeds, 2)}); *figures != "" {
		err = l.draw(*figures)
	} else {
		err = l.tabulate(*only)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "paper:", err)
		os.Exit(1)
	}
}

func prepare(name string, overrides ...string) (*sim.Experiment, error) {
	s, err := scenario.Load(name, overrides)
	if err != nil {
		return nil, err
	}
	return sim.Prepare(s)
}

func seedsFrom(first uint64, count int) []uint64 {
	seeds := make([]uint64, count)
	for i := range seeds {
		seeds[i] = first + uint64(i)
	}
	return seeds
}

// run returns the results in order of seed, so that two lists pair up.
func (l lab) run(name string, overrides ...string) ([]metrics.Run, error) {
	e, err := prepare(name, overrides...)
	if err != nil {
		return nil, err
	}
	runs, err := e.Run(context.Background(), sim.Batch{Seeds: seedsFrom(1, l.seeds)})
	slices.SortFunc(runs, func(a, b metrics.Run) int { return cmp.Compare(a.Seed, b.Seed) })
	return runs, err
}
