package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/sim/figure"
	"github.com/dipper-radio/dipper/sim/metrics"
)

// abreast is how many runs share a chart or a table: as many as there are colours.
const abreast = 8

var phaseTitles = map[string]string{metrics.Before: "Before the attack", metrics.Attack: "Under attack", metrics.All: "Whole run"}

// reality says how much of a run was real.
func (run *Run) reality() string {
	if run.Debrief == nil {
		return "All simulated, in virtual time"
	}
	var radios, jammers []string
	for _, radio := range []event.Radio{event.Real, event.Emulated, event.Simulated} {
		if n := run.Debrief.Count(radio); n > 0 {
			radios = append(radios, fmt.Sprint(n, " ", radio))
		}
	}
	for _, s := range run.Debrief.Stints {
		if origin := run.originOf(s); !slices.Contains(jammers, origin) {
			jammers = append(jammers, origin)
		}
	}
	if len(jammers) == 0 {
		jammers = []string{"none marked"}
	}
	return fmt.Sprintf("Radios: %s. Jamming: %s", strings.Join(radios, ", "), strings.Join(jammers, " and "))
}

func (r *Report) runsTable() table {
	t := table{Columns: columns("Run", "", "Kind", "", "What was real", "", "Seeds", "", "Digest", "", "From", "")}
	for i, run := range r.Runs {
		name := text(run.caption())
		name.Colour = figure.Colour(i)
		t.add(name, text(run.Kind), text(run.reality()), text(run.SeedList), code(run.Digest), text(run.where()))
	}
	return t
}

func (run *Run) caption() string { return run.ID + " · " + run.Label }

func headed(first string, runs []*Run) []column {
	all := []column{{Heading: first}}
	for i, run := range runs {
		all = append(all, column{Heading: shortened(run.caption()), Colour: figure.Colour(i)})
	}
	return all
}

func shortened(words string) string {
	const most = 70
	if runes := []rune(words); len(runes) > most {
		return string(runes[:most-1]) + "…"
	}
	return words
}

func (r *Report) settingsTable(runs []*Run) table {
	t := table{Title: "Settings in which the runs differ", Columns: headed("Setting", runs)}
	for _, key := range r.differing {
		row := []cell{code(key)}
		for _, run := range runs {
			row = append(row, text(run.Settings[key]))
		}
		t.add(row...)
	}
	return t
}

// phasesOf is only the whole run, unless some run has both other phases.
func phasesOf(runs []*Run) []string {
	for _, run := range runs {
		if run.Phases[metrics.Before]["throughput"].N > 0 && run.Phases[metrics.Attack]["throughput"].N > 0 {
			return []string{metrics.Before, metrics.Attack, metrics.All}
		}
	}
	return []string{metrics.All}
}

// estimate has nothing for a phase that a run does not have, not even its counts of zero.
func (run *Run) estimate(phase, name string) metrics.Estimate {
	if run.Phases[phase]["throughput"].N == 0 {
		return metrics.Estimate{}
	}
	return run.Phases[phase][name]
}

func namesIn(runs []*Run) []string {
	all := map[string]metrics.Estimate{}
	for _, run := range runs {
		maps.Copy(all, run.Phases[metrics.All])
	}
	return metrics.Summary{Phases: map[string]map[string]metrics.Estimate{metrics.All: all}}.Names()
}

// metricTables sets runs side by side, or the phases of a lone run.
func metricTables(runs []*Run) (tables []table) {
	fill := func(t table, phases []string) table {
		for _, name := range namesIn(runs) {
			row := []cell{text(describe(name).title)}
			for _, phase := range phases {
				for _, run := range runs {
					row = append(row, measured(name, run.estimate(phase, name)))
				}
			}
			if slices.ContainsFunc(row[1:], func(c cell) bool { return c.Plain != "" }) {
				t.add(row...)
			}
		}
		return t
	}
	phases := phasesOf(runs)
	if len(runs) == 1 {
		t := table{Columns: columns("Metric", "")}
		for _, phase := range phases {
			t.Columns = append(t.Columns, column{Heading: phaseTitles[phase]})
		}
		return []table{fill(t, phases)}
	}
	for _, phase := range phases {
		tables = append(tables, fill(table{Title: phaseTitles[phase], Columns: headed("Metric", runs)}, []string{phase}))
	}
	return tables
}

func barCharts(runs []*Run) (charts []figure.Chart) {
	for _, name := range []string{"delivery", "latency_p95_s"} {
		chart := figure.Chart{Title: describe(name).title, Share: describe(name).share, NoLegend: len(runs) == 1}
		for _, phase := range phasesOf(runs) {
			chart.Groups = append(chart.Groups, phaseTitles[phase])
		}
		for _, run := range runs {
			series := figure.Series{Name: shortened(run.caption())}
			for _, phase := range phasesOf(runs) {
				series.Y = append(series.Y, run.estimate(phase, name))
			}
			chart.Series = append(chart.Series, series)
		}
		if slices.Contains(namesIn(runs), name) {
			charts = append(charts, chart)
		}
	}
	return charts
}

// spans are the warm-up and the attacks, in seconds.
func (run *Run) spans() []figure.Span {
	var warmup float64
	var attacks []figure.Span
	if d, s := run.Debrief, run.source.scenario; d != nil {
		warmup = float64(d.Warmup)
		for _, stint := range d.Stints {
			attacks = append(attacks, figure.Span{From: float64(stint.From), To: float64(stint.To), Label: "jamming"})
		}
	} else if s != nil {
		warmup = s.Warmup.Seconds()
		for _, j := range s.Jammers {
			stop := s.Duration
			if j.Stop > 0 {
				stop = min(stop, j.Stop)
			}
			attacks = append(attacks, figure.Span{From: j.Start.Seconds(), To: stop.Seconds(), Label: "jamming"})
		}
		for _, v := range s.Vampires {
			attacks = append(attacks, figure.Span{From: v.Start.Seconds(), To: s.Duration.Seconds(), Label: "vampires"})
		}
	}
	slices.SortStableFunc(attacks, func(a, b figure.Span) int { return cmp.Compare(a.From, b.From) })
	spans := []figure.Span{{To: warmup, Label: "warm-up", Quiet: true}}
	for _, a := range attacks {
		if last := &spans[len(spans)-1]; last.Label == a.Label && a.From <= last.To {
			last.To = max(last.To, a.To)
		} else if a.From < a.To {
			spans = append(spans, a)
		}
	}
	return spans
}

// legible pools steps that would otherwise show only how packets and beacons fall on them.
func (run *Run) legible(metric string) figure.Series {
	switch name := shortened(run.caption()); metric {
	case "delivery", "throughput":
		return figure.OverTime(name, run.pooledTraffic(), metric)
	case "jammed_share":
		return figure.OverTime(name, run.seeds, metric)
	default:
		return figure.Smoothed(name, run.seeds, metric, 4)
	}
}

func (run *Run) pooledTraffic() []metrics.Run {
	const enough = 20 // packets in a step
	var offered, points float64
	for _, e := range metrics.SeriesOf(run.seeds, "offered") {
		offered, points = offered+e.Mean, points+1
	}
	steps := int(min(6, math.Ceil(enough*points/max(offered, 1))))
	pooled := make([]metrics.Run, len(run.seeds))
	for i, seed := range run.seeds {
		pooled[i] = seed.Traffic(steps)
	}
	return pooled
}

// timeCharts shades only what all runs have in common.
func timeCharts(runs []*Run) (charts []figure.Chart) {
	spans, longest := runs[0].spans(), 0.0
	for _, run := range runs {
		own := run.spans()
		spans = slices.DeleteFunc(spans, func(s figure.Span) bool { return !slices.Contains(own, s) })
		longest = max(longest, run.seeds[0].StepSeconds*float64(len(run.seeds[0].Series["throughput"])))
	}
	unit, axis := 1.0, "time (s)"
	if longest > (5 * time.Hour).Seconds() {
		unit, axis = 3600, "time (h)"
	} else if longest > (10 * time.Minute).Seconds() {
		unit, axis = 60, "time (min)"
	}
	for i := range spans {
		spans[i].From, spans[i].To = spans[i].From/unit, spans[i].To/unit
	}
	for _, name := range []string{"delivery", "throughput", "jammed_share", "red_jammed", "eavesdrop_failed", "utility"} {
		chart := figure.Chart{Title: describe(name).title, X: axis, Share: describe(name).share, Spans: spans, NoLegend: len(runs) == 1}
		drawn := false
		for _, run := range runs {
			series := run.legible(name)
			for i, e := range series.Y {
				series.X[i] /= unit
				drawn = drawn || e.N > 0
			}
			chart.Series = append(chart.Series, series)
		}
		if drawn {
			charts = append(charts, chart)
		}
	}
	return charts
}
