package adversary

import (
	"slices"

	"github.com/dipper-radio/dipper/agent/frame"
)

// Terrain is the network as vampires know it.
type Terrain interface {
	Neighbors(frame.NodeID) []frame.NodeID
	Honest(frame.NodeID) bool
}

// hopCounts holds, by id, one more than the hops from each node to a destination, and zero for no way.
type hopCounts []int16

// from is negative for a node that has no way.
func (h hopCounts) from(id frame.NodeID) int {
	if int(id) >= len(h) {
		return -1
	}
	return int(h[id]) - 1
}

func (h *hopCounts) set(id frame.NodeID, hops int) {
	*h = append(*h, make(hopCounts, max(int(id)+1-len(*h), 0))...)
	(*h)[id] = int16(hops + 1)
}

// hopsTo counts the hops to a node from all that reach it without passing those to avoid.
func hopsTo(t Terrain, to frame.NodeID, avoid []frame.NodeID) (hops hopCounts) {
	const avoided = -2
	for _, id := range avoid {
		hops.set(id, avoided)
	}
	hops.set(to, 0)
	for queue := []frame.NodeID{to}; len(queue) > 0; queue = queue[1:] {
		for _, id := range t.Neighbors(queue[0]) {
			if hops.from(id) == -1 {
				hops.set(id, hops.from(queue[0])+1)
				queue = append(queue, id)
			}
		}
	}
	return hops
}

// descend appends the shortest way on from a route's last node, which the hops must reach.
func descend(t Terrain, hops hopCounts, route []frame.NodeID) []frame.NodeID {
	for at := route[len(route)-1]; hops.from(at) > 0; route = append(route, at) {
		links, left := t.Neighbors(at), hops.from(at)
		next := slices.IndexFunc(links, func(id frame.NodeID) bool { n := hops.from(id); return n >= 0 && n < left })
		if next < 0 {
			break
		}
		at = links[next]
	}
	return route
}

// harm ranks next hops: honest nodes pay for what they relay, and distant ones make others pay.
func harm(t Terrain, hops hopCounts, id frame.NodeID) int {
	if t.Honest(id) {
		return frame.MaxHops + hops.from(id)
	}
	return hops.from(id)
}

// worstNext is the most harmful neighbour from which the destination can be reached, or nobody.
func worstNext(t Terrain, hops hopCounts, at frame.NodeID, avoid []frame.NodeID) frame.NodeID {
	worst := frame.Nobody
	for _, id := range t.Neighbors(at) {
		if hops.from(id) > 0 && !slices.Contains(avoid, id) && (worst == frame.Nobody || harm(t, hops, id) > harm(t, hops, worst)) {
			worst = id
		}
	}
	return worst
}

// circling is a route that goes round a few nodes for as long as the budget of hops allows.
func circling(t Terrain, from frame.NodeID, p *frame.Packet, budget int) []frame.NodeID {
	const ring = 3
	hops := hopsTo(t, p.To, nil)
	var route []frame.NodeID
	for at := from; ; route = append(route, at) {
		// Any node but the last few will do, so the walk soon closes on the worst ring nearby.
		next := worstNext(t, hops, at, route[max(0, len(route)-ring+1):])
		if next == frame.Nobody || !t.Honest(next) {
			next = worstNext(t, hops, at, nil)
		}
		if at = next; at == frame.Nobody || len(route)+1+hops.from(at) > budget {
			break
		}
	}
	if len(route) == 0 {
		return nil
	}
	return descend(t, hops, route)
}

// longest is a route without loops that passes as many honest nodes as a greedy walk finds.
func longest(t Terrain, from frame.NodeID, p *frame.Packet, budget int) []frame.NodeID {
	passed := []frame.NodeID{from}
	for _, hop := range p.Trail {
		passed = append(passed, hop.Node)
	}
	start := len(passed)
	var last hopCounts
	for at := from; ; passed = append(passed, at) {
		hops := hopsTo(t, p.To, passed)
		if at = worstNext(t, hops, at, nil); at == frame.Nobody || len(passed)-start+1+hops.from(at) > budget {
			break
		}
		last = hops
	}
	if last == nil {
		return nil
	}
	return descend(t, last, passed[start:])
}
