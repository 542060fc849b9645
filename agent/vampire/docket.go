package vampire

import (
	"slices"
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/neighbor"
)

// Docket holds the accusations that a node has made. None is sent to other nodes or taken from
// them. An accused neighbour costs so much that routers take it only as a last resort.
type Docket struct {
	cases []accusation

	Judge Judge // may be nil

	Neighbors *neighbor.Table
	Report    func(event.Event)

	// Strict is for a defence that can be trusted: it remembers hostile neighbours longer.
	Strict bool
}

// Judge adds attempts to the cost of a neighbour, accused or not, and says how far it is heard.
type Judge interface {
	Sanction(*neighbor.Neighbor) (attempts float64, hearing neighbor.Hearing)
}

type accusation struct {
	accused        frame.NodeID
	offence        event.Offence
	since, expires time.Duration
}

const (
	maxCases       = 1024
	accusedPenalty = 16 // attempts; more than a way round usually takes
)

// Accuse brings an accusation for a term, or renews one. It asks for the evidence only if it is new.
func (d *Docket) Accuse(now time.Duration, id frame.NodeID, offence event.Offence, term time.Duration, evidence func() event.Evidence) {
	c := d.find(id)
	switch {
	case c == nil && len(d.cases) == maxCases:
		return
	case c == nil:
		d.cases = append(d.cases, accusation{id, offence, now, now + term})
	case c.offence == event.Rebooting && offence != event.Rebooting: // the lesser must not shield a graver one
		c.offence, c.expires = offence, now+term
	default:
		if d.Strict && offence != event.Rebooting {
			term += min(now-c.since, 3*term) // the longer it has gone on, the longer it is remembered
		}
		c.expires = max(c.expires, now+term)
		return
	}
	d.Report(&event.Accusation{Accused: id, Offence: offence, Expires: term.Seconds(), Evidence: evidence()})
	if n := d.Neighbors.Find(id); n != nil {
		d.Weigh(now, n)
	}
}

func (d *Docket) find(id frame.NodeID) *accusation {
	for i := range d.cases {
		if d.cases[i].accused == id {
			return &d.cases[i]
		}
	}
	return nil
}

// Hostile reports whether a node stands accused of more than being broken.
func (d *Docket) Hostile(id frame.NodeID) bool {
	c := d.find(id)
	return c != nil && c.offence != event.Rebooting
}

// Accuses reports whether a node stands accused.
func (d *Docket) Accuses(id frame.NodeID) bool { return d.find(id) != nil }

// Accused lists the nodes that stand accused, in order.
func (d *Docket) Accused() (ids []frame.NodeID) {
	for _, c := range d.cases {
		ids = append(ids, c.accused)
	}
	slices.Sort(ids)
	return ids
}

// Expire pardons the nodes whose term is over.
func (d *Docket) Expire(now time.Duration) {
	for i, c := range slices.Backward(d.cases) {
		if now >= c.expires {
			d.cases = slices.Delete(d.cases, i, i+1)
			d.Report(&event.Pardon{Accused: c.accused})
			if n := d.Neighbors.Find(c.accused); n != nil {
				d.Weigh(now, n)
			}
		}
	}
}

// Weigh brings a neighbour's penalty up to date.
func (d *Docket) Weigh(now time.Duration, n *neighbor.Neighbor) {
	penalty, hearing := 0.0, neighbor.Heeded
	if d.Judge != nil {
		penalty, hearing = d.Judge.Sanction(n)
	}
	if d.Accuses(n.ID) {
		penalty += accusedPenalty
	}
	d.Neighbors.Penalize(now, n, penalty, hearing)
}
