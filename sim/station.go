package sim

import (
	cryptorand "crypto/rand"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/mesh"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/virtual"
	"github.com/dipper-radio/dipper/sim/air"
	"github.com/dipper-radio/dipper/sim/scenario"
)

// station is a node's place in the world, and the [mesh.Host] of a simulated one.
type station struct {
	w       *World
	node    *mesh.Node // nil while it is down, and for a remote one
	port    *Port      // of a remote node
	started time.Duration
	id      frame.NodeID
	antenna air.Antenna

	// One timer stands for the next moments of the node, the radio's state and the sampler.
	timer           timer
	due, wake, step moment

	framing *framing // nil where a frame is its own packet

	sampler
	footprints
	radio

	woken moment
	wakes int // at that moment

	random *rand.Rand // for the host's delays
	spare  int        // its number among the nodes that no flow needs, or 0
	boots  int
	name   event.Boot
	seq    uint64
	saved  map[string][]byte
	spent  hal.Joules

	vampire *scenario.Vampire // nil for an honest node
}

func (w *World) addStation(place scenario.Place) {
	emission := &w.Template.Emission
	s := &w.block[len(w.stations)]
	*s = station{w: w, id: place.ID, due: never, random: Stream(w.seed, "host", int(place.ID))}
	site := air.Site{Key: uint32(place.ID), At: place.At, Gain: emission.AntennaGain}
	if slices.Contains(w.options.Apart, s.id) {
		site.Group = air.Real
	}
	s.antenna = w.medium.Add(site)
	s.tuning = virtual.Tuning{Frequency: emission.Channels[0], Waveform: emission.Profile.Waveform()}
	s.pauseSampling()
	w.stations, w.byID[s.id] = append(w.stations, s), s
	if slices.Contains(w.options.Remote, s.id) {
		s.port = newPort(s)
		return
	}
	s.timer = w.queue.add(s)
}

// stationAt returns nil for an adversary's antenna.
func (w *World) stationAt(a air.Antenna) *station {
	if int(a) >= len(w.block) {
		return nil
	}
	return &w.block[a]
}

func (s *station) boot() {
	w := s.w
	random := Stream(w.seed, "boot", s.boots<<16|int(s.id))
	config := w.Template.Mesh()
	config.ID, config.Key, config.Seed = s.id, w.options.Key, random.Uint64()
	config.Lifetime, config.Saved, config.Shared = w.Scenario.Deadline, maps.Clone(s.saved), w.shared
	if config.Key == (frame.Key{}) {
		fill(config.Key[:], Stream(w.seed, "key", 0))
		fill(config.Boot[:], random)
	} else {
		cryptorand.Read(config.Boot[:])
	}
	config.Hopper, config.Router = withPerfectClock(config.Hopper, w.now), w.withTruth(config.Router)
	if s.vampire != nil {
		s.corrupt(&config)
	}
	if w.options.Configure != nil {
		w.options.Configure(w, &config)
	}
	s.boots++
	s.started, s.name, s.seq = w.now, event.BootOf(config.Boot), 0
	s.sampler = sampler{next: w.now + time.Duration(random.Int64N(int64(time.Second))), paused: true, tick: never}
	s.footprints = footprints{}
	s.powerUp()
	s.node = mesh.New(config, s)
	s.updatePeriod()
	s.next = w.now + (s.next-w.now)%s.period
	s.listen()
	s.node.Moved(0, w.Position(s.id))
	s.leave()
}

func fill(bytes []byte, random *rand.Rand) {
	for i := range bytes {
		bytes[i] = byte(random.Uint32())
	}
}

// enter precedes a call to the node, and returns the time by its clock.
func (s *station) enter() time.Duration {
	now := s.w.now
	if now >= s.stale {
		s.catchUp()
		s.flush()
	}
	return now - s.started
}

// leave follows a call to the node, and sets the timer.
func (s *station) leave() {
	s.wake = never
	if deadline := s.node.Deadline(); deadline < hal.Never-s.started {
		s.wake = momentOf(max(s.started+deadline, s.w.now), deciding)
	}
	if due := min(s.wake, s.step, s.tick); due != s.due {
		s.due = due
		s.w.queue.set(s.timer, due)
	}
}

func (s *station) fire() {
	switch s.due {
	case s.step:
		s.stepRadio()
	case s.wake:
		s.wakeNode()
	default:
		s.look()
	}
	s.leave()
}

// wakeNode fails loudly where a faulty method would otherwise stop the clock for ever.
func (s *station) wakeNode() {
	const limit = 100_000
	if s.wake != s.woken {
		s.woken, s.wakes = s.wake, 0
	}
	if s.wakes++; s.wakes > limit {
		panic(fmt.Sprintf("seed %d: at %v node %d keeps asking to be woken at once", s.w.seed, s.w.now, s.id))
	}
	if s.w.large {
		s.expect(s.node.Due(s.w.now - s.started))
	}
	s.node.Wake(s.enter())
}

// Deliver implements [mesh.Host].
func (s *station) Deliver(d mesh.Delivery) {
	if hook := s.w.options.OnDelivery; hook != nil {
		hook(s.id, d)
	}
}

// Settled implements [mesh.Host]. Flows send whatever becomes of their packets.
func (s *station) Settled(frame.PacketID, event.Reason) {}

// Report implements [mesh.Host].
func (s *station) Report(e event.Event) {
	w := s.w
	w.collector.Observe(w.now, s.id, e)
	if hook := w.options.OnEvent; hook != nil {
		s.seq++
		hook(w.now, event.Record{
			Node: s.id, Boot: s.name, Seq: s.seq, Mono: w.now - s.started, Time: w.options.Epoch.Add(w.now),
			Radio: event.Simulated, Event: e,
		})
	}
}

// Save implements [mesh.Host].
func (s *station) Save(name string, state []byte) {
	if s.saved == nil {
		s.saved = map[string][]byte{}
	}
	s.saved[name] = slices.Clone(state)
}

// Running reports whether a simulated node is up.
func (w *World) Running(id frame.NodeID) bool { return w.byID[id].node != nil }

// Boot names a simulated node's latest boot.
func (w *World) Boot(id frame.NodeID) event.Boot { return w.byID[id].name }

// Stats returns a node's present account, or nil unless it is [World.Running].
func (w *World) Stats(id frame.NodeID) *event.Stats {
	s := w.byID[id]
	if s.node == nil {
		return nil
	}
	return s.node.Stats(w.now - s.started)
}

// Kill cuts a simulated node's power. It keeps only what it has saved.
func (w *World) Kill(id frame.NodeID) {
	s := w.byID[id]
	if s.node == nil {
		return
	}
	s.powerDown()
	s.node, s.due = nil, never
	w.queue.set(s.timer, never)
	w.collector.Stopped(w.now, id)
}

// Stop ends a simulated node in good order: it reports its last stats, and saves its state.
func (w *World) Stop(id frame.NodeID) {
	if s := w.byID[id]; s.node != nil {
		s.node.Stop(s.enter())
		w.Kill(id)
	}
}

// Restart boots a simulated node anew, killing it first if it is running.
func (w *World) Restart(id frame.NodeID) {
	if s := w.byID[id]; s.port == nil {
		w.Kill(id)
		s.boot()
		w.noteExposure(s)
	}
}

// FailRadio breaks a running node's radio, until [World.RestoreRadio] or the next boot.
func (w *World) FailRadio(id frame.NodeID) {
	s := w.byID[id]
	if s.node == nil || s.state == off {
		return
	}
	now := s.enter()
	pending := s.frame != nil
	s.powerDown()
	if pending {
		s.node.Transmitted(now, mesh.Failed)
	}
	s.node.RadioFailed(now, errInjected)
	s.leave()
}

// RestoreRadio mends a radio that [World.FailRadio] broke.
func (w *World) RestoreRadio(id frame.NodeID) {
	s := w.byID[id]
	if s.node == nil || s.state != off {
		return
	}
	s.powerUp()
	s.listen()
	s.node.RadioRestored(s.enter(), w.Template.Capabilities)
	s.leave()
}
