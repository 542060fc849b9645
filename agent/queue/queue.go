// Package queue holds the packets that a node has yet to pass on, and remembers those it has had.
package queue

import (
	"slices"
	"time"

	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/prefetch"
	"github.com/dipper-radio/dipper/hal"
)

// How many packets a node holds.
const (
	FlowCapacity = 32
	Capacity     = 128
)

// Packet is a packet in a node's care.
type Packet struct {
	frame.Packet

	Since, Expires time.Duration
	Broadcast      bool // it came addressed to everyone
	Overheard      int  // times that others have been heard to send it since

	Attempts int           // made by this node
	Calls    int           // of them that were to everyone
	Via      frame.NodeID  // of the last attempt, or as the router has since chosen
	Tried    time.Duration // when that ended
	InDoubt  bool          // it has been on the air unacknowledged, so a neighbour may have it

	Due    time.Duration // it is not tried before this
	Parked bool          // it waits for the router, which may call for it sooner
}

// Queue keeps each flow's packets in order and serves the flows in turn, so that a flow with no
// way forward holds up no other.
type Queue struct {
	PerFlow int // packets, up to FlowCapacity

	packets []*Packet // a flow moves to the back when it is served
	spare   []*Packet
}

func sameFlow(a, b *frame.Packet) bool { return a.ID.Origin == b.ID.Origin && a.To == b.To }

// Len is the number of packets.
func (q *Queue) Len() int { return len(q.packets) }

// All lists the packets. It is valid until the queue changes.
func (q *Queue) All() []*Packet { return q.packets }

// HasRoom reports whether a flow may add a packet. The last quarter of the queue is for flows
// that hold next to nothing, so that a few busy ones cannot shut out the rest.
func (q *Queue) HasRoom(origin, to frame.NodeID) bool {
	held := 0
	for _, p := range q.packets {
		if p.ID.Origin == origin && p.To == to {
			held++
		}
	}
	return held < q.PerFlow && len(q.packets) < Capacity && (held < 2 || len(q.packets) < Capacity*3/4)
}

// Add queues a copy of a packet.
func (q *Queue) Add(now time.Duration, packet *frame.Packet) *Packet {
	var p *Packet
	if last := len(q.spare) - 1; last >= 0 {
		p, q.spare = q.spare[last], q.spare[:last]
	} else {
		p = new(Packet)
	}
	trail, note, payload := p.Trail, p.Note, p.Payload
	trail, note, payload = append(trail[:0], packet.Trail...), append(note[:0], packet.Note...), append(payload[:0], packet.Payload...)
	*p = Packet{Packet: *packet, Since: now, Expires: now + packet.Life}
	p.Trail, p.Note, p.Payload = trail, note, payload
	q.packets = append(q.packets, p)
	return p
}

// Footprint lists the memory that a packet passing through an idle queue takes up.
func (q *Queue) Footprint(l *prefetch.List) {
	l.Slice(q.packets[:min(cap(q.packets), 1)])
	l.Slice(q.spare)
	for _, p := range q.spare[max(len(q.spare)-1, 0):] {
		l.Value(p)
		l.Slice(p.Trail)
		l.Slice(p.Payload)
	}
}

// Remove takes a packet out. It stays readable until the next is added.
func (q *Queue) Remove(p *Packet) {
	if i := slices.Index(q.packets, p); i >= 0 {
		q.packets, q.spare = slices.Delete(q.packets, i, i+1), append(q.spare, p)
	}
}

// Find returns the packet with an id, or nil.
func (q *Queue) Find(id frame.PacketID) *Packet {
	for _, p := range q.packets {
		if p.ID == id {
			return p
		}
	}
	return nil
}

// Next returns a packet that has expired, or whose turn it is. If there is none, it says when
// there will be.
func (q *Queue) Next(now time.Duration) (*Packet, time.Duration) {
	soonest := hal.Never
	for i, p := range q.packets {
		due := p.Expires
		if !slices.ContainsFunc(q.packets[:i], func(ahead *Packet) bool { return sameFlow(&ahead.Packet, &p.Packet) }) {
			due = min(due, p.Due)
		}
		if due <= now {
			return p, now
		}
		soonest = min(soonest, due)
	}
	return nil, soonest
}

// Served sends all flows of an origin to the back, so that origins share the air equally however
// many flows each has. The flow that was served goes last.
func (q *Queue) Served(p *Packet) {
	rank := func(other *Packet) int {
		switch {
		case other.ID.Origin != p.ID.Origin:
			return 0
		case other.To != p.To:
			return 1
		default:
			return 2
		}
	}
	slices.SortStableFunc(q.packets, func(a, b *Packet) int { return rank(a) - rank(b) })
}

// Release makes the parked packets due, and reports whether there were any.
func (q *Queue) Release() (found bool) {
	for _, p := range q.packets {
		if p.Parked {
			p.Due, p.Parked, found = 0, false, true
		}
	}
	return found
}
