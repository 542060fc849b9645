package main

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/dipper-radio/dipper/sim/figure"
	"github.com/dipper-radio/dipper/sim/metrics"
)

// plate is one of the paper's figures.
type plate struct {
	number       int
	metric, axis string
}

// comparison is the runs that some figures share: one for each choice of a key.
type comparison struct {
	scenario, key string
	choices       []string
	overrides     []string
	jammedFrom    float64 // seconds; zero for all along
	plates        []plate
}

const (
	throughputAxis = "Packets delivered per 1,000 slots"
	redAxis        = "Foreign bursts jammed"
	spyAxis        = "Eavesdropping that fails"
)

var comparisons = []comparison{
	{"paper-routing", "node.routing", routers, nil, 5, []plate{{3, "throughput", throughputAxis}}},
	{"paper-routing", "node.routing", routers, []string{"node.policy=q-learning"}, 5, []plate{{4, "red_jammed", redAxis}, {5, "eavesdrop_failed", spyAxis}}},
	{"paper-roles", "node.policy", []string{"actor-critic", "q-learning", "fixed-roles", "scripted"}, nil, 0,
		[]plate{{6, "throughput", throughputAxis}, {7, "red_jammed", redAxis}, {8, "eavesdrop_failed", spyAxis}}},
}

// With 1 W jammers hardly any node lies outside the holes, so flows join any two.
var panels = []struct {
	title     string
	overrides []string
}{
	{"0.25 W jammers, endpoints outside the holes", nil},
	{"1 W jammers, any endpoints", []string{literalJammers, "flows.0.endpoints=any"}},
}

func (l lab) draw(dir string) error {
	for _, c := range comparisons {
		sheets := make([]figure.Sheet, len(c.plates))
		for _, panel := range panels {
			var results [][]metrics.Run
			for _, choice := range c.choices {
				runs, err := l.run(c.scenario, slices.Concat(c.overrides, panel.overrides, []string{c.key + "=" + choice})...)
				if err != nil {
					return err
				}
				results = append(results, runs)
			}
			for i, p := range c.plates {
				sheets[i].Charts = append(sheets[i].Charts, c.chart(p, panel.title, results))
			}
		}
		for i, p := range c.plates {
			path := filepath.Join(dir, fmt.Sprintf("figure-%d.png", p.number))
			if err := sheets[i].Save(path); err != nil {
				return err
			}
			fmt.Println(path)
		}
	}
	return nil
}

func (c *comparison) chart(p plate, panel string, results [][]metrics.Run) figure.Chart {
	chart := figure.Chart{Title: fmt.Sprintf("Figure %d: %s", p.number, panel), X: "Thousands of slots", Y: p.axis, Share: p.metric != "throughput"}
	if c.jammedFrom > 0 {
		chart.Spans = []figure.Span{{From: c.jammedFrom, To: 15, Label: "jamming"}}
	}
	const stepsInASecond = 8 // one step holds only five packets
	for i, runs := range results {
		chart.Series = append(chart.Series, figure.Smoothed(c.choices[i], runs, p.metric, stepsInASecond))
	}
	return chart
}
