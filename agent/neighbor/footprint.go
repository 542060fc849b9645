package neighbor

import (
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/prefetch"
)

// Footprint lists the memory that some work reads. For work on a known sender's frame, it returns that sender.
func (t *Table) Footprint(l *prefetch.List, work prefetch.Work, from frame.NodeID) *Neighbor {
	if !work.Hears() {
		l.Value(t)
		l.Slice(t.all)
		for _, n := range t.all {
			if work == prefetch.Forward {
				l.Value(&n.ID)
			} else {
				l.Value(n)
			}
		}
		return nil
	}
	l.Before(t, &t.air.Jammed)
	sender := t.known(from)
	if sender == nil {
		return nil
	}
	if l.Value(&t.all[sender.Slot]); work == prefetch.Overhear {
		l.Before(sender, &sender.trusted.id)
	} else {
		l.Value(&t.air)
		l.Value(sender)
		l.Slice(sender.Links)
	}
	return sender
}
