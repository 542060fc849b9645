package sim_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/virtual"
	"github.com/dipper-radio/dipper/sim"
)

func truth(w *sim.World) string {
	text := fmt.Sprint(w.Flows())
	for _, id := range w.Nodes() {
		text += fmt.Sprint(w.Position(id), w.Gain(1, id), w.Jammers()[2].LevelAt(id))
	}
	return text
}

func TestASeedFixesTheSiteWhateverTheNodesRun(t *testing.T) {
	base := truth(builtIn(t, "holes", 1))
	if base != truth(builtIn(t, "holes", 1, "node.routing=min-distance", "node.detector=threshold", "node.beacon=7s", "eavesdroppers.count=2")) {
		t.Error("node settings changed the site")
	}
	if base == truth(builtIn(t, "holes", 2)) {
		t.Error("another seed gave the same site")
	}
}

// hops counts the links on the shortest path in clear air, or is zero with none.
func hops(w *sim.World, from, to frame.NodeID) int {
	weakest := w.Template.Emission.Profile.Sensitivity().Plus(w.Scenario.Area.Fading)
	depth := map[frame.NodeID]int{from: 0}
	for queue := []frame.NodeID{from}; len(queue) > 0; queue = queue[1:] {
		for _, id := range w.Nodes() {
			if _, seen := depth[id]; !seen && w.Power().Plus(w.Gain(queue[0], id)) >= weakest {
				depth[id], queue = depth[queue[0]]+1, append(queue, id)
			}
		}
	}
	return depth[to]
}

func TestRandomFlowsKeepTheirPromises(t *testing.T) {
	for seed := range uint64(5) {
		sparse := builtIn(t, "holes", seed, "nodes.disk=9km")
		for _, f := range sparse.Flows() {
			if hops(sparse, f.From, f.To) == 0 {
				t.Errorf("seed %d: %+v has no path", seed, f)
			}
		}
		w := builtIn(t, "holes", seed, "flows.0.hops=3", "flows.0.endpoints=clear", "jammers.0.start=0s")
		for _, f := range w.Flows() {
			worst := max(w.Interference(f.From, 903*hal.MHz), w.Interference(f.To, 903*hal.MHz))
			if n := hops(w, f.From, f.To); n != 3 || worst > -105 {
				t.Errorf("seed %d: %+v has %d hops, and %v at one end", seed, f, n, worst)
			}
		}
	}
}

func TestImpossibleFlowsAreRefused(t *testing.T) {
	for override, want := range map[string]string{"flows.0.hops=30": "no two connected nodes", "nodes.disk=5000km": "no two connected nodes"} {
		if _, err := prepare(t, "holes", override).NewWorld(1, sim.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", override, err)
		}
	}
}

func TestNodesWanderInsideTheBoundary(t *testing.T) {
	w := builtIn(t, "holes", 1, "nodes.mobility.brownian=100m/s")
	var start []hal.Position
	for _, id := range w.Nodes() {
		start = append(start, w.Position(id))
	}
	w.RunUntil(25 * time.Second)
	var squares float64
	for i, id := range w.Nodes() {
		squares += math.Pow(float64(w.Position(id).Distance(start[i])), 2)
		if w.Position(id).Distance(hal.Position{}) > w.Scenario.Nodes.Disk {
			t.Errorf("node %d has left", id)
		}
	}
	if rms := math.Sqrt(squares / 40); rms < 350 || rms > 650 {
		t.Errorf("25 steps of 100 m led %.0f m away, want about 500 m", rms)
	}
}

var allRemote = sim.Options{Remote: []frame.NodeID{1, 2, 3}, Apart: []frame.NodeID{2, 3}}

func TestCallsComeInOrderOfTime(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		w := build(t, line+lora, allRemote)
		var got, want []time.Duration
		for _, n := range rapid.SliceOfN(rapid.IntRange(0, 50), 0, 200).Draw(rt, "times") {
			at := time.Duration(n) * ms
			want = append(want, at, 2*at)
			w.At(at, func() {
				got = append(got, w.Now())
				w.At(2*at, func() { got = append(got, w.Now()) })
			})
		}
		w.RunUntil(time.Second)
		if slices.Sort(want); !slices.Equal(got, want) {
			rt.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestPortsCarryPacketsButNotBetweenRealNodes(t *testing.T) {
	w := build(t, line+lora, allRemote)
	tuning := virtual.Tuning{Frequency: 903 * hal.MHz, Waveform: w.Template.Emission.Profile.Waveform()}
	var log []string
	for _, id := range w.Nodes() {
		w.Port(id).Listen(tuning)
		w.Port(id).OnChange = func() { log = append(log, fmt.Sprint(w.Now(), " change at ", id)) }
		w.Port(id).OnArrival = func(a virtual.Arrival) {
			log = append(log, fmt.Sprintf("%v %s at %d, %v", w.Now(), a.Data, id, a.Level))
		}
	}
	w.Port(2).Send(virtual.Packet{Tuning: tuning, Power: 10, Airtime: 5 * ms, Data: []byte("hello")})
	if !w.Port(1).Sense().Receiving || w.Port(3).Sense().Receiving {
		t.Error("only port 1 should be receiving")
	}
	w.RunUntil(time.Second)
	if want := []string{"0s change at 1", "5ms change at 1", "5ms hello at 1, -110dBm"}; !slices.Equal(log, want) {
		t.Errorf("got %q, want %q", log, want)
	}
}
