package mesh

import (
	"errors"
	"slices"
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/jam"
	"github.com/dipper-radio/dipper/agent/mac"
	"github.com/dipper-radio/dipper/agent/queue"
	"github.com/dipper-radio/dipper/agent/route"
)

// Why Send may refuse a message.
var (
	ErrQueueFull   = errors.New("the queue is full")
	ErrTooLong     = errors.New("the payload does not fit one packet")
	ErrDestination = errors.New("the destination must be another node")
	ErrPort        = errors.New("the port must be from 0 to 14")
)

// traffic is the packets in a node's care.
type traffic struct {
	queue   queue.Queue
	seen    queue.Seen
	seq     uint32
	service time.Duration // for one packet, in the long run
	current *queue.Packet // in the MAC's hands; nil if it has been settled meanwhile
	ways    map[frame.NodeID]frame.NodeID

	body []byte
	note [frame.MaxAckNote]byte

	offered   event.Offered
	relayed   event.Relayed
	delivered event.Delivered
	dropped   event.Dropped
}

// startTraffic keeps each flow's queue short enough to drain well within a lifetime. Longer ones
// would spend scarce airtime on packets that expire at the next hop.
func (n *Node) startTraffic() {
	const queuesPerLife = 5
	c, t := &n.config, &n.traffic
	t.seq = n.rand.Uint32()
	t.service = max(2*n.pace, time.Duration(float64(c.Profile.Airtime(typicalFrame))/c.Limiter.Share(c.Channels[0])))
	t.queue.PerFlow = int(min(max(c.Lifetime/queuesPerLife/t.service, 2), queue.FlowCapacity))
}

func summary(p *frame.Packet) event.Packet {
	return event.Packet{PacketID: p.ID, To: p.To, Port: p.Port, Bytes: len(p.Payload)}
}

// MaxPayload is the longest payload that Send takes.
func (n *Node) MaxPayload() int {
	const trailRoom = 24 // where band rules shorten frames, routes of a dozen hops must still fit
	return min(frame.MaxPayload, n.mac.Room(frame.KindData)-frame.PacketSize-trailRoom)
}

// HasRoom reports whether Send would queue another message for a destination.
func (n *Node) HasRoom(to frame.NodeID) bool { return n.traffic.queue.HasRoom(n.config.ID, to) }

// Backlog counts the packets in the node's care.
func (n *Node) Backlog() int { return n.traffic.queue.Len() }

// Send queues a message.
func (n *Node) Send(now time.Duration, m Message) (frame.PacketID, error) {
	switch {
	case !m.To.Valid() || m.To == n.config.ID:
		return frame.PacketID{}, ErrDestination
	case m.Port >= frame.RoutingPort:
		return frame.PacketID{}, ErrPort
	case len(m.Payload) > n.MaxPayload():
		return frame.PacketID{}, ErrTooLong
	}
	p := frame.Packet{ID: n.nextID(), To: m.To, Port: m.Port, Traced: m.Trace, Life: n.config.Lifetime, Payload: m.Payload}
	n.traffic.offered.Packet = summary(&p)
	n.host.Report(&n.traffic.offered)
	if !n.HasRoom(m.To) {
		n.reportDrop(&p, event.QueueFull)
		return p.ID, ErrQueueFull
	}
	n.enqueue(now, &p)
	return p.ID, nil
}

func (n parts) Originate(now time.Duration, to frame.NodeID, note, payload []byte) {
	if n.HasRoom(to) {
		n.enqueue(now, &frame.Packet{ID: n.nextID(), To: to, Port: frame.RoutingPort, Life: n.config.Lifetime, Note: note, Payload: payload})
	}
}

func (n *Node) nextID() frame.PacketID {
	n.traffic.seq++
	return frame.PacketID{Origin: n.config.ID, Seq: n.traffic.seq}
}

func (n *Node) enqueue(now time.Duration, p *frame.Packet) *queue.Packet {
	n.mac.Want(now)
	return n.traffic.queue.Add(now, p)
}

// nextPacket makes a packet the job, or says when one may be ready.
func (n *Node) nextPacket(now time.Duration) (ready bool, later time.Duration) {
	t := &n.traffic
	for {
		p, later := t.queue.Next(now)
		if p == nil {
			return false, later
		}
		if now >= p.Expires {
			n.expire(p)
			continue
		}
		choice := n.choose(now, p)
		switch {
		case choice.Via != frame.Nobody:
			if n.prepare(now, p, choice) {
				return true, now
			}
			n.settle(p, event.TooManyHops)
		case choice.Until > 0:
			p.Due, p.Parked = max(choice.Until, now+n.pace/16), true
		case choice.Reason == "":
			n.letGo(p)
		default:
			n.settle(p, choice.Reason)
		}
	}
}

func (n *Node) prepare(now time.Duration, p *queue.Packet, choice route.Choice) (fits bool) {
	t := &n.traffic
	p.Life = p.Expires - now
	if t.body = p.Append(t.body[:0]); len(p.Trail) >= frame.MaxHops || len(t.body) > n.mac.Room(frame.KindData) {
		return false
	}
	t.current, p.Parked = p, false
	n.job = mac.Job{Kind: frame.KindData, To: choice.Via, Body: t.body, Control: p.Port == frame.RoutingPort, Attempts: p.Attempts}
	if next := n.neighbors.Find(choice.Via); next != nil {
		n.job.Weak = next.In*next.Out < 0.7
	}
	if choice.Via != frame.Everyone && p.Port != frame.RoutingPort {
		n.reportWay(p.To, choice)
	}
	return true
}

// reportWay tells of routes as packets use them, whichever router chose them.
func (n *Node) reportWay(to frame.NodeID, choice route.Choice) {
	t := &n.traffic
	if t.ways[to] == choice.Via {
		return
	}
	if t.ways == nil {
		t.ways = map[frame.NodeID]frame.NodeID{}
	}
	t.ways[to] = choice.Via
	n.host.Report(&event.Route{To: to, Via: choice.Via, Cost: choice.Cost})
}

func (n *Node) packetFinished(now time.Duration, result mac.Result) {
	peer := n.neighbors.Find(n.job.To)
	if peer != nil {
		outcome := jam.Frame{Fate: jam.Unanswered, Margin: n.neighbors.Margin(peer.Level)}
		if result.Answered {
			outcome.Fate = jam.Answered
		}
		n.spectrum.Observed(now, outcome)
		n.neighbors.Attempted(now, peer, result.Answered)
	}
	p := n.traffic.current
	if p == nil {
		return
	}
	p.Attempts++
	p.Via, p.Tried = n.job.To, now
	p.InDoubt = p.InDoubt || result.Aired && !result.Answered
	n.traffic.queue.Served(p)
	if result.Answered && peer != nil {
		n.router.Acknowledged(now, p, peer, result.Ack)
	}
	switch {
	case p.Via == frame.Everyone:
		p.Calls++
	case result.Answered && result.Ack.Reply == frame.Taken:
		n.settle(p, "")
	case result.Answered && result.Ack.Reply == frame.NoRoom:
		p.Due = now + n.traffic.service + n.within(2*n.traffic.service)
	default:
		p.Due = now + n.mac.Backoff(p.Attempts)
	}
}

func (n *Node) expire(p *queue.Packet) {
	if !p.Parked || p.Calls > 0 {
		n.settle(p, event.Expired)
		return
	}
	if p.Port != frame.RoutingPort {
		n.reportWay(p.To, route.Choice{})
	}
	n.settle(p, event.NoRoute)
}

// settle ends the node's care of a packet: a neighbour has taken it, or there is a reason to drop it.
func (n *Node) settle(p *queue.Packet, reason event.Reason) {
	if reason != "" {
		n.reportDrop(&p.Packet, reason)
		if p.InDoubt {
			reason = event.NoAnswer
		}
	}
	n.remove(p, reason)
}

// letGo ends the care of a packet that has been broadcast. Nobody knows whether it was heard.
func (n *Node) letGo(p *queue.Packet) { n.remove(p, event.NoAnswer) }

func (n *Node) remove(p *queue.Packet, reason event.Reason) {
	if n.traffic.queue.Remove(p); n.traffic.current == p {
		n.traffic.current = nil
	}
	if len(p.Trail) == 0 && p.Port != frame.RoutingPort {
		n.host.Settled(p.ID, reason)
	}
}

func (n *Node) reportDrop(p *frame.Packet, reason event.Reason) {
	if p.Port != frame.RoutingPort {
		n.traffic.dropped = event.Dropped{Packet: summary(p), Reason: reason}
		n.host.Report(&n.traffic.dropped)
	}
}

// dropExpired is for when the MAC does not get to ask: the radio is broken, or out of airtime.
func (n *Node) dropExpired(now time.Duration) {
	packets := n.traffic.queue.All()
	for _, p := range slices.Backward(packets) {
		if now >= p.Expires && (p != n.traffic.current || !n.mac.Busy()) {
			n.expire(p)
		}
	}
}

func (n *Node) retryAll(now time.Duration) {
	for _, p := range n.traffic.queue.All() {
		p.Due = 0
	}
	n.mac.Want(now)
}

func (n parts) Retry(now time.Duration) {
	if n.traffic.queue.Release() {
		n.mac.Want(now)
	}
}

func (n parts) Queued(id frame.PacketID) *queue.Packet { return n.traffic.queue.Find(id) }

func (n parts) Withdraw(p *queue.Packet) {
	n.traffic.seen.Forget(queue.SightingOf(&p.Packet, n.config.ID))
	n.settle(p, "")
}
