package neighbor

import "time"

// Penalize adds so many attempts to a neighbour's cost, in place of any earlier penalty. The
// penalty outlasts the neighbour's restarts, and never takes its link down.
func (t *Table) Penalize(now time.Duration, n *Neighbor, attempts float64) {
	if n.Penalty != attempts {
		n.Penalty = attempts
		t.config.Listener.LinksChanged(now)
	}
}
