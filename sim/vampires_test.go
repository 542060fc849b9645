package sim_test

import (
	"fmt"
	"slices"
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

// coven is a small, short version of the vampires scenario.
func coven(t *testing.T, options sim.Options, overrides ...string) *sim.World {
	t.Helper()
	small := []string{"nodes.count=30", "nodes.disk=38m", "flows.0.random=20", "warmup=1m", "duration=6m", "vampires.0.start=2m", "vampires.0.share=0.2"}
	w, err := prepare(t, "vampires", append(small, overrides...)...).NewWorld(101, options)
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

// watchDiamond gives a script each node's defence, and counts the packets that arrive by way of node 2.
func watchDiamond(t *testing.T, script func(*sim.World, vampire.Env), overrides ...string) (w *sim.World, throughTwo *int) {
	t.Helper()
	throughTwo = new(int)
	return build(t, diamond, sim.Options{
		Configure: func(w *sim.World, config *mesh.Config) {
			honest := config.Defence
			config.Defence = func(env vampire.Env) vampire.Defence {
				script(w, env)
				return honest(env)
			}
		},
		OnDelivery: func(_ frame.NodeID, d mesh.Delivery) {
			if d.Trail[len(d.Trail)-1].Node == 2 {
				*throughTwo++
			}
		},
	}, overrides...), throughTwo
}

func TestAnAccusedNodeIsAvoidedButStaysALastResort(t *testing.T) {
	for _, routing := range []string{"resilient", "min-distance"} {
		w, throughTwo := watchDiamond(t, func(w *sim.World, env vampire.Env) {
			if env.ID == 1 || env.ID == 3 {
				w.At(time.Minute, func() {
					env.Docket.Accuse(w.Now(), 2, event.Lying, time.Hour, func() event.Evidence { return event.Evidence{} })
				})
			}
		}, "node.routing="+routing, "duration=30m", "node.beacon=10s")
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
