package main

import (
	"fmt"
	"text/tabwriter"
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/sim"
	"github.com/dipper-radio/dipper/sim/metrics"
	"github.com/dipper-radio/dipper/sim/scenario"
)

const energyPerPacket = "energy_per_delivery_j"

// comparison is an attack beside the same network without its vampires.
type comparison struct {
	name             string
	attacked, absent *trial
}

// lateEnergy is what honest nodes spend in the second half of a run, when routes have settled.
func (t *trial) lateEnergy() float64 {
	return t.estimate(func(r metrics.Run) (sum float64) {
		steps := r.Series["energy_j"]
		for _, spent := range steps[len(steps)/2:] {
			sum += *spent
		}
		return sum
	}).Mean
}

func compare(rows []comparison) func(*tabwriter.Writer) {
	return func(out *tabwriter.Writer) {
		fmt.Fprintln(out, "attack\trecall\thonest accused\tdelivery\twithout them\tenergy per packet\tenergy in the last 20 min")
		for _, r := range rows {
			late := fmt.Sprintf("%.2fx", r.attacked.lateEnergy()/r.absent.lateEnergy())
			if r.attacked.overall("lifetime_s") < r.absent.overall("lifetime_s") {
				late = "a battery ran out"
			}
			fmt.Fprintf(out, "%s\t%s\t%s\t%s\t%s\t%.2fx\t%s\n", r.name,
				percent(r.attacked.attacked("vampire_recall")), percent(r.attacked.overall("honest_accused")),
				percent(r.attacked.attacked("delivery")), percent(r.absent.attacked("delivery")),
				r.attacked.attacked(energyPerPacket)/r.absent.attacked(energyPerPacket), late)
		}
	}
}

func (s *study) attacks() func(*tabwriter.Writer) {
	var rows []comparison
	for _, share := range []float64{0.1, 0.4, 0.8} {
		absent := s.add(attack(scenario.Absent, share)...)
		for _, kind := range []scenario.VampireKind{scenario.Carousel, scenario.Stretch, scenario.Flood} {
			rows = append(rows, comparison{fmt.Sprintf("%s %.0f%%", kind, 100*share), s.add(attack(kind, share)...), absent})
		}
	}
	return compare(rows)
}

// limits is where the defence does worse, and what it does better than.
func (s *study) limits() func(*tabwriter.Writer) {
	const share, overhearing = 0.4, "node.energy.overhearing=true"
	absent := s.add(attack(scenario.Absent, share)...)
	return compare([]comparison{
		{"carousel 40%, stealthy", s.add(attack(scenario.Carousel, share, "vampires.0.stealthy=true")...), absent},
		{"stretch 40%, stealthy", s.add(attack(scenario.Stretch, share, "vampires.0.stealthy=true")...), absent},
		{"carousel 40%, overhearing paid", s.add(attack(scenario.Carousel, share, overhearing)...), s.add(attack(scenario.Absent, share, overhearing)...)},
		{"carousel 40%, no defence", s.add(attack(scenario.Carousel, share, "node.vampire_defence=off")...), absent},
	})
}

func (s *study) peace() func(*tabwriter.Writer) {
	const none, short = "vampires=[]", "duration=10m"
	names := []string{"no attack", "jamming", "congestion"}
	trials := []*trial{
		s.add(none),
		s.add(none, short, "jammers=[{kind: constant, count: 3, power: 5dBm, start: 6m, stop: 9m}]"),
		s.add(none, "duration=90s", "warmup=30s", "flows.0.every=500ms"),
	}
	return func(out *tabwriter.Writer) {
		fmt.Fprintln(out, "no vampires\thonest accused\tdelivery")
		for i, t := range trials {
			fmt.Fprintf(out, "%s\t%s\t%s\n", names[i], percent(t.overall("honest_accused")), percent(t.overall("delivery")))
		}
	}
}

// drained has batteries run out.
var drained = []string{"node.energy.battery=0.5J", "duration=2h"}

var undefendedDSR = []string{"node.routing=dsr", "node.vampire_defence=off"}

func (s *study) lifetime() func(*tabwriter.Writer) {
	ours := s.add(attack(scenario.Carousel, 0.4, drained...)...)
	dsr := s.add(append(attack(scenario.Carousel, 0.4, drained...), undefendedDSR...)...)
	return func(out *tabwriter.Writer) {
		a, b := ours.overall("lifetime_s"), dsr.overall("lifetime_s")
		fmt.Fprintf(out, "lifetime, carousel 40%%\tdefaults\tundefended dsr\tratio\n0.5 J\t%.0f s\t%.0f s\t%.2fx\n", a, b, a/b)
	}
}

func (s *study) reboots() func(*tabwriter.Writer) {
	const from, until, every, node = 5 * time.Minute, 10 * time.Minute, 5 * time.Second, 60
	overrides := []string{"vampires=[]", "duration=15m"}
	steady, broken := s.add(overrides...), s.add(overrides...)
	broken.script = func(options *sim.Options) func(*sim.World) {
		var w *sim.World
		standing := 0
		options.OnEvent = func(at time.Duration, r event.Record) {
			switch r.Event.(type) {
			case *event.Accusation:
				standing++
				w.Metrics().First("accused_s", (at - from).Seconds())
			case *event.Pardon:
				if standing--; standing == 0 && at > until {
					w.Metrics().First("forgiven_s", (at - until).Seconds())
				}
			}
		}
		return func(world *sim.World) {
			w = world
			for at := from; at <= until; at += every {
				w.At(at, func() { w.Restart(node) })
			}
		}
	}
	return func(out *tabwriter.Writer) {
		fmt.Fprintf(out, "a node restarts\taccused after\tforgiven after\tdelivery\tenergy\nevery %v\t%.0f s\t%.0f s\t%s\t%.2fx\n", every,
			broken.overall("accused_s"), broken.overall("forgiven_s"), percent(broken.overall("delivery")),
			broken.overall("energy_j")/steady.overall("energy_j"))
	}
}
