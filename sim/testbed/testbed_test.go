package testbed_test

import (
	"context"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/jam"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/testenv"
	"github.com/dipper-radio/dipper/sim"
	"github.com/dipper-radio/dipper/sim/metrics"
	"github.com/dipper-radio/dipper/sim/scenario"
	"github.com/dipper-radio/dipper/sim/testbed"
)

var key = frame.Key{1}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// bed is a testbed under way, with all that it has told. Read that only after wait.
type bed struct {
	*testbed.Testbed
	experiment *sim.Experiment
	air        *testenv.Pipes
	interrupt  context.CancelFunc
	wait       func() testbed.Result

	story   strings.Builder
	started chan struct{}
	states  map[frame.NodeID][]jam.State
	notices []string
	alarms  sync.Map      // when each real node first said that it was jammed
	avoided sync.Map      // the channels that each real node last gave up
	stall   time.Duration // for which the first record after the start holds the channel up
}

func (b *bed) Start(time.Time)                              { close(b.started) }
func (b *bed) Jammer(time.Duration, testbed.Jammer, string) {}
func (b *bed) Notice(text string)                           { b.notices = append(b.notices, text) }

func (b *bed) Record(r event.Record) {
	if channel, ok := r.Event.(*event.Channel); ok && channel.State != jam.Congested {
		b.states[r.Node] = append(b.states[r.Node], channel.State)
	}
	time.Sleep(b.stall)
	b.stall = 0
}

func load(t *testing.T, name string, overrides ...string) *sim.Experiment {
	t.Helper()
	return must(testbed.Prepare(must(scenario.Load(name, append([]string{"nodes.emulated=[]"}, overrides...)))(t)))(t)
}

func (b *bed) start(t *testing.T, e *sim.Experiment, seed uint64) *bed {
	b.experiment, b.air, b.started, b.states = e, testenv.NewPipes(), make(chan struct{}), map[frame.NodeID][]jam.State{}
	b.Testbed = must(testbed.New(e, testbed.Options{Seed: seed, Key: key, Air: b.air, Wait: time.Minute, Story: &b.story, Observer: b}))(t)
	ctx, interrupt := context.WithCancel(t.Context())
	results := make(chan testbed.Result)
	go func() {
		if err := b.Run(ctx); err != nil {
			t.Error(err)
		}
		results <- b.Result()
	}()
	b.interrupt, b.wait = interrupt, func() testbed.Result { return <-results }
	return b
}

// tells checks that the story has some phrases, in their order.
func (b *bed) tells(t *testing.T, phrases ...string) {
	t.Helper()
	rest := b.story.String()
	for _, phrase := range phrases {
		var found bool
		if _, rest, found = strings.Cut(rest, phrase); !found {
			t.Fatalf("no %q in its place in\n%s", phrase, &b.story)
		}
	}
}

func simulate(t *testing.T, e *sim.Experiment, seed uint64) metrics.Run {
	return must(e.Run(t.Context(), sim.Batch{Seeds: []uint64{seed}}))(t)[0]
}

func TestTheDemoTellsItsStoryAndMatchesTheSimulation(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		b := new(bed).start(t, load(t, "demo"), 1)
		got, want := b.wait().Run, simulate(t, b.experiment, 1)
		b.tells(t, "1 → 2 → 3 → 4", "jammer 1 (constant, 19dBm) starts", "jammed: node")
		b.tells(t, "jammer 1", "changes route to 1 → 5 → 6 → 7 → 8 → 4", "the flows end")
		for _, phase := range []string{metrics.Before, metrics.Attack} {
			for name, value := range want.Phases[phase] {
				if got.Phases[phase][name] != value {
					t.Errorf("%s %s is %v, and %v in simulation", phase, name, got.Phases[phase][name], value)
				}
			}
		}
	})
}

func TestUsersWorkTheJammers(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		b := new(bed).start(t, load(t, "demo", "duration=10m", "jammers=[]"), 1)
		beside2, beside7 := hal.Position{X: 1300, Y: 900}, hal.Position{X: 2700, Y: -2400}
		for _, step := range []func() error{
			func() error { return b.AddJammer(beside2) },
			func() error { return b.SwitchJammer(1, false) },
			func() error { return b.SwitchJammer(1, true) },
			func() error { return b.MoveJammer(1, beside7) },
		} {
			time.Sleep(time.Minute)
			if err := step(); err != nil {
				t.Error(err)
			}
		}
		if b.MoveJammer(2, beside2) == nil || b.AddJammer(hal.Position{X: hal.Meters(math.NaN())}) == nil {
			t.Error("nonsense was accepted")
		}
		if shown := b.Jammers(); len(shown) != 1 || shown[0].At != beside7 || !shown[0].On {
			t.Errorf("the jammers are %+v", shown)
		}
		time.Sleep(time.Minute)
		b.interrupt()
		phases := b.wait().Run.Phases

		if want := []jam.State{jam.Jammed, jam.Clear, jam.Jammed, jam.Clear}; !slices.Equal(b.states[2], want) {
			t.Errorf("node 2 was %v", b.states[2])
		}
		b.tells(t, "1:00  simulated jammer 1 (", "2:00  simulated jammer 1 stops", "3:00  simulated", "moves to [2700m, -2400m]", "interrupted")
		// One packet a second, over the time that each phase really had.
		if before, attack := phases[metrics.Before], phases[metrics.Attack]; math.Abs(before["offered"]-50) > 3 ||
			math.Abs(attack["throughput"]/attack["delivery"]-1) > 0.05 || attack["jam_false_alarms"] != 0 {
			t.Errorf("before: %v\nattack: %v", before, attack)
		}
		if b.AddJammer(beside2) == nil {
			t.Error("a finished testbed took a jammer")
		}
	})
}

func TestFallingBehindIsSaidAndCostsSimulatedNodesNothing(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		b := (&bed{stall: 3 * time.Second}).start(t, load(t, "demo"), 1)
		result := b.wait()
		b.tells(t, "cannot keep real time", "back in real time")
		if len(b.notices) != 2 || b.notices[1] != "" || !strings.Contains(result.Fidelity.String(), "3.0 s behind") {
			t.Errorf("notices %q and summary %q", b.notices, result.Fidelity)
		}
		if got, want := result.Run.Phases[metrics.All], simulate(t, b.experiment, 1).Phases[metrics.All]; got["latency_p95_s"] != want["latency_p95_s"] {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}

func TestTheStoryTellsOfChannelsGivenUp(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		b := new(bed).start(t, load(t, "escape", "nodes.emulated=[]"), 1)
		b.wait()
		b.tells(t, "channels given up: 6")
	})
}
