package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/dipper-radio/dipper/agent/config"
	"github.com/dipper-radio/dipper/agent/input"
)

// addSetFlag adds --set, and returns where its values will be.
func addSetFlag(cmd *cobra.Command) *[]string {
	return cmd.Flags().StringArray("set", nil, "override a key of the file, as `a.b.0.c=VALUE`; may repeat")
}

// addJSONFlag adds --json.
func addJSONFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("json", false, "print JSON instead of text")
}

// printJSON writes a result as one object.
func printJSON[T any](w io.Writer, result T) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(result)
}

// addNodeFlags adds -c and --set, and returns what loads the node's file.
func addNodeFlags(cmd *cobra.Command) (load func() (*config.Node, error)) {
	path := cmd.Flags().StringP("config", "c", "", "the node's `FILE` (default $DIPPER_CONFIG, else ./node.yaml, else "+config.SystemFile+")")
	overrides := addSetFlag(cmd)
	return func() (*config.Node, error) {
		for _, named := range []string{*path, os.Getenv("DIPPER_CONFIG")} {
			if named != "" {
				return config.LoadNode(named, *overrides)
			}
		}
		if _, err := os.Lstat("node.yaml"); err == nil { // a directory that is closed to this user has none
			return config.LoadNode("node.yaml", *overrides)
		}
		if _, err := os.Lstat(config.SystemFile); !errors.Is(err, fs.ErrNotExist) {
			return config.LoadNode(config.SystemFile, *overrides)
		}
		return nil, &input.Error{
			Problem: "there is no node.yaml here or in " + filepath.Dir(config.SystemFile),
			Remedy:  "name the file with -c, or write one with 'dipper init'",
		}
	}
}

const maxSeeds = 100_000

// seedList is the value of --seeds, in the order given.
type seedList struct {
	seeds []uint64
	text  string
}

// addSeedsFlag adds --seeds, which is seed 1 alone by default.
func addSeedsFlag(cmd *cobra.Command) *[]uint64 {
	list := &seedList{seeds: []uint64{1}, text: "1"}
	cmd.Flags().Var(list, "seeds", "the seeds to run, such as 7, 1-30 or 1-5,9")
	return &list.seeds
}

func (l *seedList) String() string { return l.text }
func (l *seedList) Type() string   { return "SEEDS" }

func (l *seedList) Set(text string) (err error) {
	l.text = text
	l.seeds, err = parseNumbers(text, "seed", maxSeeds)
	return err
}

// parseNumbers reads a list such as 1-5,9 of at most limit different things.
func parseNumbers(text, thing string, limit int) (numbers []uint64, err error) {
	seen := map[uint64]bool{}
	for part := range strings.SplitSeq(text, ",") {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		first, errFirst := strconv.ParseUint(strings.TrimSpace(from), 10, 63)
		last, errLast := strconv.ParseUint(strings.TrimSpace(to), 10, 63)
		if errFirst != nil || errLast != nil || first > last {
			return nil, errors.New("write whole numbers and rising ranges, such as 7, 1-30 or 1-5,9")
		}
		if last-first >= uint64(limit-len(numbers)) {
			return nil, fmt.Errorf("one run takes at most %d %ss; split them over several", limit, thing)
		}
		for number := first; number <= last; number++ {
			if seen[number] {
				return nil, fmt.Errorf("%s %d would count twice; name it once", thing, number)
			}
			seen[number] = true
			numbers = append(numbers, number)
		}
	}
	return numbers, nil
}

// makeRunDir makes the directory for a run's files, and returns its name. That is out, the value
// of --out, which must be new or empty. With no out it is a fresh one under ./runs.
func makeRunDir(out, name string) (string, error) {
	if out == "" {
		return makeFreshDir(filepath.Join("runs", filepath.Base(name)+time.Now().Format("-20060102-150405")))
	}
	if err := os.MkdirAll(out, 0o755); err != nil {
		return "", &input.Error{File: "--out", Problem: err.Error(), Remedy: "name a new directory that you can write to"}
	}
	entries, err := os.ReadDir(out)
	if err == nil && len(entries) > 0 {
		err = &input.Error{File: "--out", Problem: out + " already holds files", Remedy: "name a new directory, so that no earlier run is overwritten"}
	}
	return out, err
}

func makeFreshDir(base string) (string, error) {
	if err := os.MkdirAll(filepath.Dir(base), 0o755); err != nil {
		return "", err
	}
	dir := base
	for n := 2; ; n++ {
		if err := os.Mkdir(dir, 0o755); !errors.Is(err, fs.ErrExist) {
			return dir, err
		}
		dir = fmt.Sprintf("%s-%d", base, n)
	}
}
