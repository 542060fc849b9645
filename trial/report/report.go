// Package report compares simulations, testbed runs and field trials on one self-contained page,
// and exports the data behind it.
package report

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/dipper-radio/dipper/agent/config"
	"github.com/dipper-radio/dipper/agent/input"
	"github.com/dipper-radio/dipper/sim"
	"github.com/dipper-radio/dipper/sim/metrics"
	"github.com/dipper-radio/dipper/sim/scenario"
	"github.com/dipper-radio/dipper/trial/debrief"
	"github.com/dipper-radio/dipper/trial/store"
)

// Report is some runs, in the order in which they were named.
type Report struct {
	Version int    `json:"version"`
	Page    string `json:"page,omitempty"` // where [Report.Save] put it
	Data    string `json:"data,omitempty"` // and the directory of its exports
	Runs    []*Run `json:"runs"`

	differing []string // the settings in which runs differ
}

// Kind says where a run's results come from.
type Kind string

// The kinds of run.
const (
	Simulation Kind = "simulation"
	Testbed    Kind = "testbed"
	Trial      Kind = "trial"
)

// Run is all seeds of one scenario, or one run in real time.
type Run struct {
	ID       string            `json:"id"` // A, B, ...
	Label    string            `json:"label"`
	Kind     Kind              `json:"kind"`
	Dirs     []string          `json:"dirs"`
	Settings map[string]string `json:"settings,omitempty"` // those in which the runs differ
	SeedList string            `json:"seed_list,omitempty"`
	metrics.Summary
	Debrief  *debrief.Debrief `json:"trial,omitempty"`
	Cautions []string         `json:"cautions,omitempty"`

	seeds  []metrics.Run
	source source
	replay []byte
}

// Load reads the results in some directories, or else in the directories inside them. Parts of
// one simulation that was split by seed become one run. The settings, which may be nil, are those
// of the nodes in any trial that was recorded with no plan.
func Load(dirs []string, nodes *config.Settings) (*Report, error) {
	r := &Report{Version: metrics.Version}
	var read []fs.FileInfo
	for _, named := range dirs {
		found, err := resultsIn(named)
		if err != nil {
			return nil, err
		}
		for _, dir := range found {
			info, err := os.Stat(dir)
			if err != nil {
				return nil, input.Unreadable(dir, err)
			}
			if slices.ContainsFunc(read, func(other fs.FileInfo) bool { return os.SameFile(info, other) }) {
				continue
			}
			read = append(read, info)
			if err := r.add(dir, nodes); err != nil {
				return nil, err
			}
		}
	}
	for _, run := range r.Runs {
		if err := run.summarize(); err != nil {
			return nil, err
		}
	}
	r.label()
	return r, nil
}

func exists(path ...string) bool {
	_, err := os.Lstat(filepath.Join(path...))
	return err == nil
}

func holdsResults(dir string) bool {
	seeds, _ := fs.Glob(os.DirFS(dir), "seed-*.json")
	return len(seeds) > 0 || exists(dir, store.FileName)
}

func resultsIn(dir string) (found []string, err error) {
	const remedy = "name the --out directory of dipper sim, testbed or trial"
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return nil, &input.Error{File: dir, Problem: "this is not a directory", Remedy: remedy}
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, input.Unreadable(dir, err)
	}
	if holdsResults(dir) {
		return []string{dir}, nil
	}
	for _, entry := range entries {
		// A part that has only begun must not drop out of a sweep unnoticed.
		if inner := filepath.Join(dir, entry.Name()); holdsResults(inner) || exists(inner, sim.ScenarioFile) {
			found = append(found, inner)
		}
	}
	if len(found) == 0 && exists(dir, sim.ScenarioFile) {
		return []string{dir}, nil
	}
	if len(found) == 0 {
		return nil, &input.Error{File: dir, Problem: "there are no results here", Remedy: remedy}
	}
	return found, nil
}

func (r *Report) add(dir string, nodes *config.Settings) error {
	seeds, err := metrics.Load(dir)
	switch {
	case err != nil:
		return err
	case exists(dir, store.FileName):
		return r.addRecord(dir, seeds, nodes)
	case len(seeds) == 0:
		return &input.Error{File: dir, Problem: "no seed has finished here", Remedy: "wait for the run, run it again, or leave this directory out"}
	}
	if _, err := metrics.Merge(seeds); err != nil {
		return blame(dir, err)
	}
	i := slices.IndexFunc(r.Runs, func(run *Run) bool { return run.Kind == Simulation && run.seeds[0].Setup == seeds[0].Setup })
	if i < 0 {
		i, r.Runs = len(r.Runs), append(r.Runs, &Run{Kind: Simulation})
	}
	run := r.Runs[i]
	run.Dirs, run.seeds = append(run.Dirs, dir), append(run.seeds, seeds...)
	if run.source.Text == "" {
		run.source = sourceBeside(dir, seeds[0].Setup)
	}
	return nil
}

func blame(dir string, err error) error {
	if bad, ok := errors.AsType[*input.Error](err); ok {
		bad.File = dir
	}
	return err
}

func (r *Report) addRecord(dir string, own []metrics.Run, nodes *config.Settings) error {
	record, err := store.Read(dir)
	if err != nil {
		return err
	}
	if len(record.Events) == 0 || record.Ended.Sub(record.Started) < time.Millisecond {
		return &input.Error{File: dir, Problem: "this record holds no events of a run", Remedy: "fetch them with 'dipper trial --finish' or --import, or leave this directory out"}
	}
	run := &Run{Kind: Trial, Dirs: []string{dir}, source: sourceOf(record.Source)}
	site := run.source.scenario
	if site == nil && nodes != nil {
		site = new(scenario.Scenario)
		site.SetDefaults()
		site.Node = *nodes
	}
	d := debrief.Of(record, site)
	if exists(dir, sim.ScenarioFile) {
		run.Kind = Testbed
	}
	if len(own) == 1 {
		d.Adopt(own[0])
		run.SeedList = seedList(own)
	}
	run.Debrief, run.seeds, run.Cautions = d, []metrics.Run{d.Run}, d.Cautions
	if record.Unfinished {
		run.Cautions = append(run.Cautions, "The run had not ended when its record stopped. Packets still on their way count as lost.")
	}
	if run.replay, err = d.Replay(); err != nil {
		run.replay, run.Cautions = nil, append(run.Cautions, fmt.Sprintf("There is no scenario to replay the site: %v.", err))
	}
	r.Runs = append(r.Runs, run)
	return nil
}

func (run *Run) summarize() (err error) {
	if run.seeds, err = metrics.Merge(run.seeds); err != nil {
		return blame(run.where(), err)
	}
	run.Summary = metrics.Summarize(run.seeds)
	if run.Kind == Simulation {
		run.SeedList = seedList(run.seeds)
		if run.source.Text == "" {
			run.Cautions = append(run.Cautions, "Its "+sim.ScenarioFile+" is missing or has been changed, so its settings are not shown.")
		}
	}
	return nil
}
