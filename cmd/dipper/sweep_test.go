package main

import (
	"encoding/json"
	"os/exec"
	"reflect"
	"testing"

	"github.com/dipper-radio/dipper/hal/testenv"
	"github.com/dipper-radio/dipper/sim/metrics"
)

func TestSweepSplitByGNUParallel(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	run := func(program string, args ...string) []byte {
		cmd := exec.CommandContext(t.Context(), program, args...)
		cmd.Dir, cmd.Env = dir, append(cmd.Environ(), "HOME="+dir)
		out, err := cmd.Output()
		if err != nil {
			t.Fatalf("%v: %v", cmd, err)
		}
		return out
	}
	run(testenv.Program(t, "parallel"), "dipper sim demo --seeds {1} --set node.routing={2} --out sweep/{2}-{1}",
		":::", "1-3", "3-5", "6", ":::", "dsr", "resilient")
	var merged struct{ Runs []metrics.Summary }
	if err := json.Unmarshal(run("dipper", "report", "sweep", "--json"), &merged); err != nil || len(merged.Runs) != 2 {
		t.Fatalf("got %d runs, %v", len(merged.Runs), err)
	}
	for i, routing := range []string{"dsr", "resilient"} {
		var single metrics.Summary
		err := json.Unmarshal(run("dipper", "sim", "demo", "--seeds", "1-6", "--set", "node.routing="+routing, "--json"), &single)
		if err != nil || !reflect.DeepEqual(merged.Runs[i], single) {
			t.Errorf("%s: the parts give\n%+v\nand one run gives\n%+v (%v)", routing, merged.Runs[i], single, err)
		}
	}
}
