package sim_test

import (
	"testing"

	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/mesh"
	"github.com/dipper-radio/dipper/sim"
	"github.com/dipper-radio/dipper/sim/metrics"
)

// quiet measures the paper's network for a while before its jammers start.
func quiet(t *testing.T, overrides ...string) map[string]float64 {
	t.Helper()
	return finish(t, builtIn(t, "paper", 1, append(overrides, "duration=5s")...)).Phases[metrics.All]
}

func TestLearnersDeliverAndTheirWeightsMatter(t *testing.T) {
	scripted := quiet(t)
	for _, name := range []string{"q-learning", "actor-critic"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if learnt := quiet(t, "node.policy="+name); learnt["delivery"] < 0.85*scripted["delivery"] {
				t.Errorf("it delivers %v, and the script %v", learnt["delivery"], scripted["delivery"])
			}
			secure := quiet(t, "node.policy="+name, "cancellation=true", "node.methods."+name+".weights.cooperative_jamming=30")
			if secure["eavesdrop_failed"] < 2*scripted["eavesdrop_failed"] || secure["delivery"] < 0.85*scripted["delivery"] {
				t.Errorf("with security weighted up: %v\nscripted: %v", secure, scripted)
			}
		})
	}
}

func TestOwnJammingHurtsUnlessCancelled(t *testing.T) {
	t.Parallel()
	raw, cancelled := quiet(t, "node.policy=fixed-roles"), quiet(t, "node.policy=fixed-roles", "cancellation=true")
	if raw["own_jamming_s"] == 0 || cancelled["own_jamming_s"] == 0 || raw["delivery"] > 0.8*cancelled["delivery"] {
		t.Errorf("without cancellation: %v\nwith it: %v", raw, cancelled)
	}
}

func TestTheLiteralLearnerCollapses(t *testing.T) {
	t.Parallel()
	run := finish(t, builtIn(t, "paper", 1, "duration=2500ms", "node.policy=q-learning",
		"node.methods.q-learning={mask: false, optimistic: false, literal_rewards: true}"))
	if got := run.Phases[metrics.All]; got["delivery"] > 0.5 || got["own_jamming_s"] == 0 {
		t.Errorf("got %v", got)
	}
}

// A jammer deafens node 2, on the straight way from 1 to 3. Node 4 is on a detour.
const detour = `
duration: 4s
warmup: 2s
deadline: 1s
area: {path_loss: {exponent: 6, at_1m: 0dB}}
nodes: {list: [{id: 1, at: [0m, 0m]}, {id: 2, at: [60m, 0m]}, {id: 3, at: [120m, 0m]}, {id: 4, at: [60m, 35m]}]}
flows: [{from: 1, to: 3, every: 50ms}]
jammers: [{kind: constant, at: [60m, -2m], power: -40dBm, start: 1s}]
node:
  beacon: 500ms
  detector: threshold
  radio: {chip: ideal, frame_time: 1ms, noise_floor: -94dBm, min_sinr: 5dB, power: 25dBm, channels: [2.44GHz]}
`

func TestOnlyTheEnhancedMethodsGoAroundAHole(t *testing.T) {
	for routing, around := range map[string]bool{"min-distance": false, "jam-avoiding": true, "jam-aware": true} {
		got := finish(t, build(t, detour, sim.Options{}, "node.routing="+routing, "node.vampire_defence=off")).Phases[metrics.All]["delivery"]
		if around && got < 0.95 || !around && got > 0.5 {
			t.Errorf("%s delivers %v", routing, got)
		}
	}
}

// With no detour, node 2 says that it is jammed and can still relay.
func TestAHoleIsCrossedAsALastResort(t *testing.T) {
	for _, routing := range []string{"jam-avoiding", "jam-aware"} {
		for setting, crosses := range map[string]bool{"{}": true, "{last_resort: false}": false} {
			got := finish(t, build(t, detour, sim.Options{}, "node.routing="+routing, "node.methods."+routing+"="+setting,
				"nodes.list=[{id: 1, at: [0m, 0m]}, {id: 2, at: [55m, 0m]}, {id: 3, at: [110m, 0m]}]",
				"jammers.0.at=[55m, -2m]", "jammers.0.power=-69dBm")).Phases[metrics.All]
			if got["jammed_share"] == 0 || crosses && got["delivery"] < 0.95 || !crosses && got["delivery"] > 0 {
				t.Errorf("%s with %s: %v", routing, setting, got)
			}
		}
	}
}

// From node 1, the way through 2 is shorter, but the way through 3 starts with the longer hop,
// which equation 2 divides by an angle near π.
func TestJamAwareWeighsTheFirstHopByItsAngle(t *testing.T) {
	for routing, want := range map[string]frame.NodeID{"jam-avoiding": 2, "jam-aware": 3} {
		var relay frame.NodeID
		options := sim.Options{OnDelivery: func(_ frame.NodeID, d mesh.Delivery) { relay = d.Trail[len(d.Trail)-1].Node }}
		finish(t, build(t, detour, options, "node.routing="+routing, "jammers=[]", "flows.0.to=4",
			"nodes.list=[{id: 1, at: [0m, 0m]}, {id: 2, at: [35m, 0m]}, {id: 3, at: [59m, 19m]}, {id: 4, at: [90m, 0m]}]"))
		if relay != want {
			t.Errorf("%s goes through node %d", routing, relay)
		}
	}
}
