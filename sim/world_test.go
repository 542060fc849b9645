package sim_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/jam"
	"github.com/dipper-radio/dipper/agent/mesh"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/sim"
	"github.com/dipper-radio/dipper/sim/metrics"
	"github.com/dipper-radio/dipper/sim/scenario"
)

func TestEveryRadioCarriesALine(t *testing.T) {
	for radio, loss := range map[string]string{
		lora: "0dB",
		`{chip: rnode, sf: 7, bandwidth: 500kHz, power: 14dBm, region: US915, channels: [903MHz]}`:          "0dB",
		`{chip: sx1276, modem: fsk, bitrate: 50kbps, power: 14dBm, region: IN865, channels: [866MHz]}`:      "-12dB",
		`{chip: nrf24, bitrate: 250kbps, power: 0dBm, region: ISM2400, channels: [2.44GHz]}`:                "-38dB",
		`{chip: nrf5, bitrate: 1Mbps, power: 0dBm, region: ISM2400, channels: [2.44GHz]}`:                   "-47dB",
		`{chip: ideal, bitrate: 1Mbps, noise_floor: -94dBm, min_sinr: 12dB, power: 0dBm, channels: [1GHz]}`: "-50dB",
	} {
		var relayed bool
		options := sim.Options{OnDelivery: func(_ frame.NodeID, d mesh.Delivery) { relayed = len(d.Trail) == 2 }}
		all := finish(t, build(t, line+radio, options, "area.path_loss.at_1m="+loss)).Phases[metrics.All]
		if all["delivery"] < 0.97 || !relayed || all["loops"]+all["duplicates"]+all["duty_violations"] > 0 {
			t.Errorf("%s: relayed is %v, and results are %v", radio, relayed, all)
		}
	}
}

var short = []string{"duration=4m", "warmup=1m", "jammers.0.start=2m", "nodes.count=15", "nodes.disk=2km"}

func TestResultsDoNotDependOnCoresOrOnLookingOn(t *testing.T) {
	t.Parallel()
	e := prepare(t, "holes", short...)
	var summaries []metrics.Summary
	for _, batch := range []sim.Batch{{Seeds: []uint64{1, 2, 3}, Jobs: 1}, {Seeds: []uint64{3, 1, 2}, Jobs: 3, Dir: t.TempDir(), Events: true}} {
		runs, err := e.Run(t.Context(), batch)
		if err != nil {
			t.Fatal(err)
		}
		summaries = append(summaries, metrics.Summarize(runs))
	}
	if summaries[0].FramesSent == 0 || !reflect.DeepEqual(summaries[0], summaries[1]) {
		t.Errorf("one core gave %v\nand three %v", summaries[0], summaries[1])
	}
}

func TestAnInterruptKeepsFinishedSeeds(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	batch := sim.Batch{Seeds: []uint64{1, 2, 3}, Jobs: 1, Dir: t.TempDir(), Options: func(seed uint64) sim.Options {
		if seed == 2 {
			cancel()
		}
		return sim.Options{}
	}}
	runs, err := prepare(t, "holes", short...).Run(ctx, batch)
	stored, _ := metrics.Load(batch.Dir)
	if !errors.Is(err, context.Canceled) || len(runs) != 1 || !reflect.DeepEqual(stored, runs) {
		t.Errorf("got %d runs, %d stored, and %v", len(runs), len(stored), err)
	}
}

// tap passes each run of samples to a function, as well as to the detector.
type tap struct {
	jam.Detector
	sampled func(jam.Run)
}

func (t tap) Sampled(run jam.Run) {
	t.sampled(run)
	t.Detector.Sampled(run)
}

func tapNode(id frame.NodeID, sampled func(*sim.World, jam.Run)) sim.Options {
	return sim.Options{Configure: func(w *sim.World, c *mesh.Config) {
		if inner := c.Detector; c.ID == id {
			c.Detector = func(env jam.Env) jam.Detector { return tap{inner(env), func(run jam.Run) { sampled(w, run) }} }
		}
	}}
}

func TestAQuietNodeIsCheapYetSeesAJammerAtOnce(t *testing.T) {
	const onset = 50 * time.Minute
	for _, live := range []bool{false, true} {
		var runs int
		var covered, seen time.Duration
		w := build(t, line+lora, tapNode(1, func(w *sim.World, run jam.Run) {
			runs, covered = runs+1, covered+time.Duration(run.Samples)*run.Period
			if run.Level > -70 && seen == 0 {
				seen = w.Now()
			}
		}), "duration=1h", "flows=[]")
		jammer := scenario.Jammer{Kind: scenario.Constant, Power: 0, Start: onset}
		if live {
			w.RunUntil(onset)
		}
		if _, err := w.AddJammer(jammer, hal.Position{Y: 10}); err != nil {
			t.Fatal(err)
		}
		w.RunUntil(onset + 100*ms)
		if seen < onset || runs > 3000 || covered > w.Now() || covered < onset*99/100 {
			t.Errorf("live %v: saw the jammer at %v, after %d runs that cover %v", live, seen, runs, covered)
		}
	}
}

func TestASecondChannelCarriesTheLinePastAJammer(t *testing.T) {
	used := map[hal.Hertz]bool{}
	w := build(t, line+lora+"\njammers: [{kind: constant, covers: 1, at: [110m, 0m], power: 0dBm, start: 2m}]",
		sim.Options{OnTransmission: func(sent sim.Transmission) { used[sent.Frequency] = true }},
		"node.radio.channels=[903MHz, 905MHz]", "duration=10m", "warmup=6m")
	if delivery := finish(t, w).Phases[metrics.All]["delivery"]; delivery < 0.9 || len(used) != 2 {
		t.Errorf("delivery %v on %v", delivery, used)
	}
}

func TestAnNRF24ReadsOneBit(t *testing.T) {
	levels := map[hal.DBm]bool{}
	w := build(t, line+`{chip: nrf24, bitrate: 250kbps, power: 0dBm, region: ISM2400, channels: [2.44GHz]}
jammers: [{kind: pulse, period: 1s, duty: 0.5, at: [0m, 10m], power: 20dBm}]`,
		tapNode(1, func(_ *sim.World, run jam.Run) { levels[run.Level] = true }), "flows=[]")
	w.RunUntil(10 * time.Second)
	want := map[hal.DBm]bool{w.Template.Emission.Profile.NoiseFloor: true, w.Template.Capabilities.Threshold: true}
	if !reflect.DeepEqual(levels, want) {
		t.Errorf("read %v, want %v", levels, want)
	}
}

func TestEveryJammerCutsALineUntilItStops(t *testing.T) {
	for _, kind := range []string{"constant", "pulse, period: 10ms, duty: 0.2", "sweep", "chaser", "reactive"} {
		text := line + lora + "\njammers: [{kind: " + kind + ", at: [110m, 0m], power: 0dBm, start: 2m, stop: 4m}]"
		w := build(t, text, sim.Options{}, "duration=10m", "deadline=10s")
		series := finish(t, w).Series["delivered"] // in steps of 5 s
		sum := func(from, to int) (total float64) {
			for _, count := range series[from*12 : to*12] {
				total += *count
			}
			return total
		}
		if before, during, after := sum(1, 2), sum(2, 3), sum(9, 10); before < 10 || during > 0 || after < 10 {
			t.Errorf("%s: delivered %v, %v and %v a minute before, during and after", kind, before, during, after)
		}
	}
}

func TestTheLineRecoversFromKillsAndRadioFaults(t *testing.T) {
	var boots []event.Boot
	var faults int
	w := build(t, line+lora, sim.Options{OnEvent: func(_ time.Duration, r event.Record) {
		if r.Node == 2 && r.Seq == 1 {
			boots = append(boots, r.Boot)
		}
		if c, ok := r.Event.(*event.Channel); ok && c.State == jam.RadioFault {
			faults++
		}
	}}, "duration=10m", "warmup=7m")
	// The odd strides catch the relay in every state of its radio.
	for i := range 40 {
		at := time.Minute + time.Duration(i)*5003*ms
		w.At(at, func() { w.FailRadio(2) })
		w.At(at+time.Second, func() { w.RestoreRadio(2) })
	}
	w.At(5*time.Minute, func() { w.Kill(2) })
	w.At(6*time.Minute, func() { w.Restart(2) })
	if all := finish(t, w).Phases[metrics.All]; all["delivery"] < 0.97 || faults != 40 || len(slices.Compact(boots)) != 2 {
		t.Errorf("delivery %v after %d faults and boots %v", all["delivery"], faults, boots)
	}
}

func TestARealKeyNeverMeetsTheSameBootTwice(t *testing.T) {
	boots := map[frame.BootID]bool{}
	for range 2 {
		build(t, line+lora, sim.Options{Key: frame.Key{1}, Configure: func(_ *sim.World, c *mesh.Config) { boots[c.Boot] = true }})
	}
	if len(boots) != 6 {
		t.Errorf("six boots had %d ids", len(boots))
	}
}

func TestAnEmptyBatteryStopsItsNode(t *testing.T) {
	// Listening alone takes 36 mW.
	w := build(t, line+lora, sim.Options{}, "node.energy={model: datasheet, battery: 5J}")
	all := finish(t, w).Phases[metrics.All]
	if life := all["lifetime_s"]; life < 100 || life > 138 || w.Running(2) || all["offered"] < 45 || all["delivery"] > 0.4 {
		t.Errorf("got %v", all)
	}
}

func TestTheOtherSideLosesOnlyToTheNetwork(t *testing.T) {
	t.Parallel()
	run := func(overrides ...string) map[string]float64 {
		overrides = append(overrides, "node.routing=min-distance", "eavesdroppers.count=10", "duration=6s")
		return finish(t, builtIn(t, "paper", 1, overrides...)).Phases[metrics.All]
	}
	light, heavy := run("flows.0.random=1"), run("flows.0.every=20ms")
	for _, name := range []string{"red_jammed", "eavesdrop_failed"} {
		if heavy[name] <= light[name] {
			t.Errorf("%s is %v with light traffic, and %v with heavy", name, light[name], heavy[name])
		}
	}
	alone := run("flows=[]", "node.radio.power=-60dBm", "jammers.0.power=60dBm", "jammers.0.start=0s")
	if lost, measured := alone["red_jammed"]; lost > 0 || !measured {
		t.Errorf("its own jammers cost it %v of its bursts (measured: %v)", lost, measured)
	}
}

// BenchmarkSpeed is for profiling. 'make bench-speed' measures the whole process.
func BenchmarkSpeed(b *testing.B) {
	for _, nodes := range []int{40, 400, 2500} {
		b.Run(fmt.Sprint(nodes), func(b *testing.B) {
			size := []string{
				fmt.Sprint("nodes.count=", nodes), fmt.Sprintf("nodes.disk=%.0fm", 51*math.Sqrt(float64(nodes)/10)),
				fmt.Sprint("flows.0.random=", nodes/8),
			}
			var frames uint64
			for b.Loop() {
				frames += finish(b, builtIn(b, "speed", 1, size...)).FramesSent
			}
			b.ReportMetric(float64(frames)/b.Elapsed().Seconds(), "frames/s")
		})
	}
}
