package metrics

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/dipper-radio/dipper/agent/input"
)

const filePrefix, fileSuffix = "seed-", ".json"

// Save writes a run into a directory, as seed-N.json. The file appears whole or not at all.
func (r *Run) Save(dir string) error {
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	path := filepath.Join(dir, fmt.Sprint(filePrefix, r.Seed, fileSuffix))
	if err := os.WriteFile(path+".part", append(data, '\n'), 0o644); err != nil {
		return err
	}
	return os.Rename(path+".part", path)
}

// Load reads the runs that were saved in a directory, in order of seed. There may be none.
func Load(dir string) ([]Run, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, input.Unreadable(dir, err)
	}
	var runs []Run
	for _, entry := range entries {
		if name := entry.Name(); strings.HasPrefix(name, filePrefix) && strings.HasSuffix(name, fileSuffix) {
			run, err := loadRun(filepath.Join(dir, name))
			if err != nil {
				return nil, err
			}
			runs = append(runs, run)
		}
	}
	return bySeed(runs), nil
}

func loadRun(path string) (r Run, err error) {
	const sizeLimit = 4 << 20
	data, err := input.ReadAll(path, sizeLimit)
	if err != nil {
		return r, err
	}
	if err = json.Unmarshal(data, &r); r.Version > Version {
		return r, &input.Error{File: path, Problem: fmt.Sprintf("these results have version %d", r.Version), Remedy: "read them with a newer Dipper"}
	}
	if err != nil || r.Version != Version || r.Digest == "" || len(r.Phases[All]) == 0 {
		return r, &input.Error{File: path, Problem: "this is not a whole file of results", Remedy: "remove it, and run that seed again"}
	}
	return r, nil
}

// Merge joins the parts of one experiment whose seeds were split. A seed that is in several parts
// counts once. [Summarize] then gives exactly the figures of a single run.
func Merge(runs []Run) ([]Run, error) {
	var merged []Run
	for _, r := range bySeed(runs) {
		if len(merged) == 0 {
			merged = append(merged, r)
			continue
		}
		switch last := merged[len(merged)-1]; {
		case r.Setup != last.Setup:
			return nil, &input.Error{Problem: fmt.Sprintf("seeds %d and %d come from different scenarios", last.Seed, r.Seed), Remedy: "merge only runs with the same settings"}
		case r.Seed != last.Seed:
			merged = append(merged, r)
		case r.Digest != last.Digest:
			return nil, &input.Error{Problem: fmt.Sprintf("seed %d has two different results", r.Seed), Remedy: "merge only runs made by one version of Dipper"}
		}
	}
	return merged, nil
}
