package mesh

import (
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/neighbor"
	"github.com/dipper-radio/dipper/agent/prefetch"
)

// prefetcher is a router that can have fetched what it keeps of a neighbour.
type prefetcher interface{ Prefetch(from *neighbor.Neighbor) }

// Prefetch has the memory fetched that some nodes need to receive a frame. It changes nothing.
// Each pass follows the pointers that the one before has fetched.
func Prefetch(nodes []*Node, h frame.Header) {
	for _, n := range nodes {
		prefetch.Before(n, &n.host)
	}
	for _, n := range nodes {
		n.mac.Prefetch()
		n.spectrum.Prefetch()
		n.neighbors.Prefetch()
		if h.Kind == frame.KindData || h.Kind == frame.KindBeacon {
			prefetch.All(&n.traffic.queue)
			prefetch.All(&n.guard)
		}
	}
	for _, n := range nodes {
		sender := n.neighbors.PrefetchSender(h)
		if h.To != frame.Everyone || sender == nil {
			continue
		}
		if router, ok := n.router.(prefetcher); ok {
			router.Prefetch(sender)
		}
	}
}
