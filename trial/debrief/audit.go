package debrief

import (
	"fmt"
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/trial/store"
)

// Gap is a stretch for which a node's record is incomplete.
type Gap struct {
	Node   frame.NodeID `json:"node"`
	Cause  store.Cause  `json:"cause"`
	From   Seconds      `json:"from_s"`
	To     Seconds      `json:"to_s"`
	Events uint64       `json:"events"` // zero if unknown
}

// Clock says how sure the times of one boot are.
type Clock struct {
	Node   frame.NodeID `json:"node"`
	Boot   event.Boot   `json:"boot"`
	Events int          `json:"events"`
	Basis  store.Basis  `json:"basis"`
	Error  *Seconds     `json:"error_s,omitempty"` // absent if nothing bounds it
	Jumps  int          `json:"jumps"`             // of the node's own clock
	Ahead  Seconds      `json:"ahead_s"`           // by how much that led the timeline in the end
}

func bounded(err time.Duration) *Seconds {
	if err == store.Unsure {
		return nil
	}
	return new(seconds(err))
}

// timeErrors is the largest of each node.
func (r *reader) timeErrors() map[frame.NodeID]time.Duration {
	worst := map[frame.NodeID]time.Duration{}
	for _, b := range r.record.Boots {
		if r.touches(b) {
			worst[b.Node] = max(worst[b.Node], b.Error)
		}
	}
	return worst
}

// audit lists what the record lacks, and what that does to the results.
func (r *reader) audit() {
	var incomplete, unsure, absent, late, over []frame.NodeID
	for _, g := range r.record.Gaps {
		r.Gaps = append(r.Gaps, Gap{g.Node, g.Cause, seconds(r.since(g.From)), seconds(r.since(g.To)), g.Events})
		incomplete = append(incomplete, g.Node)
	}
	for _, b := range r.record.Boots {
		if b.Error == store.Unsure {
			unsure = append(unsure, b.Node)
		} else if !r.touches(b) {
			continue
		}
		r.Clocks = append(r.Clocks, Clock{b.Node, b.Name, b.Events, b.Basis, bounded(b.Error), b.Jumps, Seconds(b.Ahead)})
	}
	for _, n := range r.Nodes {
		if n.Radio == "" {
			absent = append(absent, n.ID)
		}
		if n.late {
			late = append(late, n.ID)
		}
		if n.Allowance != nil && n.BusiestHour > *n.Allowance {
			over = append(over, n.ID)
		}
	}
	r.caution(absent, "Nothing was recorded from %s. Packets sent there count as lost.")
	r.caution(incomplete, "The record of %s has gaps. A packet that arrived in a gap counts as lost, and one that was due in a gap is not counted.")
	r.caution(unsure, "Nothing bounds the times of %s. Latencies, delays and phases that rest on them may be wrong.")
	r.caution(late, "After a reboot, %s may have followed the plan late.")
	r.caution(over, "The airtime of %s exceeds the band's allowance for an hour.")
	for _, s := range r.record.Skipped {
		r.Cautions = append(r.Cautions, fmt.Sprintf("Malformed %s messages were skipped: %d. The last: %s", s.Source, s.Count, s.Fault))
	}
}

func (r *reader) caution(nodes []frame.NodeID, format string) {
	const most = 12
	if len(nodes) > 0 {
		r.Cautions = append(r.Cautions, fmt.Sprintf(format, frame.NameNodes(nodes, most)))
	}
}
