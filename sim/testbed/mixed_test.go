package testbed_test

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"math"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dipper-radio/dipper/agent"
	"github.com/dipper-radio/dipper/agent/config"
	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/jam"
	"github.com/dipper-radio/dipper/agent/mesh"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/nrf24"
	"github.com/dipper-radio/dipper/hal/spibus"
	"github.com/dipper-radio/dipper/hal/sx127x"
	"github.com/dipper-radio/dipper/hal/testenv"
	"github.com/dipper-radio/dipper/hal/virtual"
	"github.com/dipper-radio/dipper/sim"
	"github.com/dipper-radio/dipper/sim/chip"
	"github.com/dipper-radio/dipper/sim/metrics"
)

var seeds = flag.Uint64("seeds", 1, "how many seeds the measuring tests take")

// field is a testbed's real nodes: agents with real drivers, on one bench that stands in for the air.
type field struct {
	lines map[frame.NodeID]*testenv.Line
	close func()
}

func (b *bed) plugIn(t *testing.T, delay time.Duration) field {
	template := b.experiment.Template
	air := virtual.NewBench(template.Emission.Profile)
	f := field{lines: map[frame.NodeID]*testenv.Line{}}
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	for _, id := range b.experiment.Scenario.Nodes.Real {
		f.lines[id] = &testenv.Line{To: b.air, Delay: delay}
		tee := b.tee(id, template.Setup(), f.lines[id])
		open := spibus.Opener(chip.NewSX127x(air.Port()).Claim, sx127x.New, template.Setup())
		if template.Chip == config.NRF24 {
			open = spibus.Opener(chip.NewNRF24(air.Port()).Claim, nrf24.New, template.Setup())
		}
		core := template.Mesh()
		core.ID, core.Key, core.Lifetime = id, key, b.experiment.Scenario.Deadline
		node := must(agent.Start(agent.Config{Mesh: core, Open: tee.Wrap(open), Radio: event.Real, Report: b.upload(t)}))(t)
		running.Go(func() {
			defer tee.Close()
			defer node.Close()
			b.drive(ctx, id, node)
		})
	}
	f.close = func() {
		stop()
		running.Wait()
	}
	return f
}

func (b *bed) tee(id frame.NodeID, setup hal.Setup, line *testenv.Line) *virtual.Tee {
	return virtual.NewTee(virtual.TeeOptions{
		Setup: setup, Sender: frame.Sender,
		Join: virtual.Join{Address: "air", Key: key, Node: uint16(id), Dial: line.Dial, Log: slog.New(slog.DiscardHandler)},
	})
}

// upload is a backhaul that delivers everything twice, from a node whose clock is a year off.
func (b *bed) upload(t *testing.T) func(event.Record) {
	var seq uint64
	return func(r event.Record) {
		if channel, ok := r.Event.(*event.Channel); ok && channel.State == jam.Jammed {
			b.alarms.LoadOrStore(r.Node, r.Time)
		}
		if avoiding, ok := r.Event.(*event.Avoiding); ok {
			b.avoided.Store(r.Node, avoiding.Frequencies)
		}
		seq++
		r.Seq, r.Time = seq, r.Time.AddDate(1, 0, 0)
		copied := must(event.Decode(must(r.MarshalJSON())(t)))(t)
		b.Heard(copied, time.Now())
		b.Heard(copied, time.Now())
	}
}

// drive offers a node's flows, as its plan would.
func (b *bed) drive(ctx context.Context, id frame.NodeID, node *agent.Agent) {
	var flows sync.WaitGroup
	<-b.started
	end := time.Now().Add(b.experiment.Scenario.Duration)
	b.Inspect(func(w *sim.World) {
		for _, flow := range w.Flows() {
			random := sim.Stream(0, "offers", int(id))
			if flow.From == id {
				flows.Go(func() {
					for hal.Sleep(ctx, time.Duration((0.9+0.2*random.Float64())*float64(flow.Every))) == nil && time.Now().Before(end) {
						_, _ = node.Offer(mesh.Message{To: flow.To, Payload: make([]byte, flow.Bytes)}) // a refusal is an event
					}
				})
			}
		}
	})
	flows.Wait()
	<-ctx.Done()
}

func TestMixedNetworksAgreeWithTheSimulation(t *testing.T) {
	for name, e := range map[string]*sim.Experiment{
		"LoRa":  load(t, "demo", "nodes.real=[1, 2, 3, 5]", "duration=70s"),
		"nRF24": load(t, "testdata/crowd.yaml"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var mixed, simulated []metrics.Run
			for seed := uint64(1); seed <= *seeds; seed++ {
				synctest.Test(t, func(t *testing.T) {
					b := new(bed).start(t, e, seed)
					defer b.plugIn(t, 20*time.Millisecond).close()
					result := b.wait()
					if f := result.Fidelity; f.Frames == 0 || f.Late > 0 || f.Dropouts > 0 {
						t.Error(f)
					}
					mixed, simulated = append(mixed, result.Run), append(simulated, simulate(t, e, seed))
				})
			}
			got, want := metrics.Summarize(mixed).Phases[metrics.All], metrics.Summarize(simulated).Phases[metrics.All]
			for _, metric := range []string{"delivery", "offered", "latency_p50_s", "control_duty", "jam_false_alarms"} {
				t.Logf("%-17s mixed %-20v simulated %v", metric, got[metric], want[metric])
			}
			// Five points takes several seeds to show; one short run is too noisy.
			tolerance := max(0.05, 0.25/float64(*seeds))
			if math.Abs(got["delivery"].Mean-want["delivery"].Mean) > tolerance || got["duplicates"].Mean > 0 ||
				math.Abs(got["offered"].Mean/want["offered"].Mean-1) > 0.05 {
				t.Error("they disagree")
			}
		})
	}
}

// Virtual time lets this hold the whole path from channel to detector to a limit that a busy
// machine would miss.
func TestAnAgentReportsARecordedJammerWithinFiveSeconds(t *testing.T) {
	t.Parallel()
	const onset = 40 * time.Second
	e := load(t, "testdata/lab.yaml", "nodes.real=[33]", "duration=46s", "deadline=1s", fmt.Sprint("jammers.0.start=", onset),
		"nodes.file="+testenv.Data(t, "positions-intel-lab/mote_locs.txt"),
		"area.noise.recording="+testenv.Data(t, "tossim-noise/casino-lab.txt.gz"),
		"jammers.0.recording="+testenv.Data(t, "hussain-jamming/constant_jammer.txt.gz"))
	for seed := uint64(1); seed <= *seeds; seed++ {
		synctest.Test(t, func(t *testing.T) {
			b := new(bed).start(t, e, seed)
			defer b.plugIn(t, 0).close()
			<-b.started
			began := time.Now().Add(onset)
			b.wait()
			alarm, _ := b.alarms.LoadOrStore(frame.NodeID(33), time.Now())
			delay := alarm.(time.Time).Sub(began)
			if t.Logf("seed %d: the alarm took %v", seed, delay); delay < 0 || delay > 5*time.Second {
				t.Fail()
			}
		})
	}
}

func TestANodeThatDropsOutDisturbsNobody(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		b := new(bed).start(t, load(t, "demo", "nodes.real=[1, 2, 7]", "duration=1m", "jammers=[]",
			"nodes.list.5.at=[0m, -9km]"), 1) // which leaves one path
		f := b.plugIn(t, time.Millisecond)
		defer f.close()
		time.Sleep(15 * time.Second)
		f.lines[7].Dead.Store(true)
		time.Sleep(15 * time.Second)
		f.lines[7].Dead.Store(false)
		result := b.wait()
		b.tells(t, "waiting up to 1m0s for real nodes", "node 7 leaves the channel", "node 7 joins the channel")
		// On their bench the real nodes all hear each other, but the scenario has 7 far from the others.
		b.tells(t, "1 → 2 → 3 → 4")
		if all := result.Run.Phases[metrics.All]; all["delivery"] < 0.9 || all["jam_false_alarms"] > 0 ||
			result.Fidelity.Dropouts != 1 || strings.Contains(b.story.String(), "1 → 7") {
			t.Errorf("%v\n%v\n%s", all, result.Fidelity, &b.story)
		}
	})
}

func TestSlowConnectionsAreCounted(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		b := new(bed).start(t, load(t, "demo", "nodes.real=[2]", "duration=11s", "deadline=1s"), 1)
		defer b.plugIn(t, 80*time.Millisecond).close()
		if f := b.wait().Fidelity; f.Late == 0 || f.Late != f.Frames {
			t.Error(f)
		}
	})
}

func TestMisfitsAreTurnedAwayWithTheReason(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		b := new(bed).start(t, load(t, "demo", "nodes.real=[2]"), 1)
		line := &testenv.Line{To: b.air}
		fit := b.experiment.Template.Setup()
		mistuned, hasty := fit, fit
		mistuned.Channel += hal.MHz
		hasty.Profile.Slack = hal.HostSlack
		tees := []*virtual.Tee{b.tee(3, fit, line), b.tee(2, mistuned, line), b.tee(2, hasty, line)}
		for _, join := range []virtual.Join{{Node: 2, Dial: line.Dial}, {Node: 2, Key: key, Dial: line.Dial}} {
			if _, err := virtual.Dial(t.Context(), join); err == nil {
				t.Errorf("%+v joined", join)
			}
		}
		time.Sleep(time.Second)
		if slices.ContainsFunc(tees, (*virtual.Tee).Connected) {
			t.Error("a misfit joined")
		}
		for _, tee := range tees {
			_ = tee.Close()
		}
		b.wait()
		for _, reason := range []string{
			"different network key", "node 2 is not in the scenario's nodes.emulated", "node 3 is not in the scenario's nodes.real",
			"on 904MHz where the scenario has SF7 at 500kHz on 903MHz", "radio.slack of 20ms", "starting without real node 2",
		} {
			if strings.Count(b.story.String(), reason) != 1 {
				t.Errorf("%q is not said once in\n%s", reason, &b.story)
			}
		}
	})
}

// A node reads a channel within a millisecond of tuning to it, long before the testbed could answer.
func TestRealNodesOnASlowConnectionGiveUpJustTheJammedChannels(t *testing.T) {
	t.Parallel()
	e := load(t, "escape", "nodes.emulated=[]", "nodes.real=[1, 2, 3]", "duration=100s")
	synctest.Test(t, func(t *testing.T) {
		b := new(bed).start(t, e, 1)
		defer b.plugIn(t, 5*time.Millisecond).close()
		if attack := b.wait().Run.Phases[metrics.Attack]; attack["delivery"] < 0.95 {
			t.Errorf("under the jammer: %v", attack)
		}
		for _, id := range e.Scenario.Nodes.Real {
			if avoided, _ := b.avoided.Load(id); !reflect.DeepEqual(avoided, e.Template.Emission.Channels[:6]) {
				t.Errorf("node %d avoids %v", id, avoided)
			}
		}
	})
}
