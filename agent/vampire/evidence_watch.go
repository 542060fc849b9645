package vampire

import (
	"math"

	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/neighbor"
	"github.com/dipper-radio/dipper/agent/route"
)

// watch is what a relay does with the packets that this node hands it. That rests in part on other
// nodes' word, so it accuses nobody: it only makes other relays look better.
type watch struct {
	misgivings float64
	counted    bool     // one has been added in this beacon period
	handed     handover // the last in this period, until it is heard to go on
}

type handover struct {
	id frame.PacketID
	to frame.NodeID
}

func (e *evidence) watchRelay(p *route.Arrival) {
	relays := len(p.Trail) - 1
	if e.measurer == nil || !e.handing || relays == 0 {
		return
	}
	r := e.recordOf(p.From)
	if r.handed.to != p.To || r.handed.id.Origin != p.ID.Origin || e.unsettled(p.From) {
		return
	}
	// A packet of the same flow that has lost its number or this node's hop has been tampered with.
	fromHere := p.Trail[relays-1].Node == e.env.ID
	amiss := !fromHere || p.ID.Seq-r.handed.id.Seq < math.MaxInt32 && p.ID != r.handed.id
	r.handed = handover{}
	if next := e.env.Neighbors.Find(p.Via); !amiss && p.Via != p.To {
		if next == nil || math.IsInf(e.measurer.Claim(next, p.To), 1) {
			return // there is no telling
		}
		amiss = e.measurer.Claim(next, p.To) >= e.measurer.Claim(p.From, p.To)
	}
	switch {
	case !amiss:
		r.misgivings *= 0.7
	case !r.counted:
		r.misgivings, r.counted = r.misgivings+1, true
	}
}

func (e *evidence) misgivingPenalty(n *neighbor.Neighbor) float64 {
	const tolerated = 1.5
	if e.recordOf(n).misgivings > tolerated {
		return accusedPenalty
	}
	return 0
}
