package sim_test

import (
	"slices"
	"testing"
	"time"

	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/mesh"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/testenv"
	"github.com/dipper-radio/dipper/sim"
	"github.com/dipper-radio/dipper/sim/metrics"
)

const (
	eightChannels = "node.radio.channels=[903MHz, 904.6MHz, 906.2MHz, 907.8MHz, 909.4MHz, 911MHz, 912.6MHz, 914.2MHz]"
	overLadder    = "at: [155m, -30m], power: 50dBm, start: 2m"
)

func TestHoppingEscapesEachKindOfJammer(t *testing.T) {
	for name, jammer := range map[string]string{
		"constant":       "kind: constant, covers: 4, " + overLadder,
		"seven of eight": "kind: constant, covers: 7, " + overLadder,
		"sweep":          "kind: sweep, dwell: 2s, covers: 4, " + overLadder,
		"chaser":         "kind: chaser, dwell: 10s, covers: 4, " + overLadder,
		"slow chaser":    "kind: chaser, dwell: 40s, covers: 4, " + overLadder,
		"reactive":       "kind: reactive, covers: 4, " + overLadder,
		"local":          "kind: constant, covers: 4, at: [310m, 10m], power: 0dBm, start: 2m",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := finished(t, build(t, ladder+"jammers: [{"+jammer+"}]", sim.Options{}, eightChannels), metrics.Attack, 1)
			if m["latency_p50_s"] > 0.4 {
				t.Errorf("the median packet takes %v s", m["latency_p50_s"])
			}
		})
	}
}

func TestBusyWiFiDoesNotScatterHoppers(t *testing.T) {
	t.Parallel()
	noise := "area.noise={rate: 1kHz, recording: " + testenv.Data(t, "tossim-noise/meyer-heavy.txt.gz") + "}"
	w := builtIn(t, "escape", 1, noise, "area.path_loss.exponent=1.8", "duration=6m", "warmup=1m", "deadline=30s", "flows.0.every=5s", "jammers=null")
	if m := finished(t, w, metrics.All, 0.98); m["jam_false_alarms"] > 0 {
		t.Errorf("%v false alarms", m["jam_false_alarms"])
	}
}

func TestStayingPutDoesNotEscapeAndBlindHoppingIsSlow(t *testing.T) {
	run := func(hopping string) map[string]float64 {
		w := build(t, ladder+"jammers: [{kind: constant, covers: 4, "+overLadder+"}]", sim.Options{}, eightChannels, "node.hopping="+hopping)
		return finished(t, w, metrics.Attack, 0)
	}
	adaptive, blind, off := run("adaptive"), run("blind"), run("off")
	if off["delivery"] > 0 || blind["delivery"] < 0.98 || adaptive["latency_p95_s"] > blind["latency_p95_s"]/2 {
		t.Errorf("off: %v\nblind: %v\nadaptive: %v", off, blind, adaptive)
	}
}

// timeToDeliver offers a packet each second, and says when the first arrived.
func timeToDeliver(t *testing.T, w *sim.World, arrived *bool) time.Duration {
	start := w.Now()
	for *arrived = false; !*arrived && w.Now() < start+10*time.Minute; w.RunUntil(w.Now() + time.Second) {
		if _, err := w.Send(1, mesh.Message{To: 4}); err != nil && w.Now() == start {
			t.Fatal(err)
		}
	}
	return w.Now() - start
}

func TestNewcomerJoinsUnderJamming(t *testing.T) {
	var arrived bool
	options := sim.Options{OnDelivery: func(frame.NodeID, mesh.Delivery) { arrived = true }}
	w := build(t, ladder+"jammers: [{kind: constant, covers: 4, "+overLadder+"}]", options, eightChannels, "flows=null", "duration=1h")
	for round := range 8 {
		w.Kill(1)
		w.RunUntil(w.Now() + 3*time.Minute + time.Duration(round)*37*ms)
		w.Restart(1)
		if took := timeToDeliver(t, w, &arrived); took > 20*time.Second {
			t.Errorf("at %v joining took %v", w.Now(), took)
		}
	}
}

func TestGroupsWithDifferentClocksMerge(t *testing.T) {
	var arrived bool
	options := sim.Options{OnDelivery: func(frame.NodeID, mesh.Delivery) { arrived = true }}
	w := build(t, ladder, options, eightChannels, "flows=null", "duration=1h")
	east, homes := []frame.NodeID{3, 4, 7}, map[frame.NodeID]hal.Position{}
	for _, id := range east {
		homes[id] = w.Position(id)
		w.Move(id, hal.Position{X: homes[id].X + 5000, Y: homes[id].Y})
		w.At(77*time.Second, func() { w.Restart(id) })
	}
	w.RunUntil(10 * time.Minute)
	for _, id := range east {
		w.Move(id, homes[id])
	}
	if took := timeToDeliver(t, w, &arrived); took > 3*time.Minute {
		t.Errorf("merging took %v", took)
	}
}

func TestHopsFollowTheKeyAndUseEveryChannel(t *testing.T) {
	hops := func(key frame.Key) (used []hal.Hertz) {
		w := build(t, ladder, sim.Options{Key: key}, eightChannels, "flows=null")
		for w.RunUntil(time.Minute + 128*ms); len(used) < 800; w.RunUntil(w.Now() + 256*ms) {
			used = append(used, w.Stats(1).Frequency)
		}
		return used
	}
	ours, theirs := hops(frame.Key{1}), hops(frame.Key{2})
	guessed, pairs := 0, map[[2]hal.Hertz]bool{}
	for i := 1; i < len(ours); i++ {
		if pairs[[2]hal.Hertz{ours[i-1], ours[i]}] = true; ours[i] == theirs[i] {
			guessed++
		}
	}
	if slices.Sort(ours); len(slices.Compact(ours)) != 8 || len(pairs) < 60 || guessed > 160 {
		t.Errorf("%d of 64 moves occur, and another key guesses %d of 800 hops", len(pairs), guessed)
	}
}
