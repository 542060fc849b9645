package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"testing"

	"github.com/dipper-radio/dipper/sim/metrics"
)

// The test binary stands in for the program, also when the testbed starts an agent.
func TestMain(m *testing.M) {
	if os.Getenv("DOWNHILL_MAIN") != "" {
		main()
	}
	m.Run()
}

func delivery(t *testing.T, args ...string) float64 {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), os.Args[0], append(args, "line.yaml", "--json")...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "DOWNHILL_MAIN=1"), t.Output()
	out, err := cmd.Output()
	var summary metrics.Summary
	if err == nil {
		err = json.Unmarshal(out, &summary)
	}
	if err != nil {
		t.Fatal(err)
	}
	return summary.Phases[metrics.All]["delivery"].Mean
}

func TestInTheSimulator(t *testing.T) {
	if got := delivery(t, "sim"); got < 0.95 {
		t.Errorf("delivery is %v", got)
	}
	if got := delivery(t, "sim", "--set", "node.methods.downhill.sink=1"); got != 0 {
		t.Errorf("with the sink elsewhere, delivery is %v", got)
	}
}

func TestThroughAnAgent(t *testing.T) {
	if got := delivery(t, "testbed", "--for", "15s", "--out", t.TempDir()); got < 0.5 {
		t.Errorf("delivery is %v", got)
	}
}
