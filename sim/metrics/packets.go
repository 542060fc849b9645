package metrics

import (
	"slices"
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/hal"
)

// packets follows each packet from its offer on.
type packets struct {
	index map[uint64]int32
	all   []packet
	hops  []hop
}

type packet struct {
	offered, delivered time.Duration // hal.Never until they happen
	lastHop            int32
	circled, twice     bool
}

// hop is one link of a packet's list of crossings.
type hop struct {
	from, to frame.NodeID
	earlier  int32
}

const noHop = -1

func newPackets() packets { return packets{index: map[uint64]int32{}} }

func (p *packets) add() *packet {
	p.all = append(p.all, packet{offered: hal.Never, delivered: hal.Never, lastHop: noHop})
	return &p.all[len(p.all)-1]
}

func (p *packets) find(id frame.PacketID) *packet {
	key := uint64(id.Origin)<<32 | uint64(id.Seq)
	i, known := p.index[key]
	if !known {
		i = int32(len(p.all))
		p.index[key] = i
		p.add()
	}
	return &p.all[i]
}

func (p *packets) relayed(id frame.PacketID, from, to frame.NodeID) {
	k := p.find(id)
	p.hops = append(p.hops, hop{from, to, k.lastHop})
	k.lastHop = int32(len(p.hops) - 1)
}

func (p *packets) delivered(at time.Duration, e *event.Delivered) {
	k := p.find(e.PacketID)
	k.twice = k.delivered != hal.Never
	k.delivered = min(k.delivered, at)
	for i, node := range e.Path {
		k.circled = k.circled || slices.Contains(e.Path[:i], node)
	}
}

// looped reports whether a packet's crossings form a cycle. Two copies that reach one node by
// different ways, as after a lost acknowledgement, form none.
func (p *packets) looped(k *packet, scratch *[]hop) bool {
	left := (*scratch)[:0]
	for i := k.lastHop; i != noHop; i = p.hops[i].earlier {
		left = append(left, p.hops[i])
	}
	*scratch = left
	// Peel off crossings that nothing leads to, oldest first. Only a cycle remains.
	for peeled := true; peeled; {
		peeled = false
		for i, l := range slices.Backward(left) {
			from := l.from
			if !slices.ContainsFunc(left, func(h hop) bool { return h.to == from }) {
				left, peeled = slices.Delete(left, i, i+1), true
			}
		}
	}
	return k.circled || len(left) > 0
}

// pending reports whether any packet offered after a time is still undelivered.
func (p *packets) pending(after time.Duration) bool {
	for _, k := range slices.Backward(p.all) {
		if k.offered != hal.Never && k.offered > after && k.delivered == hal.Never {
			return true
		}
	}
	return false
}
