package hop

import (
	"math"

	"github.com/dipper-radio/dipper/agent/jam"
	"github.com/dipper-radio/dipper/hal"
)

// bursts measures how often a channel is loud for less than a slot, as beside busy Wi-Fi. Such
// noise differs from node to node, so skipping a channel for it would only scatter the network.
type bursts struct {
	loudAbove hal.DBm
	channel   Channel
	open      int // loud samples of that channel that no quiet one has yet followed

	brief, all float64 // samples of late

	// proof is how many loud readings in a row it takes to skip a channel.
	proof uint8
}

const maxRun = 64

// certainty is how many loud readings in a row can only be a jammer.
func (b *bursts) certainty() uint8 { return 2*b.proof + 2 }

func (a *adaptive) Sampled(c Channel, run jam.Run) {
	b := &a.bursts
	if c != a.home || run.Receiving || !run.Level.Known() {
		return
	}
	if c != b.channel {
		b.channel, b.open = c, 0 // to have left a loud channel is not to have seen it fall quiet
	}
	if b.all += float64(run.Samples); run.Level > b.loudAbove {
		b.open += run.Samples
	} else {
		b.brief, b.open = b.brief+float64(b.open), 0
	}
}

func (b *bursts) endSlot(loudAbove hal.DBm) {
	const (
		memory     = 0.98
		harmless   = 0.08
		wrongSkips = 0.01
		cutShort   = 1.5 // bursts that the slot's end hides
	)
	share := b.brief / max(b.all, 1)
	*b = bursts{loudAbove: loudAbove, brief: memory * b.brief, all: memory * b.all, proof: 1}
	if share > harmless {
		b.proof = uint8(math.Ceil(math.Log(wrongSkips) / math.Log(min(cutShort*share, 0.7))))
	}
}
