// Package testbed runs a scenario in real time. Its nodes are simulated in this process, emulated
// in agent processes of their own, or real and teed in from elsewhere.
package testbed

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os/exec"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/dipper-radio/dipper/agent/backhaul"
	"github.com/dipper-radio/dipper/agent/child"
	"github.com/dipper-radio/dipper/agent/config"
	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/mesh"
	"github.com/dipper-radio/dipper/hal/virtual"
	"github.com/dipper-radio/dipper/sim"
	"github.com/dipper-radio/dipper/sim/metrics"
	"github.com/dipper-radio/dipper/sim/scenario"
)

// By default nodes report their stats often enough for a lively dashboard, but a large network
// less often, so that they do not flood the store.
const (
	statsEvery     = 2 * time.Second
	statsPerSecond = 50
)

// Options is what a run needs beside its scenario.
type Options struct {
	Seed    uint64
	Key     frame.Key
	KeyFile string // that holds Key, unless that was drawn for this run
	Network string
	Broker  backhaul.Broker // none without a URL

	// Air is where emulated and real nodes join the channel. Run closes it.
	Air net.Listener

	// Dir takes the emulated nodes' files, and Agent returns the command that runs one of them
	// as a [child].
	Dir   string
	Agent func(nodeFile string) *exec.Cmd

	// Wait is how long the start is put off for real nodes that have not joined.
	Wait time.Duration

	Story io.Writer
	Log   *slog.Logger // of trouble with the broker

	Observer       Observer
	OnTransmission func(sim.Transmission) // may be nil; it is called as an observer is
}

// Observer follows a run. Its methods are called one at a time. They hold the channel up while
// they run, must not call the testbed, and may not keep their arguments.
type Observer interface {
	Start(epoch time.Time)

	// Record takes those of simulated and emulated nodes. For real ones see [Testbed.Heard].
	Record(event.Record)

	// Jammer says that one has started, moved or stopped.
	Jammer(at time.Duration, j Jammer, news string)

	// Notice names a fault that lasts until it is called with an empty string.
	Notice(string)
}

// Testbed is one run. Its methods are safe for concurrent use.
type Testbed struct {
	options    Options
	experiment *sim.Experiment
	outbox     *backhaul.Outbox // of the simulated nodes
	poke       chan struct{}    // tells the pacer to look again

	field field // has a lock of its own

	mu       sync.Mutex
	world    *sim.World
	epoch    time.Time // zero until the start
	over     bool
	story    *story
	antennas []*antenna
	agents   map[frame.NodeID]*child.Process
	early    [][]byte // records from before the start
	dropped  int      // jammers that users have switched on
	jammers  []*jammer
	fidelity Fidelity
	pace     pace
}

// Result is a run's metrics, and how far they can be trusted.
type Result struct {
	Run      metrics.Run
	Fidelity Fidelity
}

// Fidelity says what was real in a run, and how well it kept time.
type Fidelity struct {
	Simulated int `json:"simulated"`
	Emulated  int `json:"emulated"`
	Real      int `json:"real"`

	// Frames crossed a connection, in either direction, and Late of them took longer than the
	// protocol allows for. A frame counts once for each of its packets.
	Frames uint64 `json:"remote_frames"`
	Late   uint64 `json:"late_frames"`

	Dropouts   int     `json:"dropouts"`    // times that a node left the channel
	TurnedAway int     `json:"turned_away"` // connections
	Behind     float64 `json:"behind_s"`    // the most that the channel lagged the clock
}

func (f Fidelity) String() string {
	text := fmt.Sprintf("%d simulated, %d emulated and %d real nodes; every jammer was simulated", f.Simulated, f.Emulated, f.Real)
	if f.Frames > 0 {
		text += fmt.Sprintf("\n%d of %d frames to or from other processes were late; %d dropouts", f.Late, f.Frames, f.Dropouts)
	}
	if f.Behind >= tooFarBehind.Seconds() {
		text += fmt.Sprintf("\nThe channel fell up to %.1f s behind real time", f.Behind)
	}
	return text
}

// Prepare is [sim.Prepare] for a testbed.
func Prepare(s *scenario.Scenario) (*sim.Experiment, error) {
	if s.Node.Stats == 0 {
		lively := *s
		lively.Node.Stats = max(statsEvery, time.Duration(len(s.Nodes.IDs()))*time.Second/statsPerSecond)
		s = &lively
	}
	if err := checkRemote(s); err != nil {
		return nil, err
	}
	return sim.Prepare(s)
}

// New builds the world of a prepared scenario. It stands still until [Testbed.Run].
func New(experiment *sim.Experiment, o Options) (t *Testbed, err error) {
	s := experiment.Scenario
	remote := slices.Concat(s.Nodes.Emulated, s.Nodes.Real)
	t = &Testbed{
		options: o, experiment: experiment, poke: make(chan struct{}, 1),
		story: newStory(o.Story), agents: map[frame.NodeID]*child.Process{},
		fidelity: Fidelity{Simulated: len(s.Nodes.IDs()) - len(remote), Emulated: len(s.Nodes.Emulated), Real: len(s.Nodes.Real)},
	}
	t.world, err = experiment.NewWorld(o.Seed, sim.Options{
		Key: o.Key, Remote: remote, Apart: s.Nodes.Real,
		OnEvent: t.simulatedEvent, OnOffer: t.offer, OnTransmission: o.OnTransmission,
	})
	if err != nil {
		return nil, err
	}
	for _, id := range remote {
		t.antennas = append(t.antennas, t.newAntenna(id))
	}
	for _, j := range t.world.Jammers() {
		t.follow(j)
	}
	return t, nil
}

func checkRemote(s *scenario.Scenario) error {
	const remedy = "choose another, or leave nodes.emulated and nodes.real empty"
	switch {
	case len(s.Nodes.Emulated)+len(s.Nodes.Real) == 0:
		return nil
	case len(s.Nodes.Emulated) > maxEmulated:
		return s.Source.Blame("nodes.emulated", fmt.Sprintf("a testbed emulates at most %d nodes", maxEmulated), "simulate the rest")
	case len(s.Nodes.Emulated) > 0 && (s.Node.Radio.Chip == config.Ideal || s.Node.Radio.Chip == config.NRF5):
		return s.Source.Blame("nodes.emulated", fmt.Sprintf("there is no model of the %s radio", s.Node.Radio.Chip), "use sx1276, nrf24 or rnode")
	case s.Node.Routing == config.OracleRouting:
		return s.Source.Blame("node.routing", "only simulated nodes can use oracle", remedy)
	case s.Node.Hopping == config.BlindHopping:
		return s.Source.Blame("node.hopping", "only simulated nodes can use blind", remedy)
	default:
		return nil
	}
}

// Kind says how much of a node is real.
func (t *Testbed) Kind(id frame.NodeID) event.Radio {
	switch nodes := &t.experiment.Scenario.Nodes; {
	case slices.Contains(nodes.Real, id):
		return event.Real
	case slices.Contains(nodes.Emulated, id):
		return event.Emulated
	default:
		return event.Simulated
	}
}

// Inspect lets a function ask the world questions.
func (t *Testbed) Inspect(look func(*sim.World)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	look(t.world)
}

// Run plays the scenario until it or the context ends. No process or connection outlasts it.
func (t *Testbed) Run(ctx context.Context) error {
	t.outbox = backhaul.NewOutbox(backhaul.OutboxConfig{})
	defer t.outbox.Close()
	if t.options.Broker.URL != "" {
		defer t.connect().Close()
	}

	// The channel outlasts the agents, so that they stop on a quiet note.
	serving, stopServing := context.WithCancel(context.Background())
	defer stopServing()
	ctx, end := context.WithCancel(ctx)
	defer end()
	// The agents outlast the run, or their leaving would count as dropouts.
	acting, dismiss := context.WithCancel(context.Background())
	defer dismiss()
	var channel, cast errgroup.Group
	start := func(group *errgroup.Group, task func() error) {
		group.Go(func() error {
			defer end()
			return task()
		})
	}
	floor := t.experiment.Template.Emission.Profile.NoiseFloor
	start(&channel, func() error { return virtual.Serve(serving, t.options.Air, t.options.Key, floor, door{t}) })
	for _, id := range t.experiment.Scenario.Nodes.Emulated {
		start(&cast, func() error { return t.emulate(acting, id) })
	}
	start(&cast, func() error {
		defer dismiss()
		defer func() { t.stop(ctx.Err() != nil) }()
		if err := t.gather(ctx); err != nil {
			return err
		}
		t.play(ctx)
		return nil
	})
	err := cast.Wait()
	stopServing()
	return cmp.Or(channel.Wait(), err)
}

// Result follows Run, once the real nodes' records have been [Testbed.Heard]. It covers the time
// that was played.
func (t *Testbed) Result() Result {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.field.replay(t.epoch, t.world.Observe)
	cut := t.world.Now() < t.experiment.Scenario.Duration
	if cut {
		t.world.Metrics().Cut(t.world.Now())
	}
	run := t.world.Result()
	if cut {
		run.Series = nil
	}
	// Real time and users' jammers make each run its own, never one more seed of a simulation.
	run.Setup = metrics.Digest(fmt.Append(nil, run.Setup, t.epoch.UnixNano()))
	return Result{Run: run, Fidelity: t.fidelity}
}

func (t *Testbed) stop(interrupted bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.over = true
	if t.epoch.IsZero() {
		return
	}
	for _, id := range t.world.Nodes() {
		t.world.Stop(id)
	}
	t.story.tell(t.world.Now())
	if interrupted {
		t.story.say(t.world.Now(), "interrupted; packets still on their way count as lost")
	}
}

// offer hands a flow's packet to an emulated node. A real node follows a plan of its own,
// and its packets count as lost until it has first joined.
func (t *Testbed) offer(from frame.NodeID, m mesh.Message) {
	taken := t.antenna(from).seen
	if process := t.agents[from]; process != nil {
		taken = process.Offer(m.To, len(m.Payload))
	}
	if !taken {
		t.world.Metrics().Missed(t.world.Now())
	}
}

func (t *Testbed) say(format string, args ...any) {
	if !t.over {
		t.story.say(t.world.Now(), format, args...)
	}
}
