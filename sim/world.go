package sim

import (
	"context"
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/jam"
	"github.com/dipper-radio/dipper/agent/mesh"
	"github.com/dipper-radio/dipper/agent/prefetch"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/virtual"
	"github.com/dipper-radio/dipper/sim/adversary"
	"github.com/dipper-radio/dipper/sim/air"
	"github.com/dipper-radio/dipper/sim/metrics"
	"github.com/dipper-radio/dipper/sim/scenario"
)

// Options adapts a world to its use. The zero value is a plain simulation.
//
// Hooks run in the middle of a step, and their arguments last only for the call. They may ask the
// world questions; to change it they use [World.At].
type Options struct {
	// Key joins the nodes to a real network. Boot ids are then truly random, so that no nonce
	// repeats under that key. The zero key stands for one drawn from the seed.
	Key frame.Key

	Epoch time.Time // what records give as the time of the start

	// Remote nodes run elsewhere, and reach the channel through [World.Port]. Those that are also
	// Apart meet on the real air, so nothing passes between two of them here.
	Remote, Apart []frame.NodeID

	// Configure may replace any part of a node's configuration, at each of its boots.
	Configure func(*World, *mesh.Config)

	OnEvent        func(at time.Duration, record event.Record) // of simulated nodes
	OnTransmission func(Transmission)
	OnDelivery     func(at frame.NodeID, delivery mesh.Delivery)
	OnOffer        func(from frame.NodeID, message mesh.Message) // a flow's packet is due at a remote node
}

// Transmission is a packet that a node has put on the air. A frame may take several.
type Transmission struct {
	At        time.Duration
	Node      frame.NodeID
	Frequency hal.Hertz
	Power     hal.DBm
	Airtime   time.Duration
	Data      []byte
	Control   bool // for a remote node, as far as the header tells
}

// World is one seed of a scenario, at one instant. It is not safe for concurrent use.
// A method that takes a node's id panics unless [World.Has] that node.
type World struct {
	*Experiment
	seed    uint64
	options Options

	now    time.Duration
	queue  timers
	alarms []*alarm // idle ones

	large bool          // it does not fit the cache
	steps uint32        // timers that have fired
	lines prefetch.List // scratch

	medium   *air.Medium
	boundary circle
	packet   virtual.Packet // the one that is beginning
	arrivals []air.Arrival
	runs     [maxHeld]jam.Run // that are being handed over

	stations []*station // by antenna; those of adversaries come after
	block    []station  // holds them, so that finding one reads no memory
	byID     map[frame.NodeID]*station
	flows    []Flow
	shared   *mesh.Shared

	jammers   []*Jammer
	listeners []*listener
	spies     []*adversary.Eavesdropper

	collector *metrics.Collector
	spying    *metrics.Tally
	energy    *accounts
	terrain   *terrain // for vampires
	truth     *truth   // for oracles
}

// New builds the world of one seed. To build several, use [Prepare].
func New(s *scenario.Scenario, seed uint64, options Options) (*World, error) {
	e, err := Prepare(s)
	if err != nil {
		return nil, err
	}
	return e.NewWorld(seed, options)
}

// NewWorld places everything and boots the nodes, at time zero.
func (e *Experiment) NewWorld(seed uint64, options Options) (*World, error) {
	s := e.Scenario
	w := &World{Experiment: e, seed: seed, options: options, byID: map[frame.NodeID]*station{}, shared: mesh.NewShared()}
	schedule := metrics.Schedule{Warmup: s.Warmup, Attack: hal.Never, End: s.Duration, Deadline: s.Deadline}
	places := w.place()
	w.collector = metrics.NewCollector(schedule, len(places), e.Template.Region)
	w.block = make([]station, len(places))
	w.large = len(places) > cachedNodes
	w.medium = air.New(w.airConfig())
	w.energy = w.newAccounts()
	for _, place := range places {
		w.addStation(place)
	}
	if err := w.checkCrowding(); err != nil {
		return nil, err
	}
	w.addAdversaries()
	w.addVampires()
	if err := w.addFlows(); err != nil {
		return nil, err
	}
	w.numberSpares()
	w.measureUtility()
	w.startMobility()
	for _, s := range w.stations {
		if s.port == nil && !s.absent() {
			s.boot()
		}
	}
	w.startVampires()
	return w, w.startFlows()
}

func (w *World) airConfig() air.Config {
	// A signal this far under whatever it could disturb costs a link less than half a decibel.
	const negligible hal.DB = 10
	area, profile := w.Scenario.Area, w.Template.Emission.Profile
	c := air.Config{
		Propagation: air.Propagation{
			Exponent: area.PathLoss.Exponent, At1m: area.PathLoss.At1m, Shadowing: area.Shadowing, Fading: area.Fading,
			Seed: Stream(w.seed, "propagation", 0).Uint64(),
		},
		Profile: profile, Channels: w.Template.Emission.Channels, IgnoreBelow: area.IgnoreBelow, Changing: w.changing,
	}
	if !c.IgnoreBelow.Known() {
		c.IgnoreBelow = min(profile.NoiseFloor, profile.Sensitivity().Plus(-profile.Capture)).Plus(-negligible - area.Fading)
	}
	if w.noise != nil {
		c.Noise, c.NoiseSpan = w.noise, w.noise.Span()
	}
	return c
}

// Now is the time since the start.
func (w *World) Now() time.Duration { return w.now }

// Next is when something next happens, or [hal.Never].
func (w *World) Next() time.Duration { return w.queue.first().due.time() }

// RunUntil does everything that is due up to a time, and leaves the world there.
func (w *World) RunUntil(t time.Duration) {
	for last := min(momentOf(t, beginning), never-1); ; {
		next := w.queue.first()
		if next.due > last {
			break
		}
		w.now = next.due.time()
		w.steps++
		w.queue.owners[next.timer].fire()
	}
	w.now = max(w.now, t)
}

// Finished reports whether the flows have ended, and nothing in flight can still be on time.
func (w *World) Finished() bool { return w.collector.Settled(w.now) }

// Run goes on until the world has [World.Finished]. Progress, if set, takes the share done.
func (w *World) Run(ctx context.Context, progress func(done float64)) error {
	const steps, drainSteps, stride = 1000, 16, 50 * time.Millisecond
	s := w.Scenario
	for w.now < s.Duration {
		// Small strides keep an interrupt prompt however long the scenario is.
		for goal := min(w.now+s.Duration/steps+1, s.Duration); w.now < goal; {
			if err := ctx.Err(); err != nil {
				return err
			}
			w.RunUntil(min(min(w.Next(), goal)+stride, goal))
		}
		if progress != nil {
			progress(float64(w.now) / float64(s.Duration))
		}
	}
	for !w.Finished() {
		if err := ctx.Err(); err != nil {
			return err
		}
		w.RunUntil(w.now + s.Deadline/drainSteps + 1)
	}
	return nil
}

// Metrics is where the world's results add up. Callers may count more of their own there.
func (w *World) Metrics() *metrics.Collector { return w.collector }

// Observe counts an event of a remote node towards the results.
func (w *World) Observe(at time.Duration, node frame.NodeID, e event.Event) {
	w.collector.Observe(at, node, e)
}

// Result works out the metrics so far.
func (w *World) Result() metrics.Run { return w.collector.Result(w.setup, w.seed) }

// alarm is a timer that is used once, and then kept for another time.
type alarm struct {
	timer timer
	ring  func()
}

// At calls a function at a time, or as soon as possible if that has passed.
func (w *World) At(t time.Duration, f func()) {
	var a *alarm
	if last := len(w.alarms) - 1; last >= 0 {
		a, w.alarms = w.alarms[last], w.alarms[:last]
	} else {
		a = &alarm{}
		a.timer = w.queue.add(fireFunc(func() {
			w.queue.set(a.timer, never)
			w.alarms = append(w.alarms, a)
			a.ring()
		}))
	}
	a.ring = f
	w.queue.set(a.timer, momentOf(max(t, w.now), deciding))
}

// every calls a function at each multiple of a period.
func (w *World) every(period time.Duration, f func()) {
	var tick func()
	tick = func() {
		f()
		w.At(w.now+period, tick)
	}
	w.At(period, tick)
}
