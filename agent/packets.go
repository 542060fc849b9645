package agent

import (
	"cmp"
	"context"
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/mesh"
	"github.com/dipper-radio/dipper/hal"
)

// listenerBacklog is how many packets may wait on one port.
const listenerBacklog = 256

// Ticket follows a packet until it leaves this node.
type Ticket struct {
	ID frame.PacketID

	// Settled gives one value: empty if a neighbour took the packet, otherwise why it was dropped.
	Settled <-chan event.Reason
}

// Offer queues a packet if there is room, and otherwise fails with [mesh.ErrQueueFull].
func (a *Agent) Offer(m mesh.Message) (id frame.PacketID, err error) {
	err = ErrClosed
	a.Do(func(now time.Duration, node *mesh.Node) { id, err = node.Send(now, m) })
	return id, err
}

// Send queues a packet as soon as there is room.
func (a *Agent) Send(ctx context.Context, m mesh.Message) (Ticket, error) {
	for {
		var ticket Ticket
		var room <-chan struct{}
		err := ErrClosed
		a.Do(func(now time.Duration, node *mesh.Node) {
			if node.HasRoom(m.To) {
				ticket, err = a.sendWithTicket(now, m)
				return
			}
			if a.room == nil {
				a.room = make(chan struct{})
			}
			room = a.room
		})
		if room == nil {
			return ticket, err
		}
		select {
		case <-room:
		case <-ctx.Done():
			return Ticket{}, ctx.Err()
		}
	}
}

func (a *Agent) sendWithTicket(now time.Duration, m mesh.Message) (Ticket, error) {
	settled := make(chan event.Reason, 1)
	id, err := a.node.Send(now, m)
	if err != nil {
		return Ticket{}, err
	}
	// The node may have settled the packet before it told us the id.
	if a.lastSettled.id == id {
		settled <- a.lastSettled.reason
	} else {
		a.tickets[id] = settled
	}
	return Ticket{ID: id, Settled: settled}, nil
}

func (a *Agent) announceRoom() {
	if a.room != nil {
		close(a.room)
		a.room = nil
	}
}

// MaxPayload is the most that one packet carries.
func (a *Agent) MaxPayload() (bytes int) {
	a.step(func(time.Duration) { bytes = a.node.MaxPayload() })
	return bytes
}

// Listen returns the packets that arrive for a port from now on, until the agent closes. A port
// has one channel however often it is asked for, and loses packets if 256 lie unread.
func (a *Agent) Listen(port frame.Port) <-chan mesh.Delivery {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.listeners[port] == nil {
		a.listeners[port] = make(chan mesh.Delivery, listenerBacklog)
		if a.node == nil {
			close(a.listeners[port])
		}
	}
	return a.listeners[port]
}

// Lifetime is how long the network tries to deliver one of this node's packets.
func (a *Agent) Lifetime() time.Duration { return cmp.Or(a.config.Mesh.Lifetime, mesh.DefaultLifetime) }

// RoundTrip is a generous time for a packet to cross several hops and be answered.
func (a *Agent) RoundTrip() time.Duration {
	const frames = 16
	p := &a.config.Mesh.Profile
	return time.Second + frames*(p.SendTime(hal.MaxFrame)+p.AccessDelay()+p.Slack)
}

// FrameInterval is how often the band's duty cycle lets this node send a full frame.
func (a *Agent) FrameInterval() time.Duration {
	c := &a.config.Mesh
	return time.Duration(float64(c.Profile.Airtime(hal.MaxFrame)) / c.Limiter.Share(c.Channels[0]))
}
