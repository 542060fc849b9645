package sim_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dipper-radio/dipper/agent/energy"
	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/mesh"
	"github.com/dipper-radio/dipper/agent/vampire"
	"github.com/dipper-radio/dipper/sim"
	"github.com/dipper-radio/dipper/sim/metrics"
)

// prepareCoven makes a small, short version of the vampires scenario.
func prepareCoven(t *testing.T, overrides ...string) *sim.Experiment {
	t.Helper()
	small := []string{"nodes.count=30", "nodes.disk=38m", "flows.0.random=20", "warmup=1m", "duration=6m", "vampires.0.start=2m", "vampires.0.share=0.2"}
	return prepare(t, "vampires", append(small, overrides...)...)
}

func coven(t *testing.T, options sim.Options, overrides ...string) *sim.World {
	t.Helper()
	w, err := prepareCoven(t, overrides...).NewWorld(101, options)
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func TestVampiresDrainTheUndefendedAndAreCaught(t *testing.T) {
	for _, attack := range [][2]string{{"carousel", "resilient"}, {"stretch", "resilient"}, {"flood", "resilient"}, {"carousel", "dsr"}, {"stretch", "dsr"}} {
		t.Run(attack[0]+" on "+attack[1], func(t *testing.T) {
			t.Parallel()
			kind, routing := "vampires.0.kind="+attack[0], "node.routing="+attack[1]
			defended := finish(t, coven(t, sim.Options{OnEvent: func(_ time.Duration, r event.Record) {
				if a, ok := r.Event.(*event.Accusation); ok && (a.Seen == "" || a.Expires <= 0 || a.Offence == event.Looping && len(a.Route) < 2) {
					t.Errorf("%+v lacks its evidence or its term", a)
				}
			}}, kind, routing)).Phases[metrics.Attack]
			open := finish(t, coven(t, sim.Options{}, kind, routing, "node.vampire_defence=off")).Phases[metrics.Attack]
			if defended["vampire_recall"] < 0.8 || defended["honest_accused"] > 0 || defended["delivery"] < 0.8 {
				t.Errorf("defended: %v", defended)
			}
			if with, without := defended["energy_per_delivery_j"], open["energy_per_delivery_j"]; without < 1.15*with || open["vampire_recall"] > 0 {
				t.Errorf("a packet takes %v J with the defence, and %v J without", with, without)
			}
		})
	}
}

func TestStealthyVampiresLoseTheTraffic(t *testing.T) {
	for _, kind := range []string{"carousel", "stretch"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			runs, err := prepareCoven(t, "vampires.0.kind="+kind, "vampires.0.stealthy=true", "duration=8m").
				Run(t.Context(), sim.Batch{Seeds: []uint64{101, 102, 103, 104, 105, 106, 107, 108}})
			if err != nil {
				t.Fatal(err)
			}
			got := metrics.Summarize(runs).Phases[metrics.Attack]
			if got["vampire_recall"].Mean < 0.8 || got["honest_accused"].Mean > 0 || got["delivery"].Mean < 0.7 {
				t.Errorf("got %v", got)
			}
		})
	}
}

func TestCongestionAccusesNobody(t *testing.T) {
	t.Parallel()
	w := coven(t, sim.Options{}, "vampires=[]", "warmup=20s", "duration=80s", "flows.0.random=40", "flows.0.every=300ms")
	if all := finish(t, w).Phases[metrics.All]; all["honest_accused"] > 0 || all["delivery"] > 0.9 {
		t.Errorf("got %v", all)
	}
}

func TestAbsentVampiresLeaveTheSmallerNetwork(t *testing.T) {
	absent, fewer := coven(t, sim.Options{}, "vampires.0.kind=absent"), coven(t, sim.Options{}, "vampires=[]", "nodes.count=24")
	if ids := absent.Vampires(); len(ids) != 6 || absent.Running(ids[0]) || !slices.Equal(absent.Flows(), fewer.Flows()) {
		t.Errorf("vampires %v; flows %v and %v", ids, absent.Flows(), fewer.Flows())
	}
}

func TestBusyHonestApplicationsAreNotAccused(t *testing.T) {
	t.Parallel()
	const gateway, camera, pingPort = 1, 2, 2
	var w *sim.World
	send := func(at time.Duration, from, to frame.NodeID, port frame.Port) {
		w.At(at, func() { _, _ = w.Send(from, mesh.Message{To: to, Port: port, Payload: make([]byte, 64)}) })
	}
	w = coven(t, sim.Options{OnDelivery: func(at frame.NodeID, d mesh.Delivery) {
		if d.Port == pingPort && d.ID.Origin == gateway {
			send(w.Now(), at, gateway, pingPort)
		}
	}}, "vampires=[]", "duration=4m")
	for i := range 1800 {
		at := time.Minute + time.Duration(i)*100*ms
		if send(at, camera, 3, 1); i%5 == 0 {
			send(at, gateway, frame.NodeID(2+i/5%29), pingPort)
		}
	}
	if all := finish(t, w).Phases[metrics.All]; all["honest_accused"] > 0 || all["delivery"] < 0.95 {
		t.Errorf("got %v", all)
	}
}

// diamond has node 2 on the short way from 1 to 3, and 4 and 5 on a longer one.
const diamond = `
duration: 12m
warmup: 3m
area: {path_loss: {exponent: 6, at_1m: 0dB}}
nodes: {list: [{id: 1, at: [0m, 0m]}, {id: 2, at: [100m, 45m]}, {id: 3, at: [200m, 0m]}, {id: 4, at: [45m, -100m]}, {id: 5, at: [155m, -100m]}]}
flows: [{from: 1, to: 3, every: 5s, bytes: 64}]
node:
  radio: ` + lora

// withDefence gives a script each node's defence.
func withDefence(script func(*sim.World, vampire.Env)) func(*sim.World, *mesh.Config) {
	return func(w *sim.World, config *mesh.Config) {
		honest := config.Defence
		config.Defence = func(env vampire.Env) vampire.Defence {
			script(w, env)
			return honest(env)
		}
	}
}

// watchDiamond counts the packets that arrive by way of node 2.
func watchDiamond(t *testing.T, script func(*sim.World, vampire.Env), overrides ...string) (w *sim.World, throughTwo *int) {
	t.Helper()
	throughTwo = new(int)
	return build(t, diamond, sim.Options{
		Configure: withDefence(script),
		OnDelivery: func(_ frame.NodeID, d mesh.Delivery) {
			if slices.ContainsFunc(d.Trail[1:], func(hop frame.Hop) bool { return hop.Node == 2 }) {
				*throughTwo++
			}
		},
	}, overrides...), throughTwo
}

// accuseTwo has node 2 accused by nodes 1 and 3.
func accuseTwo(at time.Duration) func(*sim.World, vampire.Env) {
	return func(w *sim.World, env vampire.Env) {
		if env.ID == 1 || env.ID == 3 {
			w.At(at, func() {
				env.Docket.Accuse(w.Now(), 2, event.Lying, time.Hour, func() event.Evidence { return event.Evidence{} })
			})
		}
	}
}

// ring puts twelve nodes in a circle, each in reach of the next.
func ring() string {
	var nodes []string
	for i := range 12 {
		y, x := math.Sincos(float64(i) * math.Pi / 6)
		nodes = append(nodes, fmt.Sprintf("{id: %d, at: [%.0fm, %.0fm]}", i+1, 210*x, 210*y))
	}
	return "nodes.list=[" + strings.Join(nodes, ", ") + "]"
}

func TestALongWayRoundAnAccusedNodeIsFound(t *testing.T) {
	w, throughTwo := watchDiamond(t, accuseTwo(8*time.Minute), ring(), "node.beacon=10s", "flows.0.every=20s", "duration=16m")
	w.RunUntil(10 * time.Minute)
	before := *throughTwo
	if all := finish(t, w).Phases[metrics.All]; before == 0 || *throughTwo != before || all["delivery"] < 0.95 {
		t.Errorf("%d packets passed node 2 at first, and %d in the end: %v", before, *throughTwo, all)
	}
}

func TestAnAccusedNodeThatAloneJoinsTwoPartsIsUsed(t *testing.T) {
	spray := []frame.NodeID{4, 10, 11, 12, 1, 3}
	for name, c := range map[string]struct {
		ownFlows []frame.NodeID // of node 2
		to       frame.NodeID
		start    time.Duration
	}{
		"a new flow crosses it":            {spray[:1], 5, 10 * time.Minute},
		"a flow goes on while it sprays":   {spray, 5, 0},
		"it is reached although it sprays": {spray, 2, 10 * time.Minute},
	} {
		const from, end, every = 11, 20 * time.Minute, 10 * time.Second
		const finding = 5 * time.Minute // a muted node's offers are seldom heard
		var sent, arrived int
		w := build(t, diamond, sim.Options{
			Configure: withDefence(accuseTwo(time.Minute)),
			OnDelivery: func(_ frame.NodeID, d mesh.Delivery) {
				if d.ID.Origin == from && len(d.Payload) > 0 {
					arrived++
				}
			},
		}, ring(), "node.beacon=10s", "flows=[]", "duration=20m")
		w.At(time.Second, func() { w.Kill(8) })
		for at := every; at < end; at += every {
			w.At(at, func() {
				_, _ = w.Send(2, mesh.Message{To: c.ownFlows[int(at/every)%len(c.ownFlows)], Port: 1})
				if at >= c.start {
					m := mesh.Message{To: c.to, Port: 1}
					if at >= c.start+finding {
						m.Payload = []byte("counts")
						sent++
					}
					_, _ = w.Send(from, m)
				}
			})
		}
		if finish(t, w); arrived < sent*9/10 {
			t.Errorf("%s: %d packets of %d arrived", name, arrived, sent)
		}
	}
}

func TestAnAccusedNodeIsAvoidedButStaysALastResort(t *testing.T) {
	for _, routing := range []string{"resilient", "min-distance"} {
		w, throughTwo := watchDiamond(t, accuseTwo(time.Minute), "node.routing="+routing, "duration=30m", "node.beacon=10s")
		w.RunUntil(4 * time.Minute)
		before := *throughTwo
		if w.RunUntil(8 * time.Minute); before == 0 || *throughTwo != before {
			t.Errorf("%s: %d packets passed node 2 at first, and %d once it was accused", routing, before, *throughTwo-before)
		}
		w.Kill(4)
		if all := finish(t, w).Phases[metrics.All]; all["delivery"] < 0.9 {
			t.Errorf("%s: with no other way: %v", routing, all)
		}
	}
}

func TestAWeakBatteryIsSpared(t *testing.T) {
	w, throughTwo := watchDiamond(t, func(w *sim.World, env vampire.Env) {
		if env.ID == 2 {
			w.At(2*time.Minute, func() { *env.Battery = energy.Battery{Used: 0.95} })
		}
	}, "node.beacon=10s")
	w.RunUntil(6 * time.Minute)
	before := *throughTwo
	if all := finish(t, w).Phases[metrics.All]; before == 0 || *throughTwo != before || all["delivery"] < 0.99 {
		t.Errorf("%d packets passed node 2 at first, and %d in the end: %v", before, *throughTwo, all)
	}
	if left := w.Stats(2).Battery; left == nil || *left > 0.06 || w.Stats(1).Battery != nil {
		t.Errorf("stats give batteries of %v and %v", w.Stats(1).Battery, left)
	}
}

func TestARebootingNodeIsContainedAndForgiven(t *testing.T) {
	w, throughTwo := watchDiamond(t, func(*sim.World, vampire.Env) {}, "duration=20m", "node.beacon=10s")
	for at := 2 * time.Minute; at < 10*time.Minute; at += 5 * time.Second {
		w.At(at, func() { w.Restart(2) })
	}
	w.RunUntil(6 * time.Minute)
	before := *throughTwo
	if w.RunUntil(10 * time.Minute); !slices.Equal(w.Stats(1).Accused, []frame.NodeID{2}) || *throughTwo != before {
		t.Errorf("node 1 accuses %v, and %d packets passed node 2", w.Stats(1).Accused, *throughTwo-before)
	}
	if all := finish(t, w).Phases[metrics.All]; len(w.Stats(1).Accused) > 0 || *throughTwo == before || all["delivery"] < 0.97 {
		t.Errorf("node 1 still accuses %v, and %d packets passed node 2: %v", w.Stats(1).Accused, *throughTwo-before, all)
	}
}

func TestThePapersMethodsRouteAndAccuse(t *testing.T) {
	for _, methods := range [][2]string{{"pg", "trust"}, {"dsr", "theil"}, {"dsr", "fuzzy"}} {
		t.Run(fmt.Sprint(methods), func(t *testing.T) {
			t.Parallel()
			w := coven(t, sim.Options{}, "node.routing="+methods[0], "node.vampire_defence="+methods[1], "duration=10m30s", "vampires.0.share=0.1")
			if got := finish(t, w).Phases[metrics.Attack]; got["delivery"] < 0.75 || got["vampire_recall"]+got["honest_accused"] == 0 {
				t.Errorf("got %v", got)
			}
		})
	}
}
