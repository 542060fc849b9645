package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dipper-radio/dipper/sim/metrics"
)

// table compares variants of a scenario with the first, seed by seed.
type table struct {
	name, scenario string
	shared         []string
	variants       [][]string
	fewer          int // divides the seeds, for slow runs
}

func choices(key string, names ...string) (variants [][]string) {
	for _, name := range names {
		variants = append(variants, []string{key + "=" + name})
	}
	return variants
}

// learner is a policy with some of its settings.
func learner(name string, settings ...string) []string {
	overrides := []string{"node.policy=" + name}
	for _, s := range settings {
		overrides = append(overrides, "node.methods."+name+"."+s)
	}
	return overrides
}

var (
	byRouting = slices.Concat(choices("node.routing", routers...), [][]string{
		{"node.routing=jam-avoiding", "node.methods.jam-avoiding.last_resort=false"},
		{"node.routing=jam-aware", "node.methods.jam-aware.last_resort=false"},
		{"node.routing=resilient"},
	})
	byPolicy  = choices("node.policy", "scripted", "q-learning", "actor-critic", "fixed-roles", "table")
	byDefault = choices("node.policy", "scripted", "table")
	literal   = []string{"mask=false", "optimistic=false", "literal_rewards=true"}
	secure    = "weights.cooperative_jamming=30"

	tables = []table{
		{"routing, clear endpoints", "paper", []string{"flows.0.endpoints=clear"}, byRouting, 1},
		{"routing, any endpoints", "paper", nil, byRouting, 1},
		{"routing, 1 W jammers", "paper", []string{literalJammers}, byRouting, 1},
		{"roles", "paper", nil, byPolicy, 1},
		{"security, with cancellation", "paper", []string{"cancellation=true"},
			[][]string{learner("q-learning"), learner("q-learning", secure), learner("actor-critic"), learner("actor-critic", secure)}, 1},
		{"literal learners", "paper", nil, [][]string{
			learner("scripted"), learner("q-learning", "literal_rewards=true"), learner("q-learning", "optimistic=false"),
			learner("q-learning", literal...), learner("actor-critic", append(literal, "expected=false")...),
		}, 10},
		{"default policy on holes", "holes", nil, byDefault, 1},
		{"default policy on europe", "europe", nil, byDefault, 1},
	}
)

func (l lab) tabulate(only string) error {
	for _, t := range tables {
		if strings.Contains(t.name, only) {
			if err := t.print(lab{max(l.seeds/t.fewer, 2)}); err != nil {
				return err
			}
		}
	}
	if name := "quantizing"; strings.Contains(name, only) {
		return l.quantizing()
	}
	return nil
}

func (t *table) print(l lab) error {
	fmt.Printf("\n%s, %d seeds\n\n| Variant | Throughput before | Under jamming | Kept | Over the first row | eavesdrop_failed | red_jammed | utility |\n|%s\n",
		t.name, l.seeds, strings.Repeat("---|", 8))
	var first []metrics.Run
	for _, variant := range t.variants {
		runs, err := l.run(t.scenario, append(variant, t.shared...)...)
		if err != nil {
			return err
		}
		if first == nil {
			first = runs
		}
		gains := make([]float64, len(runs))
		for i := range runs {
			gains[i] = runs[i].Phases[metrics.Attack]["throughput"] - first[i].Phases[metrics.Attack]["throughput"]
		}
		phases := metrics.Summarize(runs).Phases
		before, attack, all := phases[metrics.Before]["throughput"], phases[metrics.Attack]["throughput"], phases[metrics.All]
		kept := "-"
		if before.Mean > 0 {
			kept = fmt.Sprintf("%.1f%%", 100*attack.Mean/before.Mean)
		}
		fmt.Printf("| %s | %v | %v | %s | %v | %v | %v | %v |\n", label(variant), before, attack, kept,
			metrics.EstimateOf(gains), all["eavesdrop_failed"], all["red_jammed"], all["utility"])
	}
	return nil
}

// label names a variant by its method and the last part of each other key.
func label(variant []string) string {
	_, text, _ := strings.Cut(variant[0], "=")
	for _, setting := range variant[1:] {
		text += ", " + setting[strings.LastIndex(setting, ".")+1:]
	}
	return text
}

func (l lab) quantizing() error {
	const lessons = 4
	fmt.Printf("\nquantizing, trained on %d other seeds and tried on %d\n\n| Learner | Bytes | Decisions | Agreement | Delivery, float | Delivery, table |\n|%s\n",
		lessons, l.seeds, strings.Repeat("---|", 6))
	for _, name := range []string{"q-learning", "actor-critic"} {
		e, err := prepare("paper", learner(name)...)
		if err != nil {
			return err
		}
		t, err := e.Train(context.Background(), seedsFrom(1001, lessons), seedsFrom(1, l.seeds), nil)
		if err != nil {
			return err
		}
		fmt.Printf("| %s | %d | %d | %.2f%% | %v | %v |\n", name, t.Bytes, t.Decisions, 100*t.Agreement,
			t.Learner.Phases[metrics.All]["delivery"], t.Result.Phases[metrics.All]["delivery"])
	}
	return nil
}
