package report

import (
	"bytes"
	"encoding/csv"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/dipper-radio/dipper/sim/figure"
	"github.com/dipper-radio/dipper/sim/metrics"
)

// export is one file of the data behind the page.
type export struct {
	Name string
	Data []byte
}

// sheet is a CSV file that all runs add their rows to.
type sheet struct {
	bytes.Buffer
	rows *csv.Writer
}

type sheets map[string]*sheet

// write adds a row, after the run that it belongs to. Buffers take everything, so nothing fails.
func (all sheets) write(file string, run *Run, heads []column, row ...cell) {
	s := all[file]
	if s == nil {
		s = &sheet{}
		s.rows, all[file] = csv.NewWriter(s), s
		keys := []string{"run", "label"}
		for _, c := range heads {
			keys = append(keys, inert(c.Key))
		}
		_ = s.rows.Write(keys)
	}
	if row == nil {
		return
	}
	fields := append(make([]string, 0, 2+len(row)), run.ID, inert(run.Label))
	for _, c := range row {
		if c.Number {
			fields = append(fields, c.Plain)
		} else {
			fields = append(fields, inert(c.Plain))
		}
	}
	_ = s.rows.Write(fields)
}

// inert puts an apostrophe before text that a spreadsheet would run as a formula.
func inert(words string) string {
	if first := strings.TrimLeftFunc(words, unicode.IsSpace); first != "" && strings.ContainsRune("=+-@＝＋－＠", []rune(first)[0]) {
		return "'" + words
	}
	return words
}

func figureOf(value float64) cell { return cell{Plain: plain(value), Number: true} }

func estimateCells(e metrics.Estimate) []cell {
	interval := blank
	if e.N > 1 {
		interval = figureOf(e.CI99)
	}
	return []cell{figureOf(e.Mean), interval, count(e.N)}
}

var (
	estimateColumns = columns("", "mean", "", "ci99", "", "n")
	metricColumns   = slices.Concat(columns("", "phase", "", "metric"), estimateColumns)
	seriesColumns   = slices.Concat(columns("", "metric", "", "time_s"), estimateColumns)
)

func (r *Report) writeRun(all sheets, run *Run, names []string) {
	heads := columns("", "kind", "", "seeds", "", "frames_sent", "", "digest")
	row := []cell{text(run.Kind), count(run.Seeds), count(run.FramesSent), text(run.Digest)}
	for _, key := range r.differing {
		heads, row = append(heads, column{Key: key}), append(row, text(run.Settings[key]))
	}
	all.write("runs.csv", run, heads, row...)

	heads = columns("", "seed", "", "phase")
	for _, name := range names {
		heads = append(heads, column{Key: name})
	}
	for _, phase := range []string{metrics.Before, metrics.Attack, metrics.All} {
		if run.estimate(phase, "throughput").N == 0 {
			continue
		}
		for _, name := range names {
			if e := run.estimate(phase, name); e.N > 0 {
				all.write("metrics.csv", run, metricColumns, append([]cell{text(phase), text(name)}, estimateCells(e)...)...)
			}
		}
		for _, seed := range run.seeds {
			row = []cell{count(seed.Seed), text(phase)}
			for _, name := range names {
				value := blank
				if v, known := seed.Phases[phase][name]; known {
					value = figureOf(v)
				}
				row = append(row, value)
			}
			all.write("seeds.csv", run, heads, row...)
		}
	}
	for _, name := range names {
		series := figure.OverTime("", run.seeds, name)
		for i, e := range series.Y {
			if e.N > 0 {
				all.write("series.csv", run, seriesColumns, append([]cell{text(name), figureOf(series.X[i])}, estimateCells(e)...)...)
			}
		}
	}
}

func (run *Run) replayName() string { return run.ID + "-replay.yaml" }

func (r *Report) exports() (files []export, err error) {
	all, names := sheets{}, namesIn(r.Runs)
	for _, run := range r.Runs {
		if r.writeRun(all, run, names); run.Debrief == nil {
			continue
		}
		for _, t := range []table{
			run.phasesTable(), run.detectionsTable(), run.sightingsTable(), run.nodesTable(),
			run.linksTable(), run.gapsTable(), run.clocksTable(), run.marksTable(),
		} {
			all.write(t.File, run, t.Columns)
			for _, row := range t.Rows {
				all.write(t.File, run, t.Columns, row...)
			}
		}
		site, err := run.geoJSON()
		if err != nil {
			return nil, err
		}
		files = append(files, export{run.ID + "-map.geojson", site}, export{run.replayName(), run.replay})
	}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		all[name].rows.Flush()
		files = append(files, export{name, all[name].Bytes()})
	}
	return slices.DeleteFunc(files, func(f export) bool { return f.Data == nil }), nil
}
