package mesh

import (
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/neighbor"
	"github.com/dipper-radio/dipper/agent/queue"
	"github.com/dipper-radio/dipper/agent/route"
)

// read returns the packet in a data frame, or nil.
func (n *Node) read(data *neighbor.Heard) *route.Arrival {
	p := n.arrival
	p.From, p.Via = data.Sender, data.To
	if p.Read(data.Body, frame.Hop{Node: data.From, Level: frame.LevelOf(p.Level)}) != nil {
		return nil
	}
	// A packet takes up room for as long as it may live, so that is not for its sender to choose.
	p.Life = min(p.Life, n.maxLife)
	return p
}

func (n parts) Take(now time.Duration, data *neighbor.Heard) frame.Ack {
	p, reply := n.take(now, data)
	if p == nil {
		return frame.Ack{Reply: reply}
	}
	return frame.Ack{Reply: reply, Note: n.router.Acknowledge(&p.Packet, n.traffic.note[:0])}
}

// take handles a data frame that is addressed to this node or to everyone.
func (n *Node) take(now time.Duration, data *neighbor.Heard) (*route.Arrival, frame.Reply) {
	t, id := &n.traffic, n.config.ID
	p := n.read(data)
	if p == nil {
		return nil, frame.Refused
	}
	sighting := queue.SightingOf(&p.Packet, id)
	switch {
	case t.seen.Has(sighting) || p.Via == frame.Everyone && p.Visits(id) > 0:
		n.overheard(now, p)
		return p, frame.Taken
	case !t.seen.HasRoom(now) || p.To != id && !t.queue.HasRoom(p.ID.Origin, p.To):
		return p, frame.NoRoom
	case !n.guard.Admit(now, p):
		// A refusal would only have its sender try every other neighbour.
		n.reportDrop(&p.Packet, event.Barred)
		return p, frame.Taken
	case !n.router.Accept(now, p):
		return p, frame.Refused
	}
	t.seen.Add(now, sighting, p.Life)
	if p.To != id {
		n.enqueue(now, &p.Packet).Broadcast = p.Via == frame.Everyone
	}
	switch {
	case p.Port == frame.RoutingPort:
	case p.To == id:
		n.deliver(&p.Packet)
	default:
		t.relayed = event.Relayed{Packet: summary(&p.Packet), From: data.From}
		n.host.Report(&t.relayed)
	}
	return p, frame.Taken
}

func (n *Node) deliver(p *frame.Packet) {
	e := &n.traffic.delivered
	e.Packet, e.Path = summary(p), e.Path[:0]
	for _, hop := range p.Trail {
		e.Path = append(e.Path, hop.Node)
	}
	n.host.Report(e)
	n.host.Deliver(Delivery{ID: p.ID, Port: p.Port, Payload: p.Payload, Trail: p.Trail})
}

// overhear handles a data frame that is addressed to another node.
func (n *Node) overhear(now time.Duration, data *neighbor.Heard) {
	if p := n.read(data); p != nil {
		n.overheard(now, p)
	}
}

// overheard takes a neighbour's passing on of this node's own copy for an acknowledgement.
func (n *Node) overheard(now time.Duration, p *route.Arrival) {
	if held := n.traffic.queue.Find(p.ID); held != nil {
		if held.Overheard++; held.Attempts > 0 && p.Visits(n.config.ID) > held.Visits(n.config.ID) {
			n.settle(held, "")
		}
	}
	n.guard.Overheard(now, p)
	n.router.Overheard(now, p)
}
