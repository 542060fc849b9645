// Package agent runs one mesh node in real time on a radio.
//
// An [Agent] needs no disk, broker or socket, and runs under testing/synctest. Package daemon
// adds those to make the program that runs on a Pi.
package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/mesh"
	"github.com/dipper-radio/dipper/agent/state"
	"github.com/dipper-radio/dipper/hal"
)

// Config is what an agent runs with. Mesh and Open are required.
type Config struct {
	// Mesh configures the core. The agent fills in Radio and Saved, and draws Boot and Seed
	// unless they are set.
	Mesh  mesh.Config
	Open  hal.Opener
	Radio event.Radio // real unless set

	// Report is given every event, one at a time. It must not block or call the agent, and the
	// record's Event is valid only during the call.
	Report func(event.Record)

	State *state.Dir
	Log   *slog.Logger

	// WallClock stamps events and does nothing else. It is time.Now unless set.
	WallClock func() time.Time
}

// ErrClosed is what a closed agent answers.
var ErrClosed = errors.New("the agent has stopped")

// Agent is a running node. Its methods are safe for concurrent use, and none waits for the radio.
type Agent struct {
	config Config
	boot   event.Boot
	start  time.Time
	stop   context.CancelFunc
	done   chan struct{}
	poked  chan struct{} // the node's deadline may have moved

	mu          sync.Mutex
	node        *mesh.Node // nil once closed
	orders      []order
	seq         uint64
	listeners   map[frame.Port]chan mesh.Delivery
	tickets     map[frame.PacketID]chan event.Reason
	lastSettled settlement
	room        chan struct{} // closed when a queue may have room; nil while nobody waits
	radio       RadioStatus
	turned      time.Duration // when the radio's loop last came round
}

// RadioStatus is the condition of an agent's radio.
type RadioStatus struct {
	hal.Capabilities
	Fault  error // nil while it works
	Faults int   // since the start
}

// Start opens the radio and runs the node until [Agent.Close]. It fails only if the first attempt
// to open gives a [*hal.SetupError]; any other error is a radio fault, which the agent outlasts.
func Start(config Config) (*Agent, error) {
	radio, fault := config.Open()
	if _, hopeless := errors.AsType[*hal.SetupError](fault); hopeless {
		return nil, fault
	}
	config.fillIn()
	if fault == nil {
		config.Mesh.Radio = radio.Capabilities()
	}
	ctx, stop := context.WithCancel(context.Background())
	a := &Agent{
		config: config, boot: event.BootOf(config.Mesh.Boot), start: time.Now(),
		stop: stop, done: make(chan struct{}), poked: make(chan struct{}, 1),
		listeners: map[frame.Port]chan mesh.Delivery{}, tickets: map[frame.PacketID]chan event.Reason{},
		radio: RadioStatus{Capabilities: config.Mesh.Radio},
	}
	a.node = mesh.New(config.Mesh, (*host)(a))
	if fault != nil {
		radio = nil
		a.radioFailed(fault)
	}
	go a.run(ctx, radio)
	return a, nil
}

func (c *Config) fillIn() {
	if c.Mesh.Boot == (frame.BootID{}) {
		rand.Read(c.Mesh.Boot[:])
	}
	if c.Mesh.Seed == 0 {
		var seed [8]byte
		rand.Read(seed[:])
		c.Mesh.Seed = binary.LittleEndian.Uint64(seed[:])
	}
	if c.State != nil {
		c.Mesh.Saved = c.State.All()
	}
	if c.WallClock == nil {
		c.WallClock = time.Now
	}
	c.Radio = cmp.Or(c.Radio, event.Real)
	c.Log = cmp.Or(c.Log, slog.New(slog.DiscardHandler))
}

// Close puts the radio to sleep, and lets the node report and save for the last time.
func (a *Agent) Close() {
	a.stop()
	<-a.done
	a.step(func(now time.Duration) {
		a.node.Stop(now)
		a.node = nil
		for _, listener := range a.listeners {
			close(listener)
		}
		for _, ticket := range a.tickets {
			ticket <- event.NoAnswer
		}
		a.announceRoom()
	})
}

// ID is the node's id.
func (a *Agent) ID() frame.NodeID { return a.config.Mesh.ID }

// Boot names this run of the node.
func (a *Agent) Boot() event.Boot { return a.boot }

// Profile is the network's air profile.
func (a *Agent) Profile() hal.Profile { return a.config.Mesh.Profile }

// Now is the time since the start, by the monotonic clock.
func (a *Agent) Now() time.Duration { return time.Since(a.start) }

// step runs f with the node to itself, unless the agent is closed.
func (a *Agent) step(f func(now time.Duration)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.node != nil {
		f(a.Now())
	}
}

// Do lends f the node, unless the agent is closed. It must not block or call the agent.
func (a *Agent) Do(f func(now time.Duration, node *mesh.Node)) {
	a.step(func(now time.Duration) { f(now, a.node) })
	select {
	case a.poked <- struct{}{}:
	default:
	}
}

// Moved gives the node its position.
func (a *Agent) Moved(to hal.Position) {
	a.Do(func(now time.Duration, node *mesh.Node) { node.Moved(now, to) })
}

// Report adds an event to the node's own.
func (a *Agent) Report(e event.Event) {
	a.step(func(time.Duration) { (*host)(a).Report(e) })
}

// Stamp puts an event in this node's envelope as of now, without a seq and without reporting it.
func (a *Agent) Stamp(e event.Event) event.Record {
	return event.Record{Node: a.ID(), Boot: a.boot, Mono: a.Now(), Time: a.config.WallClock(), Radio: a.config.Radio, Event: e}
}

// Stats returns the node's present account.
func (a *Agent) Stats() (stats event.Stats) {
	a.step(func(now time.Duration) { stats = a.node.Stats(now).Clone() })
	return stats
}

// Radio returns the condition of the radio.
func (a *Agent) Radio() RadioStatus {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.radio
}

// Unattended is how long ago the radio's loop last came round. It exceeds one transmission, or
// one attempt to open the radio, only if a driver hangs.
func (a *Agent) Unattended() time.Duration {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.Now() - a.turned
}
