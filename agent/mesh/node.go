// Package mesh is the protocol core: one node as a state machine with no goroutine, clock or I/O.
//
// A host tells the [Node] what happened, with the time since the node's start, and the node says
// what to do through [Host]. After any call the host asks [Node.Deadline] when to call
// [Node.Wake]. Times never go back.
package mesh

import (
	"errors"
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/jam"
	"github.com/dipper-radio/dipper/hal"
)

// Why Send may refuse a message.
var (
	ErrQueueFull   = errors.New("the queue is full")
	ErrTooLong     = errors.New("the payload does not fit one packet")
	ErrDestination = errors.New("the destination must be another node")
)

// Node is one member of a mesh.
type Node struct{}

// New starts a node at time zero. The radio is listening on the first channel.
func New(config Config, host Host) *Node { return &Node{} }

// Received takes a frame, or the news of a damaged one. The frame is not changed.
func (n *Node) Received(now time.Duration, rx hal.Reception) {}

// Transmitted ends the transmission under way.
func (n *Node) Transmitted(now time.Duration, outcome Outcome) {}

// Sampled takes readings of the tuned channel, made every [Node.SamplePeriod] while the radio was
// not transmitting. A host may hold them back for ten periods to merge equal ones.
func (n *Node) Sampled(now time.Duration, run jam.Run) {}

// SamplePeriod is how often the node wants the channel read at present.
func (n *Node) SamplePeriod() time.Duration { return 10 * time.Millisecond }

// Wake lets the node do what is due.
func (n *Node) Wake(now time.Duration) {}

// Deadline is when the node next needs [Node.Wake].
func (n *Node) Deadline() time.Duration { return hal.Never }

// Send queues a message.
func (n *Node) Send(now time.Duration, m Message) (frame.PacketID, error) {
	return frame.PacketID{}, nil
}

// HasRoom reports whether Send would queue another message for a destination.
func (n *Node) HasRoom(to frame.NodeID) bool { return true }

// MaxPayload is the longest payload that Send takes.
func (n *Node) MaxPayload() int { return frame.MaxPayload }

// Moved gives the node its position.
func (n *Node) Moved(now time.Duration, to hal.Position) {}

// RadioFailed stops the node from using the radio. A transmission under way has been ended first.
func (n *Node) RadioFailed(now time.Duration, fault error) {}

// RadioRestored says that the radio is listening again, on the first channel.
func (n *Node) RadioRestored(now time.Duration, radio hal.Capabilities) {}

// Stats returns the node's present account.
func (n *Node) Stats(now time.Duration) *event.Stats { return &event.Stats{} }

// Stop reports the last stats, and saves what the next boot can use.
func (n *Node) Stop(now time.Duration) {}
