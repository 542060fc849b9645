package sim_test

import (
	"reflect"
	"testing"
	"time"

	"github.com/dipper-radio/dipper/sim/metrics"
)

func TestPrefetchingChangesNoResult(t *testing.T) {
	for _, setting := range []string{
		"node.routing=resilient", "node.routing=flood", "node.routing=dsr", "node.routing=jam-aware",
		"node.vampire_defence=off", "node.vampire_defence=trust", "node.detector=threshold", "node.policy=actor-critic",
		"node.radio.channels=[2.412GHz, 2.437GHz, 2.462GHz]", "area.fading=3dB",
		"nodes.mobility.brownian=10m/s", "nodes.disk=45m", "vampires=[{kind: flood, share: 0.1, start: 2s}]",
		"jammers=[{kind: reactive, at: [0m, 0m], power: 10dBm, start: 2s}]",
	} {
		t.Run(setting, func(t *testing.T) {
			t.Parallel()
			result := func(prefetching bool) metrics.Run {
				w := builtIn(t, "speed", 1, "nodes.count=30", "nodes.disk=88m", "flows.0.random=4", "flows.0.hops=2", "warmup=1s", "duration=6s", setting)
				w.SetPrefetching(prefetching)
				w.At(2*time.Second, func() { w.Kill(1); w.Restart(2); w.FailRadio(3) })
				run := finish(t, w)
				if run.FramesSent < 200 {
					t.Fatalf("only %d frames were sent", run.FramesSent)
				}
				return run
			}
			if with, without := result(true), result(false); !reflect.DeepEqual(with, without) {
				t.Errorf("with prefetching: %v\nwithout: %v", with, without)
			}
		})
	}
}
