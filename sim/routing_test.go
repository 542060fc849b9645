package sim_test

import (
	"slices"
	"testing"
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/mesh"
	"github.com/dipper-radio/dipper/agent/queue"
	"github.com/dipper-radio/dipper/agent/route"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/testenv"
	"github.com/dipper-radio/dipper/sim"
	"github.com/dipper-radio/dipper/sim/metrics"
	"github.com/dipper-radio/dipper/sim/scenario"
)

// ladder has a short way from 1 to 4 through 2 and 3, and a longer one through 5, 6 and 7.
const ladder = `
duration: 8m
warmup: 1m
area: {path_loss: {exponent: 6, at_1m: 0dB}, fading: 1dB}
nodes:
  list: [{id: 1, at: [0m, 0m]}, {id: 2, at: [100m, 50m]}, {id: 3, at: [210m, 50m]}, {id: 4, at: [310m, 0m]},
         {id: 5, at: [45m, -105m]}, {id: 6, at: [155m, -140m]}, {id: 7, at: [265m, -105m]}]
flows: [{from: 1, to: 4, every: 5s, bytes: 32}]
node:
  radio: ` + lora + "\n"

// paths records the way of each delivered packet.
type paths [][]frame.NodeID

func (p *paths) options() sim.Options {
	return sim.Options{OnEvent: func(_ time.Duration, r event.Record) {
		if e, ok := r.Event.(*event.Delivered); ok {
			*p = append(*p, slices.Clone(e.Path))
		}
	}}
}

func (p paths) last() []frame.NodeID { return p[len(p)-1] }

var north, south = []frame.NodeID{1, 2, 3}, []frame.NodeID{1, 5, 6, 7}

func finished(t *testing.T, w *sim.World, phase string, delivery float64) map[string]float64 {
	t.Helper()
	if err := w.Run(t.Context(), nil); err != nil {
		t.Fatal(err)
	}
	m := w.Result().Phases[phase]
	if m["delivery"] < delivery || m["loops"]+m["duplicates"]+m["duty_violations"] > 0 {
		t.Errorf("want delivery %v and no faults, got %v", delivery, m)
	}
	return m
}

func TestRouteBendsAroundAJammerAndReturns(t *testing.T) {
	var taken paths
	w := build(t, ladder+"jammers: [{kind: constant, at: [155m, 90m], power: 14dBm, start: 2m, stop: 4m}]", taken.options())
	for at, want := range [][]frame.NodeID{north, south} {
		if w.RunUntil(110*time.Second + time.Duration(at)*25*time.Second); !slices.Equal(taken.last(), want) {
			t.Errorf("at %v packets take %v", w.Now(), taken.last())
		}
	}
	if finished(t, w, metrics.All, 1); !slices.Equal(taken.last(), north) {
		t.Errorf("after the jammer packets take %v", taken.last())
	}
}

// A packet that has reached the dead end may not go back, so the first is lost.
func TestEveryRouterGetsPastADeadRelay(t *testing.T) {
	for router, delivery := range map[string]float64{"resilient": 0.98, "oracle": 0.98, "dsr": 0.97, "flood": 0.97} {
		t.Run(router, func(t *testing.T) {
			var taken paths
			w := build(t, ladder, taken.options(), "node.routing="+router)
			w.At(3*time.Minute, func() { w.Kill(3) })
			if finished(t, w, metrics.All, delivery); !slices.Equal(taken.last(), south) {
				t.Errorf("packets take %v", taken.last())
			}
		})
	}
}

func TestSourceTooJammedToHearStillDelivers(t *testing.T) {
	w := build(t, ladder+"jammers: [{kind: constant, at: [-10m, 0m], power: -10dBm, start: 2m}]", sim.Options{})
	if finished(t, w, metrics.Attack, 0.98); slices.ContainsFunc(w.Stats(1).Links, func(l event.Link) bool { return l.In > 0 }) {
		t.Errorf("the source is not deaf: %+v", w.Stats(1).Links)
	}
}

func TestJammedDestinationIsReachedOverAPoorLink(t *testing.T) {
	w := build(t, line+lora+"\njammers: [{kind: constant, at: [210m, 0m], power: -37dBm, start: 2m}]", sim.Options{}, "area.fading=2dB")
	if finished(t, w, metrics.Attack, 0.95); w.Stats(3).State != "jammed" || w.Stats(3).Links[0].In > 0.5 {
		t.Errorf("the destination has it too easy: %+v", w.Stats(3))
	}
}

func TestRouteFollowsANodeThatMoves(t *testing.T) {
	var taken paths
	w := build(t, ladder, taken.options())
	for step := range 60 {
		at := w.Position(4)
		at.X, at.Y = at.X-155*hal.Meters(step+1)/60, -240*hal.Meters(step+1)/60
		w.At(2*time.Minute+time.Duration(step)*3*time.Second, func() { w.Move(4, at) })
	}
	if finished(t, w, metrics.All, 0.95); !slices.Equal(taken.last(), south[:3]) {
		t.Errorf("packets take %v", taken.last())
	}
}

func TestRoutesAreKeptOnlyWhileUsed(t *testing.T) {
	w := build(t, ladder, sim.Options{}, "flows=null", "duration=30m")
	w.RunUntil(time.Minute)
	if _, err := w.Send(1, mesh.Message{To: 4}); err != nil {
		t.Fatal(err)
	}
	if w.RunUntil(2 * time.Minute); len(w.Stats(1).Routes) != 1 {
		t.Errorf("the source has routes %v", w.Stats(1).Routes)
	}
	w.RunUntil(20 * time.Minute)
	for _, id := range w.Nodes() {
		if routes := w.Stats(id).Routes; len(routes) > 0 {
			t.Errorf("node %d still has %v", id, routes)
		}
	}
}

// Four short seeds cannot rank methods that are a point apart. The benchmark does.
func TestDefaultKeepsUpWithEveryBaselineOnHoles(t *testing.T) {
	t.Parallel()
	run := func(router string) map[string]metrics.Estimate {
		runs, err := prepare(t, "holes", "duration=10m", "warmup=1m", "jammers.0.start=3m", "node.routing="+router).
			Run(t.Context(), sim.Batch{Seeds: []uint64{1, 2, 3, 4}})
		if err != nil {
			t.Fatal(err)
		}
		return metrics.Summarize(runs).Phases[metrics.Attack]
	}
	ours := run("resilient")
	for router, share := range map[string]float64{"oracle": 0.95, "flood": 0.99, "dsr": 0.99, "min-distance": 0.99} {
		theirs := run(router)
		if ours["delivery"].Mean < share*theirs["delivery"].Mean {
			t.Errorf("delivery is %v, and %s has %v", ours["delivery"], router, theirs["delivery"])
		}
		if airtime := "airtime_per_delivery_s"; router == "flood" && ours[airtime].Mean > theirs[airtime].Mean/2 {
			t.Errorf("a delivery takes %v s of airtime, and flooding %v s", ours[airtime], theirs[airtime])
		}
	}
	if ours["loops"].Mean+ours["duplicates"].Mean > 0 {
		t.Errorf("got %v", ours)
	}
}

func TestLabRoutesFormWithinHalfAMinute(t *testing.T) {
	t.Parallel()
	lab := prepare(t, testenv.Data(t, "../scenarios/lab.yaml"))
	for seed := range uint64(6) {
		arrived := map[[2]frame.NodeID]bool{}
		w, err := lab.NewWorld(seed+1, sim.Options{OnDelivery: func(at frame.NodeID, d mesh.Delivery) {
			arrived[[2]frame.NodeID{d.ID.Origin, at}] = true
		}})
		if err != nil {
			t.Fatal(err)
		}
		w.RunUntil(30 * time.Second)
		for _, flow := range w.Flows() {
			if !arrived[[2]frame.NodeID{flow.From, flow.To}] {
				t.Errorf("seed %d: nothing has gone from %d to %d", seed+1, flow.From, flow.To)
			}
		}
	}
}

func TestSaturatedEuropeKeepsToTheLawAndAcknowledges(t *testing.T) {
	t.Parallel()
	w := builtIn(t, "europe", 1, "duration=80m", "flows.0.every=1s", "flows.1.every=1s")
	for i := range 12 {
		w.At(time.Duration(i+1)*6*time.Minute, func() { w.Restart(frame.NodeID(i%6 + 1)) })
	}
	if m := finished(t, w, metrics.All, 0); m["throughput"] < 0.2 {
		t.Errorf("only %v packets a second get through", m["throughput"])
	}
}

// askedTwice puts every question again, as a node does when it finds the channel busy.
type askedTwice struct {
	route.Router
	retracted *int
}

func (r askedTwice) Next(now time.Duration, p *queue.Packet) route.Choice {
	first, second := r.Router.Next(now, p), r.Router.Next(now, p)
	if first.Via != frame.Nobody && second.Via == frame.Nobody {
		*r.retracted++
	}
	return second
}

func TestABusyChannelCostsNoPacketItsWay(t *testing.T) {
	t.Parallel()
	for _, routing := range []string{"resilient", "jam-aware", "dsr"} {
		retracted := 0
		w, err := prepare(t, "paper", "duration=7s", "node.routing="+routing).NewWorld(1, sim.Options{Configure: func(_ *sim.World, c *mesh.Config) {
			inner := c.Router
			c.Router = func(env route.Env) route.Router { return askedTwice{inner(env), &retracted} }
		}})
		if err != nil {
			t.Fatal(err)
		}
		if finish(t, w); retracted > 0 {
			t.Errorf("%s took back %d choices", routing, retracted)
		}
	}
}

// The only other way is a line of five hops, so each lost beacon, request or offer counts.
func TestTheDemoRecoversOnAHundredSeeds(t *testing.T) {
	s, err := scenario.Load("demo", nil)
	if err != nil {
		t.Fatal(err)
	}
	const seeds = 100
	var delivery float64
	for seed := range uint64(seeds) {
		w, err := sim.New(s, seed, sim.Options{})
		if err != nil {
			t.Fatal(err)
		}
		delivery += finished(t, w, metrics.Attack, 0.5)["delivery"] / seeds
	}
	if delivery < 0.99 {
		t.Errorf("delivery %.3f", delivery)
	}
}

func TestRoutesStayNearTheirFlowsAfterAColdStart(t *testing.T) {
	s, err := scenario.Load("speed", []string{"duration=30s"})
	if err != nil {
		t.Fatal(err)
	}
	w, err := sim.New(s, 1, sim.Options{})
	if err != nil {
		t.Fatal(err)
	}
	finished(t, w, metrics.All, 0.99)
	routes := 0
	for id := range frame.NodeID(400) {
		routes += len(w.Stats(id + 1).Routes)
	}
	if known := float64(routes) / 400 / float64(len(w.Flows())); known > 0.75 {
		t.Errorf("a node knows %.0f%% of all destinations", 100*known)
	}
}

func TestAFaintLinkThatNeverFadesIsUsed(t *testing.T) {
	w := build(t, `
duration: 20m
warmup: 10m
area: {path_loss: {exponent: 3, at_1m: 40dB}}
nodes: {list: [{id: 1, at: [0m, 0m]}, {id: 2, at: [24m, 0m]}]}
flows: [{from: 1, to: 2, every: 20s, bytes: 64}]
node:
  radio: {chip: ideal, bitrate: 250kbps, noise_floor: -90dBm, min_sinr: 8dB, power: 0dBm, channels: [2.44GHz]}
`, sim.Options{})
	finished(t, w, metrics.All, 1)
}
