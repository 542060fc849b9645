package sim_test

import (
	"testing"
	"time"

	"github.com/dipper-radio/dipper/sim"
	"github.com/dipper-radio/dipper/sim/metrics"
	"github.com/dipper-radio/dipper/sim/scenario"
)

const ms = time.Millisecond

// line is three nodes of which only neighbours hear each other, on the radio that follows it.
const line = `
duration: 5m
warmup: 1m
area: {path_loss: {exponent: 6, at_1m: 0dB}}
nodes: {list: [{id: 1, at: [0m, 0m]}, {id: 2, at: [100m, 0m]}, {id: 3, at: [200m, 0m]}]}
flows: [{from: 1, to: 3, every: 5s, bytes: 64}]
node:
  radio: `

const lora = `{chip: sx1276, modem: lora, sf: 7, bandwidth: 500kHz, power: 14dBm, region: US915, channels: [903MHz]}`

func build(t testing.TB, text string, options sim.Options, overrides ...string) *sim.World {
	t.Helper()
	s, err := scenario.Parse("test.yaml", []byte(text), overrides)
	if err != nil {
		t.Fatal(err)
	}
	w, err := sim.New(s, 1, options)
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func prepare(t testing.TB, name string, overrides ...string) *sim.Experiment {
	t.Helper()
	s, err := scenario.Load(name, overrides)
	if err != nil {
		t.Fatal(err)
	}
	e, err := sim.Prepare(s)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func builtIn(t testing.TB, name string, seed uint64, overrides ...string) *sim.World {
	t.Helper()
	w, err := prepare(t, name, overrides...).NewWorld(seed, sim.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func finish(t testing.TB, w *sim.World) metrics.Run {
	t.Helper()
	if err := w.Run(t.Context(), nil); err != nil {
		t.Fatal(err)
	}
	return w.Result()
}
