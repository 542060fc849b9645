// Jamming compares Dipper's default with its baselines under attack, on paired seeds.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"regexp"
	"strings"
	"time"

	"github.com/dipper-radio/dipper/sim"
	"github.com/dipper-radio/dipper/sim/metrics"
	"github.com/dipper-radio/dipper/sim/scenario"
)

// contest is one attack, and the methods that face it beside the default.
type contest struct {
	name, scenario string
	settings       []string
	rivals         []string
	restarts       bool
}

const (
	doubleLoad = "flows.0.every=5s"
	dipper     = "dipper"
	literal    = "jam-aware, to the letter"
)

var contests = []contest{
	{name: "paper", scenario: "paper", rivals: []string{"jam-aware", literal, "dsr", "flood", "oracle"}},
	{name: "holes", scenario: "holes", rivals: []string{"min-distance", "jam-avoiding", "jam-aware", "dsr", "flood", "oracle"}},
	{name: "holes, double load", scenario: "holes", settings: []string{doubleLoad}, rivals: []string{"oracle"}},
	{name: "holes, walking", scenario: "holes", settings: []string{"nodes.mobility.brownian=1.4m/s"}, rivals: []string{"oracle"}},
	{name: "europe", scenario: "europe"},
	{name: "europe, saturated, restarts", scenario: "europe", settings: []string{"flows.0.every=1s", "flows.1.every=1s"}, restarts: true},
	{name: "blanket, double load", scenario: "blanket", settings: []string{doubleLoad}, rivals: []string{"blind", "off"}},
	{name: "blanket, double load, 20 dBm", scenario: "blanket", settings: []string{doubleLoad, "jammers.0.power=20dBm"}, rivals: []string{"blind"}},
	{name: "blanket, double load, sweep", scenario: "blanket", settings: []string{doubleLoad, "jammers.0.kind=sweep", "jammers.0.dwell=2s"}, rivals: []string{"blind"}},
	{name: "blanket, double load, chaser", scenario: "blanket", settings: []string{doubleLoad, "jammers.0.kind=chaser", "jammers.0.dwell=10s"}, rivals: []string{"blind"}},
	{name: "blanket, 7 of 8", scenario: "blanket", settings: []string{"jammers.0.covers=7"}, rivals: []string{"blind"}},
	{name: "blanket, reactive", scenario: "blanket", settings: []string{"jammers.0.kind=reactive"}},
}

// settingsOf says how to run a method.
func settingsOf(method string) []string {
	switch method {
	case dipper:
		return []string{"node.routing=resilient"}
	case literal:
		return []string{"node.routing=jam-aware", "node.methods.jam-aware.last_resort=false"}
	case "blind", "off":
		return []string{"node.hopping=" + method}
	default:
		return []string{"node.routing=" + method}
	}
}

// outcome is how one method did in one contest.
type outcome struct {
	contest, method string
	before, attack  map[string]metrics.Estimate
	recovery        time.Duration
}

func main() {
	seeds := flag.Int("seeds", 30, "run seeds 1 to `N`")
	only := flag.String("only", "", "run the contests whose names match a `pattern`")
	picture := flag.String("figure", "", "also draw the headline results in a `file`")
	flag.Parse()
	log.SetFlags(0)
	wanted, err := regexp.Compile(*only)
	if err != nil {
		log.Fatal(err)
	}

	fmt.Println("| Attack | Method | Delivery before | Delivery | p95 latency, s | Airtime per delivery, s | Control duty | Recovery | Loops, duplicates, duty violations |")
	fmt.Println("|" + strings.Repeat("---|", 9))
	var outcomes []outcome
	for _, c := range contests {
		if !wanted.MatchString(c.name) {
			continue
		}
		for _, method := range append([]string{dipper}, c.rivals...) {
			o, err := c.run(method, *seeds)
			if err != nil {
				log.Fatalf("%s, %s: %v", c.name, method, err)
			}
			fmt.Println(o)
			outcomes = append(outcomes, o)
		}
	}
	if *picture != "" {
		if err := headline(outcomes).Save(*picture); err != nil {
			log.Fatal(err)
		}
	}
}

func (c contest) run(method string, seeds int) (outcome, error) {
	s, err := scenario.Load(c.scenario, append(settingsOf(method), c.settings...))
	if err != nil {
		return outcome{}, err
	}
	experiment, err := sim.Prepare(s)
	if err != nil {
		return outcome{}, err
	}
	arrivals := newArrivals(s)
	batch := sim.Batch{Options: func(seed uint64) sim.Options {
		options := sim.Options{OnEvent: arrivals.observe}
		if c.restarts {
			options.Configure = restartAtRandom(seed)
		}
		return options
	}}
	for seed := range seeds {
		batch.Seeds = append(batch.Seeds, uint64(seed+1))
	}
	runs, err := experiment.Run(context.Background(), batch)
	phases := metrics.Summarize(runs).Phases
	return outcome{c.name, method, phases[metrics.Before], phases[metrics.Attack], arrivals.recovery()}, err
}

func (o outcome) String() string {
	a := o.attack
	return fmt.Sprintf("| %s | %s | %.3f | %v | %.2f | %.3f | %.2f%% | %v | %.2g, %.2g, %.2g |",
		o.contest, o.method, o.before["delivery"].Mean, a["delivery"], a["latency_p95_s"].Mean, a["airtime_per_delivery_s"].Mean,
		100*a["control_duty"].Mean, o.recovery.Round(time.Second/10), a["loops"].Mean, a["duplicates"].Mean, a["duty_violations"].Mean)
}
