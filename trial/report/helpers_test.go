package report_test

import (
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/sim"
	"github.com/dipper-radio/dipper/sim/metrics"
	"github.com/dipper-radio/dipper/sim/scenario"
	"github.com/dipper-radio/dipper/trial/report"
	"github.com/dipper-radio/dipper/trial/store"
)

var epoch = time.Date(2026, 6, 1, 12, 0, 0, 0, time.UTC)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// simulate stores seeds of a short scenario, as dipper sim does.
func simulate(tb testing.TB, seeds []uint64, overrides ...string) (string, metrics.Summary) {
	dir := tb.TempDir()
	e := must(sim.Prepare(must(scenario.Load("demo", overrides))))
	return dir, metrics.Summarize(must(e.Run(tb.Context(), sim.Batch{Seeds: seeds, Dir: dir})))
}

// save writes a report, and returns it.
func save(tb testing.TB, dirs ...string) *report.Report {
	tb.Helper()
	r, err := report.Load(dirs, nil)
	check(tb, err)
	check(tb, r.Save(filepath.Join(must(os.MkdirTemp(tb.ArtifactDir(), "")), "report.html")))
	return r
}

func read(path ...string) string { return string(must(os.ReadFile(filepath.Join(path...)))) }

// rows reads an export, each row by the names of its columns.
func rows(r *report.Report, file string) (all []map[string]string) {
	records := must(csv.NewReader(strings.NewReader(read(r.Data, file))).ReadAll())
	for _, record := range records[1:] {
		row := map[string]string{}
		for i, name := range records[0] {
			row[name] = record[i]
		}
		all = append(all, row)
	}
	return all
}

// record is a trial's store as a test writes it.
type record struct {
	*store.Store
	dir  string
	seqs map[frame.NodeID]uint64

	probeEvery uint64 // events of a node
}

func newRecord(tb testing.TB, info store.Info) *record {
	r := &record{dir: must(os.MkdirTemp(tb.ArtifactDir(), "")), seqs: map[frame.NodeID]uint64{}, probeEvery: 1}
	r.Store, info.Started = must(store.Open(r.dir)), epoch
	check(tb, r.Describe(info))
	return r
}

// add stores an event of a real node that booted at the start, and whose clock is a year behind.
func (r *record) add(at time.Duration, node frame.NodeID, e event.Event) {
	r.seqs[node]++
	now, boot := epoch.Add(at), event.Boot(fmt.Sprint("boot", node))
	r.Add(event.Record{Node: node, Boot: boot, Seq: r.seqs[node], Mono: at, Time: now.AddDate(-1, 0, 0), Radio: event.Real, Event: e}, now, nil)
	if r.seqs[node]%r.probeEvery == 0 {
		r.AddProbe(store.Probe{Node: node, Boot: boot, Mono: at, Asked: now, Answered: now})
	}
}

func (r *record) end(tb testing.TB, at time.Duration) string {
	check(tb, r.End(epoch.Add(at)))
	check(tb, r.Close())
	return r.dir
}

// rehearse records one seed of a scenario as if it were a trial. Its jammers are marked as real
// ones, so the report is told neither their positions nor their power.
func rehearse(tb testing.TB, name string, seed uint64, overrides ...string) (string, *sim.World) {
	s := must(scenario.Load(name, overrides))
	told := *s
	told.Jammers, told.Area.PathLoss, told.Area.Shadowing = nil, scenario.PathLoss{Exponent: 2, At1m: 40}, 0
	var r *record
	world := must(sim.New(s, seed, sim.Options{OnEvent: func(at time.Duration, e event.Record) { r.add(at, e.Node, e.Event) }}))
	info := store.Info{Title: name, Warmup: s.Warmup, Deadline: s.Deadline, Source: string(told.YAML()), Positions: map[frame.NodeID]hal.Position{}}
	for _, id := range world.Nodes() {
		info.Positions[id] = world.Position(id)
	}
	r = newRecord(tb, info)
	r.probeEvery = 4
	for _, j := range s.Jammers {
		check(tb, r.Mark(store.Mark{At: epoch.Add(j.Start), Text: "jammer on", Phase: true, Jammer: &store.Jammer{On: true, Real: true}}))
	}
	check(tb, world.Run(tb.Context(), func(float64) {}))
	return r.end(tb, s.Duration), world
}
