package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/dipper-radio/dipper/agent/mesh"
	"github.com/dipper-radio/dipper/agent/route"
	"github.com/dipper-radio/dipper/sim"
	"github.com/dipper-radio/dipper/sim/figure"
	"github.com/dipper-radio/dipper/sim/metrics"
	"github.com/dipper-radio/dipper/sim/scenario"
)

// paper is the trials of the vampire paper's claims, all under source routing.
type paper struct {
	attacks   []string
	shares    []float64  // by attack
	detection [][]*trial // by detector, then attack
	energy    []*trial   // as energyCases
	lifetimes [][]*trial // by method, then as lifetimeCases
}

var (
	detectors     = []string{"trust", "theil", "fuzzy", "evidence"}
	energyCases   = []scenario.VampireKind{scenario.Absent, scenario.Carousel, scenario.Stretch}
	methods       = []string{"dsr", "trust and pg"}
	lifetimeCases = []string{"no attack", "carousel 10%"}

	// Ten minutes let trust judge twice, the second time on a map drawn well into the attack.
	brief = []string{"node.routing=dsr", "warmup=1m", "vampires.0.start=2m", "duration=10m30s"}
)

func (s *study) paper() *paper {
	p := &paper{detection: make([][]*trial, len(detectors))}
	for _, share := range []float64{0.1, 0.8} {
		for _, kind := range energyCases[1:] {
			p.attacks, p.shares = append(p.attacks, fmt.Sprintf("%s %.0f%%", kind, 100*share)), append(p.shares, share)
			for i, detector := range detectors {
				p.detection[i] = append(p.detection[i], s.add(append(attack(kind, share, brief...), "node.vampire_defence="+detector)...))
			}
		}
	}
	for _, kind := range energyCases {
		p.energy = append(p.energy, s.add(slices.Concat(attack(kind, 0.1, brief...), undefendedDSR)...))
	}
	for _, method := range [][]string{undefendedDSR, {"node.routing=pg", "node.vampire_defence=trust"}} {
		method = slices.Concat(method, drained)
		p.lifetimes = append(p.lifetimes, []*trial{s.add(slices.Concat(method, []string{"vampires=[]"})...), s.add(method...)})
	}
	return p
}

// verdict is the share that stood accused at the end.
func (t *trial) verdict(metric string) metrics.Estimate {
	return t.estimate(func(r metrics.Run) float64 { return *r.Series[metric][len(r.Series[metric])-1] })
}

func (p *paper) detectionTable(out *tabwriter.Writer) {
	fmt.Fprintln(out, "attack\tdetector\trecall\thonest accused\taccuracy")
	for a, name := range p.attacks {
		for d, detector := range detectors {
			recall, wrong := p.detection[d][a].verdict("vampire_recall").Mean, p.detection[d][a].verdict("honest_accused").Mean
			accuracy := p.shares[a]*recall + (1-p.shares[a])*(1-wrong)
			fmt.Fprintf(out, "%s\t%s\t%s\t%s\t%s\n", name, detector, percent(recall), percent(wrong), percent(accuracy))
		}
	}
}

func (p *paper) lifetimeTable(out *tabwriter.Writer) {
	fmt.Fprintln(out, "lifetime on 0.5 J\tdsr\ttrust and pg\tchange\tdelivery")
	for i, name := range lifetimeCases {
		dsr, pg := p.lifetimes[0][i], p.lifetimes[1][i]
		var changes []float64
		for seed, run := range pg.runs {
			changes = append(changes, 100*(run.Phases[metrics.All]["lifetime_s"]/dsr.runs[seed].Phases[metrics.All]["lifetime_s"]-1))
		}
		change := metrics.EstimateOf(changes)
		fmt.Fprintf(out, "%s\t%.0f s\t%.0f s\t%+.0f ± %.0f%%\t%s, %s\n", name, dsr.overall("lifetime_s"), pg.overall("lifetime_s"),
			change.Mean, change.CI99, percent(dsr.overall("delivery")), percent(pg.overall("delivery")))
	}
	fmt.Fprintln(out, "\nenergy under dsr\tper packet\ttimes")
	for i, t := range p.energy {
		spent := t.attacked(energyPerPacket)
		fmt.Fprintf(out, "%s 10%%\t%.2f mJ\t%.1fx\n", energyCases[i], 1e3*spent, spent/p.energy[0].attacked(energyPerPacket))
	}
}

func (p *paper) draw(dir string) error {
	energy := figure.Chart{Title: "Energy of honest nodes under dsr, 10% vampires", X: "Time (s)", Y: "Energy spent (J)"}
	for i, t := range p.energy {
		energy.Series = append(energy.Series, figure.OverTime(string(energyCases[i]), accumulated(t.runs, "energy_j"), "energy_j"))
	}
	lifetime := figure.Chart{Title: "Time until the first 0.5 J battery is empty", Y: "Lifetime (s)", Groups: lifetimeCases}
	lifetime.Series = bars(methods, p.lifetimes, func(t *trial) metrics.Estimate { return t.in(metrics.All, "lifetime_s") })
	training, err := trainingChart()
	if err != nil {
		return err
	}
	detection := figure.Sheet{Columns: 2, Charts: []figure.Chart{
		p.detectionChart("Vampires accused", "vampire_recall"), p.detectionChart("Honest nodes accused", "honest_accused"),
	}}
	path := func(name string) string { return filepath.Join(dir, "vampire-"+name+".png") }
	return errors.Join(os.MkdirAll(dir, 0o755), energy.Save(path("energy")), detection.Save(path("detection")),
		training.Save(path("training")), lifetime.Save(path("lifetime")))
}

// accumulated gives the runs with only one series, as a running total.
func accumulated(runs []metrics.Run, metric string) []metrics.Run {
	runs = slices.Clone(runs)
	for i, run := range runs {
		var totals []*float64
		var total float64
		for _, step := range run.Series[metric] {
			total += *step
			totals = append(totals, new(total))
		}
		runs[i].Series = map[string][]*float64{metric: totals}
	}
	return runs
}

func (p *paper) detectionChart(title, metric string) figure.Chart {
	return figure.Chart{
		Title: title, Share: true, Groups: p.attacks,
		Series: bars(detectors, p.detection, func(t *trial) metrics.Estimate { return t.verdict(metric) }),
	}
}

func bars(names []string, trials [][]*trial, value func(*trial) metrics.Estimate) []figure.Series {
	all := make([]figure.Series, len(names))
	for i, name := range names {
		all[i].Name = name
		for _, t := range trials[i] {
			all[i].Y = append(all[i].Y, value(t))
		}
	}
	return all
}

// trainingChart follows every route that is learnt in one world after trust has flagged nodes.
func trainingChart() (figure.Chart, error) {
	const step = 10 // episodes
	s, err := scenario.Load("vampires", slices.Concat(brief, []string{"node.routing=pg", "node.vampire_defence=trust"}))
	if err != nil {
		return figure.Chart{}, err
	}
	var rewards [][]float64
	w, err := sim.New(s, 1, sim.Options{Configure: func(w *sim.World, config *mesh.Config) {
		build := config.Router
		config.Router = func(env route.Env) route.Router {
			router := build(env)
			if pg, honest := router.(*route.PG); honest {
				pg.OnEpisode = func(episode int, reward float64) {
					if episode/step == len(rewards) {
						rewards = append(rewards, nil)
					}
					if w.Now() > 6*time.Minute {
						rewards[episode/step] = append(rewards[episode/step], reward)
					}
				}
			}
			return router
		}
	}})
	if err != nil {
		return figure.Chart{}, err
	}
	w.RunUntil(s.Duration)
	var curve figure.Series
	for i, values := range rewards {
		curve.X, curve.Y = append(curve.X, float64(i*step)), append(curve.Y, metrics.EstimateOf(values))
	}
	return figure.Chart{Title: "Training of pg, over all routes of one network", X: "Episode", Y: "Discounted reward", FreeY: true, Series: []figure.Series{curve}}, nil
}
