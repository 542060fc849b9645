package metrics

import (
	"time"

	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/hal"
)

// accusations follows whom the honest nodes accuse.
type accusations struct {
	vampires map[frame.NodeID]bool // false for a node that is only left out
	all      []accusation
	standing map[charge]int // in all
}

type charge struct{ by, against frame.NodeID }

type accusation struct {
	charge
	span
}

func newAccusations() accusations {
	return accusations{vampires: map[frame.NodeID]bool{}, standing: map[charge]int{}}
}

// Vampire takes a node out of the honest ones, whose packets, airtime and verdicts are measured.
// One that is not present is not expected to be found.
func (c *Collector) Vampire(id frame.NodeID, present bool) {
	c.accusations.vampires[id] = present
	c.nodes--
}

func (a *accusations) honest(id frame.NodeID) bool {
	if len(a.vampires) == 0 {
		return true
	}
	_, listed := a.vampires[id]
	return !listed
}

func (a *accusations) bring(at time.Duration, c charge) {
	if _, stands := a.standing[c]; !stands && a.honest(c.by) {
		a.standing[c], a.all = len(a.all), append(a.all, accusation{c, span{at, hal.Never}})
	}
}

func (a *accusations) drop(at time.Duration, c charge) {
	if i, stands := a.standing[c]; stands {
		a.all[i].to = at
		delete(a.standing, c)
	}
}

func (a *accusations) stopped(at time.Duration, node frame.NodeID) {
	for c := range a.standing {
		if c.by == node {
			a.drop(at, c)
		}
	}
}

// judge counts the nodes that stood accused at any time in a stretch.
func (a *accusations) judge(over span, honest int, attack time.Duration, share func(name string, part, whole float64)) {
	if over.seconds() == 0 {
		return
	}
	accused := map[frame.NodeID]bool{}
	for _, c := range a.all {
		if c.from < over.to && over.from < c.to {
			accused[c.against] = true
		}
	}
	var vampires, found float64
	for id, present := range a.vampires {
		if present && over.to > attack {
			if vampires++; accused[id] {
				found++
			}
		}
		delete(accused, id)
	}
	share("vampire_recall", found, vampires)
	share("honest_accused", float64(len(accused)), float64(honest))
}
