package report

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/goccy/go-yaml"

	"github.com/dipper-radio/dipper/agent/config/yamldoc"
	"github.com/dipper-radio/dipper/agent/input"
	"github.com/dipper-radio/dipper/sim"
	"github.com/dipper-radio/dipper/sim/metrics"
	"github.com/dipper-radio/dipper/sim/scenario"
)

// source is the scenario or plan of a run. The zero value is one that is unknown.
type source struct {
	Text     string
	scenario *scenario.Scenario
	settings map[string]string // by the keys that --set takes
}

// sourceBeside believes the scenario in a directory only if the results came from it.
func sourceBeside(dir, setup string) source {
	const sizeLimit = 16 << 20
	text, err := input.ReadAll(filepath.Join(dir, sim.ScenarioFile), sizeLimit)
	if text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")); err != nil || metrics.Digest(text) != setup {
		return source{}
	}
	return sourceOf(string(text))
}

// sourceOf checks nothing, since the run may have used files and methods that are not here.
func sourceOf(text string) source {
	s := source{Text: text, settings: map[string]string{}}
	site := new(scenario.Scenario)
	if document, err := yamldoc.Parse(sim.ScenarioFile, []byte(text), nil); err == nil && document.Decode(site) == nil {
		s.scenario = site
	}
	var tree map[string]any
	if yaml.Unmarshal([]byte(text), &tree) == nil {
		for key, value := range tree {
			s.flatten(key, value)
		}
	}
	return s
}

func (s source) flatten(key string, value any) {
	switch value := value.(type) {
	case map[string]any:
		for name, inner := range value {
			s.flatten(key+"."+name, inner)
		}
	case []any:
		if key == "nodes.list" {
			s.settings[key] = fmt.Sprintf("%d nodes, layout %.6s", len(value), metrics.Digest(fmt.Append(nil, value)))
			return
		}
		var words []string
		for i, item := range value {
			if _, nested := item.(map[string]any); nested {
				s.flatten(fmt.Sprint(key, ".", i), item)
			} else {
				words = append(words, fmt.Sprint(item))
			}
		}
		if len(words) > 0 {
			s.settings[key] = "[" + strings.Join(words, ", ") + "]"
		}
	default:
		s.settings[key] = fmt.Sprint(value)
	}
}

func (run *Run) setting(key string) string { return cmp.Or(run.source.settings[key], "unset") }

// label names each run by the fewest settings that tell it from the others.
func (r *Report) label() {
	known := slices.DeleteFunc(slices.Clone(r.Runs), func(run *Run) bool { return len(run.source.settings) == 0 })
	r.differing = differences(known)
	names := make([]string, len(r.Runs))
	for i, run := range r.Runs {
		run.ID, run.Label = letters(i), run.name()
		names[i] = run.Label
	}
	for _, run := range known {
		run.Settings = map[string]string{}
		for _, key := range r.differing {
			run.Settings[key] = run.setting(key)
		}
	}
	for _, run := range known {
		namesakes := slices.DeleteFunc(slices.Clone(known), func(other *Run) bool { return other.name() != run.name() })
		var words []string
		for _, key := range telling(namesakes) {
			words = append(words, strings.TrimPrefix(key, "node.")+"="+run.setting(key))
		}
		if len(words) > 0 && len(namesakes) < len(r.Runs) {
			words[0] = run.Label + ": " + words[0]
		}
		run.Label = cmp.Or(strings.Join(words, ", "), run.Label)
	}
	r.qualify(func(run *Run) string { return string(run.Kind) })
	r.qualify((*Run).where)
	for _, run := range r.Runs {
		run.Label = printable(run.Label)
	}
}

func differences(runs []*Run) []string {
	keys := map[string]bool{}
	for _, run := range runs {
		for key, value := range run.source.settings {
			if !keys[key] && slices.ContainsFunc(runs, func(other *Run) bool { return other.setting(key) != value }) {
				keys[key] = true
			}
		}
	}
	// What users vary comes before what follows from it, such as the loss at one metre.
	rank := func(key string) int { return -slices.Index([]string{"node", "name"}, strings.Split(key, ".")[0]) }
	return slices.SortedFunc(maps.Keys(keys), func(a, b string) int { return cmp.Or(rank(a)-rank(b), strings.Compare(a, b)) })
}

// telling is all differences if they are few, or else those that each set more runs apart.
func telling(runs []*Run) (keys []string) {
	const few = 2
	all := differences(runs)
	if len(all) <= few {
		return all
	}
	groups := func(keys []string) int {
		seen := map[string]bool{}
		for _, run := range runs {
			values := ""
			for _, key := range keys {
				values += run.setting(key) + "\n"
			}
			seen[values] = true
		}
		return len(seen)
	}
	for _, key := range all {
		if more := append(slices.Clip(keys), key); groups(more) > groups(keys) {
			keys = more
		}
	}
	return keys
}

// qualify adds a detail to the labels that only it tells apart.
func (r *Report) qualify(detail func(*Run) string) {
	var alike []*Run
	for _, run := range r.Runs {
		if slices.ContainsFunc(r.Runs, func(other *Run) bool { return other.Label == run.Label && detail(other) != detail(run) }) {
			alike = append(alike, run)
		}
	}
	for _, run := range alike {
		run.Label += " (" + detail(run) + ")"
	}
}

func (run *Run) name() string {
	if run.Debrief != nil && run.Debrief.Title != "" {
		return run.Debrief.Title
	}
	return cmp.Or(run.source.settings["name"], filepath.Base(run.Dirs[0]))
}

func (run *Run) where() string {
	if len(run.Dirs) > 2 {
		return fmt.Sprintf("%s and %d more", run.Dirs[0], len(run.Dirs)-1)
	}
	return strings.Join(run.Dirs, " and ")
}

// letters counts as a spreadsheet's columns do.
func letters(i int) string {
	if i < 26 {
		return string(rune('A' + i))
	}
	return letters(i/26-1) + letters(i%26)
}

// printable keeps users' text from steering a terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}

// seedList has the form that --seeds takes, so a part that is missing shows.
func seedList(runs []metrics.Run) string {
	var ranges []string
	for i := 0; i < len(runs); i++ {
		first := runs[i].Seed
		for i+1 < len(runs) && runs[i+1].Seed == runs[i].Seed+1 {
			i++
		}
		if last := runs[i].Seed; last > first {
			ranges = append(ranges, fmt.Sprintf("%d-%d", first, last))
		} else {
			ranges = append(ranges, fmt.Sprint(first))
		}
	}
	return strings.Join(ranges, ",")
}
