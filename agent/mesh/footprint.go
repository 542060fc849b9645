package mesh

import (
	"time"

	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/neighbor"
	"github.com/dipper-radio/dipper/agent/prefetch"
)

// footprinter is a router or a defence that lists its own memory. The sender is nil unless the work is on its frame.
type footprinter interface {
	Footprint(l *prefetch.List, work prefetch.Work, sender *neighbor.Neighbor)
}

// Footprint lists the memory that some work reads, which may be on a frame from another node.
func (n *Node) Footprint(l *prefetch.List, work prefetch.Work, from frame.NodeID) {
	if work.Sends() || work == prefetch.Review {
		l.Value(n)
	} else {
		l.Before(n, &n.counters.Airtime)
	}
	n.mac.Footprint(l, work)
	if n.spectrum.Footprint(l, work); work == prefetch.Sample {
		return
	}
	sender := n.neighbors.Footprint(l, work, from)
	if router, ok := n.router.(footprinter); ok {
		router.Footprint(l, work, sender)
	}
	if defence, ok := n.guard.Defence.(footprinter); ok {
		defence.Footprint(l, work, sender)
	}
	switch work {
	case prefetch.Overhear:
		l.Value(&n.traffic.queue)
		fallthrough
	case prefetch.Learn:
		l.Before(&n.guard, &n.guard.docket.Report)
	case prefetch.Forward:
		n.traffic.queue.Footprint(l)
		l.Slice(n.traffic.body)
	case prefetch.Advertise:
		l.Slice(n.control.body)
		l.Slice(n.control.field)
		l.Slice(n.control.beacon.Links)
	}
}

// Due guesses what the node will do if it is woken at a time.
func (n *Node) Due(now time.Duration) prefetch.Work {
	switch {
	case now >= n.choresAt:
		return prefetch.Review
	case n.Backlog() > 0:
		return prefetch.Forward
	default:
		return prefetch.Advertise
	}
}
