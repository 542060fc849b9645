package vampire

import (
	"slices"

	"github.com/dipper-radio/dipper/agent/frame"
)

// straighten takes the loops and the plain detours out of a source route, or else drops the route
// for the router to find another. Repairing loses no packet, and keeps this node above suspicion.
func (e *evidence) straighten(p *frame.Packet) (changed bool) {
	const maxAttempts = 4
	ahead := e.routeAhead(p)
	hops := len(ahead)
	for i, id := range slices.Backward(ahead) {
		if id == e.env.ID {
			ahead = ahead[i+1:]
			break
		}
		if n := e.env.Neighbors.Find(id); i >= shortcutHops && n != nil && n.Cost()-n.Penalty < maxAttempts {
			ahead = ahead[i:]
			break
		}
	}
	ahead = e.cutAfterFirst(ahead)
	straight := e.ahead[:0]
	for _, id := range ahead {
		if first := slices.Index(straight, id); first >= 0 {
			straight = straight[:first]
		}
		straight = append(straight, id)
	}
	if loops(p, straight) {
		straight = nil
	}
	if len(straight) == hops {
		return false
	}
	p.Note = p.Note[:0]
	for _, id := range straight {
		p.Note = frame.AppendID(p.Note, id)
	}
	return true
}

// cutAfterFirst takes a shortcut that the first hop lists.
func (e *evidence) cutAfterFirst(ahead []frame.NodeID) []frame.NodeID {
	if len(ahead) < stretchedHops {
		return ahead
	}
	first := e.env.Neighbors.Find(ahead[0])
	for i := len(ahead) - 1; first != nil && i > shortcutHops; i-- {
		if link, _ := first.LinkTo(ahead[i]); link.In.Chance()*link.Out.Chance() >= soundLink/2 {
			return slices.Delete(ahead, 1, i)
		}
	}
	return ahead
}
