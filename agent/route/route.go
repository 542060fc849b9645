// Package route decides which neighbour gets a packet next.
//
// A method is one file: a type that embeds [Base], has a Next method, and is added to [Routers].
package route

import (
	"math/rand/v2"
	"time"

	"github.com/dipper-radio/dipper/agent/atlas"
	"github.com/dipper-radio/dipper/agent/energy"
	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/method"
	"github.com/dipper-radio/dipper/agent/neighbor"
	"github.com/dipper-radio/dipper/agent/queue"
	"github.com/dipper-radio/dipper/hal"
)

// Routers holds the choices for the "routing" setting.
var Routers method.Registry[Env, Router]

// Router is one routing method. Whatever a neighbour sends it is authentic, but may come from
// another method, so it checks what it parses.
type Router interface {
	// Next says what to do with a packet. It is asked before every attempt, and again if the
	// channel turns out to be busy. It may change the packet's note.
	Next(now time.Duration, p *queue.Packet) Choice

	// Accept says whether to take a packet that is new to this node, or is addressed to it.
	Accept(now time.Duration, p *Arrival) bool

	// Overheard shows a packet that was for another node to take, or that this node has had before.
	Overheard(now time.Duration, p *Arrival)

	// Acknowledge appends up to [frame.MaxAckNote] bytes to the answer to a packet, and
	// Acknowledged takes that answer at the sender.
	Acknowledge(p *frame.Packet, note []byte) []byte
	Acknowledged(now time.Duration, p *queue.Packet, by *neighbor.Neighbor, ack frame.Ack)

	// Advertise appends up to room bytes to a beacon or, if the router asked for one, an update.
	// Advertised takes a neighbour's.
	Advertise(now time.Duration, field []byte, room int, beacon bool) []byte
	Advertised(now time.Duration, from *neighbor.Neighbor, field []byte)

	// LinksChanged follows any marked change in the table of neighbours.
	LinksChanged(now time.Duration)

	// Routes lists the ways that the router knows.
	Routes() []event.Route
}

// Env is what a router knows of its node.
type Env struct {
	ID        frame.NodeID
	Profile   *hal.Profile
	Neighbors *neighbor.Table
	Rand      *rand.Rand
	Node      Node

	Pace   time.Duration // that one frame takes to reach a neighbour: the unit for a router's timers
	Beacon time.Duration // between beacons when nothing changes

	Battery *energy.Battery
	Accuses func(frame.NodeID) bool // whether the node takes another for a vampire
	Atlas   *atlas.Atlas            // the defence's map of the network, if it keeps one
}

// Node is what a router can ask of its node. None of it calls back into the router.
type Node interface {
	// Update has the router's field sent soon, as far as the budget for control traffic allows.
	Update(now time.Duration)

	// Retry asks Next again about the packets that were told to wait.
	Retry(now time.Duration)

	// Originate queues a packet on [frame.RoutingPort], if there is room. Routers see it through
	// Next and Accept like any other. It may be addressed to everyone.
	Originate(now time.Duration, to frame.NodeID, note, payload []byte)

	// Queued returns the packet with an id if this node holds it, or nil.
	Queued(id frame.PacketID) *queue.Packet

	// Withdraw forgets a packet that another node has taken on, as if it had never come.
	Withdraw(p *queue.Packet)
}

// Arrival is a packet as it came in.
type Arrival struct {
	frame.Packet
	From  *neighbor.Neighbor
	Via   frame.NodeID // whom the frame was addressed to
	Level hal.DBm
	SNR   hal.DB
}

// Choice is what becomes of a packet. Make one with [Via], [Wait], [Drop] or [Done].
type Choice struct {
	Via    frame.NodeID
	Cost   float64
	Until  time.Duration
	Reason event.Reason
}

// Via sends the packet to a neighbour, at a cost to its destination in the router's own measure.
// A packet sent to [frame.Everyone] is not acknowledged, and stays until Next is done with it.
func Via(next frame.NodeID, cost float64) Choice { return Choice{Via: next, Cost: cost} }

// Wait holds the packet until a time, or until [Node.Retry].
func Wait(until time.Duration) Choice { return Choice{Until: max(until, 1)} }

// Drop gives the packet up.
func Drop(reason event.Reason) Choice { return Choice{Reason: reason} }

// Done lets go of a packet that has been broadcast.
func Done() Choice { return Choice{} }

// Base is a router's optional methods: it takes every packet once and has nothing to say.
type Base struct{}

// Accept takes the packet.
func (Base) Accept(time.Duration, *Arrival) bool { return true }

// Overheard does nothing.
func (Base) Overheard(time.Duration, *Arrival) {}

// Acknowledge adds nothing.
func (Base) Acknowledge(_ *frame.Packet, note []byte) []byte { return note }

// Acknowledged does nothing.
func (Base) Acknowledged(time.Duration, *queue.Packet, *neighbor.Neighbor, frame.Ack) {}

// Advertise adds nothing.
func (Base) Advertise(_ time.Duration, field []byte, _ int, _ bool) []byte { return field }

// Advertised does nothing.
func (Base) Advertised(time.Duration, *neighbor.Neighbor, []byte) {}

// LinksChanged does nothing.
func (Base) LinksChanged(time.Duration) {}

// Routes lists none.
func (Base) Routes() []event.Route { return nil }
