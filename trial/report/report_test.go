package report_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/dipper-radio/dipper/agent/input"
	"github.com/dipper-radio/dipper/trial/report"
	"github.com/dipper-radio/dipper/trial/store"
)

func TestPartsMergeIntoTheFiguresOfOneRun(t *testing.T) {
	t.Parallel()
	whole, want := simulate(t, []uint64{1, 2, 3, 5})
	late, _ := simulate(t, []uint64{5, 3, 2})
	early, _ := simulate(t, []uint64{1, 2})
	merged, single := save(t, late, early, late), save(t, whole)
	if got := merged.Runs[0]; len(merged.Runs) != 1 || !reflect.DeepEqual(got.Summary, want) || got.SeedList != "1-3,5" {
		t.Fatalf("got %+v\nwant %+v", got, want)
	}
	for _, file := range []string{"runs.csv", "metrics.csv", "seeds.csv", "series.csv"} {
		if read(merged.Data, file) != read(single.Data, file) {
			t.Errorf("%s differs from that of a single run", file)
		}
	}
	exported := slices.ContainsFunc(rows(merged, "metrics.csv"), func(row map[string]string) bool {
		e := want.Phases["attack"]["latency_p95_s"]
		return row["phase"] == "attack" && row["metric"] == "latency_p95_s" && row["mean"]+" "+row["ci99"] == fmt.Sprint(e.Mean, e.CI99)
	})
	if !exported {
		t.Error("the export lacks the exact latency")
	}
}

func TestRunsAreLabelledByWhatDiffers(t *testing.T) {
	t.Parallel()
	for want, runs := range map[string][]string{
		"demo":                            {""},
		"routing=resilient|routing=flood": {"", "node.routing=flood"},
		"jammers.0.stop=unset|jammers.0.stop=40s":   {"", "jammers.0.stop=40s"},
		"radio.power=14dBm|radio.power=10dBm":       {"", "node.radio.power=10dBm area.fading=2dB"},
		"demo: routing=dsr|demo: routing=flood|own": {"node.routing=dsr", "node.routing=flood", "name=own"},
	} {
		var dirs, got []string
		for _, overrides := range runs {
			dir, _ := simulate(t, []uint64{1}, strings.Fields(overrides)...)
			dirs = append(dirs, dir)
		}
		for _, run := range must(report.Load(dirs, nil)).Runs {
			got = append(got, run.Label)
		}
		if strings.Join(got, "|") != want {
			t.Errorf("got %q, want %s", got, want)
		}
	}
}

func TestEditedScenarioLabelsNothing(t *testing.T) {
	t.Parallel()
	dir, _ := simulate(t, []uint64{1})
	path := filepath.Join(dir, "scenario.yaml")
	for _, c := range []struct {
		old, with, label string
	}{{"\n", "\r\n", "demo"}, {"resilient", "flood", filepath.Base(dir)}} {
		check(t, os.WriteFile(path, []byte(strings.ReplaceAll(read(path), c.old, c.with)), 0o644))
		if run := save(t, dir).Runs[0]; run.Label != c.label || (len(run.Cautions) == 0) != (c.label == "demo") {
			t.Errorf("with %q: got the label %q and the cautions %q", c.with, run.Label, run.Cautions)
		}
	}
}

func TestBadDirectoriesAreRefused(t *testing.T) {
	t.Parallel()
	good, _ := simulate(t, []uint64{1})
	other, _ := simulate(t, []uint64{2}, "node.routing=flood")
	seed, blank := read(good, "seed-1.json"), read(newRecord(t, store.Info{}).end(t, 1e9), store.FileName)
	const userVersion = 63 // its last byte, in SQLite's header
	for want, files := range map[string]map[string]string{
		"there are no results":     {"notes.txt": ""},
		"no seed has finished":     {"scenario.yaml": "", "seed-1.json.part": "{"},
		"not a whole file":         {"seed-1.json": seed[:len(seed)/2]},
		"run that seed again":      {"seed-1.json": `{"version": 1}`},
		"a newer Dipper":           {"seed-1.json": `{"version": 2}`},
		"different scenarios":      {"seed-1.json": seed, "seed-2.json": read(other, "seed-2.json")},
		"two different results":    {"seed-1.json": strings.Replace(seed, `"digest":"`, `"digest":"0`, 1)},
		"not a database":           {store.FileName: strings.Repeat("damaged ", 100)},
		"not the record of a":      {store.FileName: ""},
		"malformed":                {store.FileName: blank[:len(blank)/2]},
		"its format is version 99": {store.FileName: blank[:userVersion] + "\x63" + blank[userVersion+1:]},
		"holds no events":          {store.FileName: blank},
	} {
		dir := t.TempDir()
		for name, text := range files {
			check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
		}
		_, err := report.Load([]string{good, dir}, nil)
		if bad, ok := errors.AsType[*input.Error](err); !ok || !strings.Contains(err.Error(), want) || !strings.Contains(bad.File, dir) || bad.Remedy == "" {
			t.Errorf("got %v, want an error about %s that says %q", err, dir, want)
		}
	}
}

func TestSaveNeverOverwrites(t *testing.T) {
	t.Parallel()
	dir, _ := simulate(t, []uint64{1})
	page := filepath.Join(t.TempDir(), "mine.html")
	check(t, os.WriteFile(page, []byte("mine"), 0o644))
	err := must(report.Load([]string{dir}, nil)).Save(page)
	if left := must(os.ReadDir(filepath.Dir(page))); err == nil || read(page) != "mine" || len(left) != 1 {
		t.Errorf("got %v, and the files %v", err, left)
	}
}
