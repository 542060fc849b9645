package mesh

import (
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/hop"
	"github.com/dipper-radio/dipper/agent/jam"
	"github.com/dipper-radio/dipper/agent/mac"
	"github.com/dipper-radio/dipper/agent/neighbor"
	"github.com/dipper-radio/dipper/agent/policy"
	"github.com/dipper-radio/dipper/agent/route"
	"github.com/dipper-radio/dipper/agent/vampire"
	"github.com/dipper-radio/dipper/hal"
)

// Config is everything that a node is given at its start.
type Config struct {
	ID   frame.NodeID
	Key  frame.Key
	Boot frame.BootID // random, and never used before
	Seed uint64

	Shared *Shared // by the nodes of one simulation; otherwise nil

	Profile  hal.Profile
	Channels []hal.Hertz // the radio starts on the first
	Radio    hal.Capabilities
	Limiter  *hal.Limiter // this node's own, unused; nil only for a radio with no region

	Beacon   time.Duration // between beacons when nothing changes; zero suits it to the profile
	Lifetime time.Duration // of a packet; zero means DefaultLifetime
	Stats    time.Duration // between stats events; zero for none

	Handshake mac.Handshake

	Router   func(route.Env) route.Router
	Detector func(jam.Env) jam.Detector
	Policy   func(policy.Env) policy.Policy
	Hopper   func(hop.Env) hop.Hopper          // may be nil, to stay on the first channel
	Defence  func(vampire.Env) vampire.Defence // may be nil, for none

	// Saved is what earlier boots passed to [Host.Save], by name.
	Saved map[string][]byte
}

// Shared is what nodes that run on one goroutine need only once: ciphers, and room to read a frame.
// No node learns anything from it that it could not work out by itself.
type Shared struct {
	inbox   neighbor.Inbox
	arrival route.Arrival
}

// NewShared starts one for a network.
func NewShared() *Shared { return &Shared{inbox: neighbor.Inbox{Ciphers: frame.Ciphers{}}} }

// DefaultLifetime is how long the network tries to deliver a packet.
const DefaultLifetime = 30 * time.Second

// Host carries out what a node decides. Its methods must not block or call back into the node,
// and their arguments are valid only during the call unless it says otherwise.
type Host interface {
	// Transmit starts a transmission, and the host later calls [Node.Transmitted] exactly once.
	// The frame stays valid, and the node neither transmits nor tunes, until then.
	Transmit(Transmission)

	// Tune moves the radio to one of the configured channels, and the host later calls
	// [Node.Tuned] exactly once, unless the radio fails. The node does not transmit until then.
	Tune(Tuning)

	// Deliver hands the application a packet that was addressed to this node.
	Deliver(Delivery)

	// Settled tells the application that a packet of its own has left this node: taken by a
	// neighbour if the reason is empty, otherwise dropped. It is called once for each packet.
	Settled(id frame.PacketID, reason event.Reason)

	Report(event.Event)

	// Save keeps a small, versioned piece of state for the next boot. Losing it does no harm.
	Save(name string, state []byte)
}

// What passes between the MAC and the host's radio.
type (
	Transmission = mac.Transmission
	Outcome      = mac.Outcome
	Tuning       = mac.Tuning
)

// The outcomes of a transmission.
const (
	Sent   = mac.Sent
	Busy   = mac.Busy
	Failed = mac.Failed
)

// Message is a packet that the application wants sent.
type Message struct {
	To      frame.NodeID
	Port    frame.Port
	Payload []byte
	Trace   bool // record the level of each hop
}

// Delivery is a packet that has arrived.
type Delivery struct {
	ID      frame.PacketID
	Port    frame.Port
	Payload []byte
	Trail   []frame.Hop // from the origin to the last relay
}
