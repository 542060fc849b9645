package cli

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestSeedsFlag(t *testing.T) {
	for text, want := range map[string][]uint64{
		"7": {7}, "0-2, 9": {0, 1, 2, 9},
		"": nil, "3-1": nil, "-1": nil, "1-3,2": nil, "1..3": nil, "0-9223372036854775807": nil,
	} {
		cmd := &cobra.Command{}
		seeds := addSeedsFlag(cmd)
		err := cmd.Flags().Set("seeds", text)
		if (err != nil) != (want == nil) || err == nil && !slices.Equal(*seeds, want) {
			t.Errorf("%q: got %v, %v; want %v", text, *seeds, err, want)
		}
	}
}

func FuzzParseNumbers(f *testing.F) {
	f.Add("0-2, 9")
	f.Fuzz(func(t *testing.T, text string) {
		const limit = 50
		numbers, err := parseNumbers(text, "seed", limit)
		different := len(slices.Compact(slices.Sorted(slices.Values(numbers))))
		if err == nil && (different == 0 || different > limit || different != len(numbers)) {
			t.Errorf("%q reads as %v", text, numbers)
		}
	})
}

func TestNoRunOverwritesAnother(t *testing.T) {
	t.Chdir(t.TempDir())
	first, errFirst := makeRunDir("", "../lab")
	second, errSecond := makeRunDir("", "../lab")
	if errFirst != nil || errSecond != nil || first == second || filepath.Dir(first) != "runs" {
		t.Errorf("got %q, %v and %q, %v", first, errFirst, second, errSecond)
	}
	if dir, err := makeRunDir(first, "lab"); err != nil || dir != first {
		t.Errorf("an empty directory gave %q, %v", dir, err)
	}
	if _, err := makeRunDir("runs", "lab"); err == nil {
		t.Error("a directory that holds runs was taken")
	}
}

func TestNodeFileSearch(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("DIPPER_CONFIG", "")
	if err := os.WriteFile("node.yaml", nil, 0o600); err != nil {
		t.Fatal(err)
	}
	cmd := &cobra.Command{}
	load := addNodeFlags(cmd)
	wantTried := func(file string) {
		t.Helper()
		if _, err := load(); err == nil || !strings.HasPrefix(err.Error(), file) {
			t.Errorf("got %v; want an error in %s", err, file)
		}
	}
	wantTried("node.yaml")
	t.Setenv("DIPPER_CONFIG", "environment.yaml")
	wantTried("environment.yaml")
	if err := cmd.ParseFlags([]string{"-c", "flag.yaml"}); err != nil {
		t.Fatal(err)
	}
	wantTried("flag.yaml")
}
