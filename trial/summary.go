package trial

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/trial/store"
)

// Summary says how complete a run's record is.
type Summary struct {
	Version int            `json:"version"`
	Dir     string         `json:"dir"`
	Events  int            `json:"events"`
	Skipped int            `json:"skipped"` // messages that made no sense
	Nodes   []*NodeSummary `json:"nodes"`
}

// NodeSummary covers the boots of one node that touch the run.
type NodeSummary struct {
	Node    frame.NodeID `json:"node"`
	Radio   event.Radio  `json:"radio,omitempty"`
	Boots   int          `json:"boots"`
	Events  int          `json:"events"`
	Missing uint64       `json:"missing"` // never arrived, or lost to a full outbox

	// Of the boot whose times are least sure.
	Basis store.Basis `json:"time_basis,omitempty"`
	Error *float64    `json:"time_error_s,omitempty"` // absent if nothing bounds it

	worst time.Duration
}

// Summarize reads the run in a folder.
func Summarize(dir string) (*Summary, error) {
	run, err := store.Read(dir)
	if err != nil {
		return nil, err
	}
	nodes := map[frame.NodeID]*NodeSummary{}
	node := func(id frame.NodeID) *NodeSummary {
		if nodes[id] == nil {
			nodes[id] = &NodeSummary{Node: id}
		}
		return nodes[id]
	}
	for id := range run.Parts {
		node(id)
	}
	for _, b := range run.Boots {
		if b.Error != store.Unsure && (b.To.Before(run.Started) || b.From.After(run.Ended)) {
			continue
		}
		n := node(b.Node)
		n.Radio, n.Boots, n.Events = b.Radio, n.Boots+1, n.Events+b.Events
		if b.Error >= n.worst {
			if n.Basis, n.worst, n.Error = b.Basis, b.Error, nil; b.Error != store.Unsure {
				n.Error = new(b.Error.Seconds())
			}
		}
	}
	for _, gap := range run.Gaps {
		node(gap.Node).Missing += gap.Events
	}
	s := &Summary{Version: 1, Dir: dir, Events: len(run.Events), Nodes: []*NodeSummary{}}
	for _, id := range slices.Sorted(maps.Keys(nodes)) {
		s.Nodes = append(s.Nodes, nodes[id])
	}
	for _, skipped := range run.Skipped {
		s.Skipped += skipped.Count
	}
	return s, nil
}

// WriteTable prints the summary for people.
func (s *Summary) WriteTable(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "node\tradio\tboots\tevents\tmissing\ttimes")
	for _, n := range s.Nodes {
		times := "never heard"
		if n.Error != nil {
			times = fmt.Sprintf("within %v, by %s", n.worst, n.Basis)
		} else if n.Boots > 0 {
			times = fmt.Sprintf("unsure, by %s", n.Basis)
		}
		fmt.Fprintf(table, "%d\t%s\t%d\t%d\t%d\t%s\n", n.Node, n.Radio, n.Boots, n.Events, n.Missing, times)
	}
	fmt.Fprintf(table, "%d events are in %s, and %d malformed messages were skipped.\n", s.Events, s.Dir, s.Skipped)
	return table.Flush()
}
