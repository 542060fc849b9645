// Package metrics turns what nodes report, plus ground truth, into results: for a simulation, a
// testbed and a field trial alike.
package metrics

import (
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/hal"
)

// Collector measures one run. Times count from the run's start. Give it each event once, and
// those of one node in order; different nodes may be late by any amount.
type Collector struct {
	schedule Schedule
	nodes    int

	packets packets
	jamming jamming
	duty    dutyAudit

	accusations accusations

	frames           uint64
	history          uint64 // a hash of every transmission
	airtime, control *Tally
	violations       *Tally
	shares, sums     map[string]*Tally
	values           map[string]float64
	derived          map[string]Formula
}

// NewCollector measures a network of so many honest nodes, whose transmissions a region judges.
func NewCollector(schedule Schedule, nodes int, region hal.Region) *Collector {
	c := &Collector{
		schedule: schedule, nodes: nodes, packets: newPackets(), jamming: newJamming(), duty: newDutyAudit(region),
		shares: map[string]*Tally{}, sums: map[string]*Tally{}, values: map[string]float64{},
		accusations: newAccusations(),
		derived:     map[string]Formula{},
	}
	c.airtime, c.control, c.violations = c.newTally(), c.newTally(), c.Sum("duty_violations")
	return c
}

func (c *Collector) newTally() *Tally { return &Tally{schedule: &c.schedule} }

// Share returns the tally of a metric that is parts over wholes, and is left out with no whole.
func (c *Collector) Share(name string) *Tally { return c.tally(c.shares, name) }

// Sum returns the tally of a metric that is the sum of its parts.
func (c *Collector) Sum(name string) *Tally { return c.tally(c.sums, name) }

func (c *Collector) tally(byName map[string]*Tally, name string) *Tally {
	if byName[name] == nil {
		byName[name] = c.newTally()
	}
	return byName[name]
}

// Formula works out a metric over a stretch of time, from the others and from the mean number of
// nodes that were radiating.
type Formula func(values map[string]float64, radiating float64) float64

// Derive adds a metric that follows from those that are tallied.
func (c *Collector) Derive(name string, f Formula) { c.derived[name] = f }

// First records a metric of the whole run, which every phase shows. Later values are ignored.
func (c *Collector) First(name string, value float64) {
	if _, known := c.values[name]; !known {
		c.values[name] = value
	}
}

// Observe takes an event. Only packets on [frame.FlowPort] are measured.
func (c *Collector) Observe(at time.Duration, node frame.NodeID, e event.Event) {
	switch e := e.(type) {
	case *event.Offered:
		if e.Port == frame.FlowPort && c.accusations.honest(node) {
			c.packets.find(e.PacketID).offered = at
		}
	case *event.Relayed:
		if e.Port == frame.FlowPort {
			c.packets.relayed(e.PacketID, e.From, node)
		}
	case *event.Delivered:
		if e.Port == frame.FlowPort {
			c.packets.delivered(at, e)
		}
	case *event.Channel:
		if c.accusations.honest(node) {
			c.jamming.reported(at, node, e)
		}
	case *event.Accusation:
		c.accusations.bring(at, charge{node, e.Accused})
	case *event.Pardon:
		c.accusations.drop(at, charge{node, e.Accused})
	}
}

// Missed counts a packet that was due at a node which was not running.
func (c *Collector) Missed(at time.Duration) { c.packets.add().offered = at }

// Transmitted takes a frame from the channel's own record, in order of time.
func (c *Collector) Transmitted(at time.Duration, node frame.NodeID, channel hal.Hertz, airtime time.Duration, control bool) {
	const fnvPrime = 0x100000001B3
	c.frames++
	c.history = (c.history ^ c.history>>32 ^ uint64(at) ^ uint64(node)<<48 ^ uint64(airtime)<<16 ^ uint64(channel)) * fnvPrime
	if !c.accusations.honest(node) {
		return
	}
	c.Spent(at, airtime, control)
	if c.duty.breaks(at, node, channel, airtime) {
		// Breaking the law counts even outside the measured phases.
		c.violations.Add(min(max(at, c.schedule.Warmup), c.schedule.End-1), 1, 0)
	}
}

// Spent counts airtime that is known only as a total, as from a field node's stats.
func (c *Collector) Spent(at, airtime time.Duration, control bool) {
	seconds := float64(airtime) / float64(time.Second)
	c.airtime.Add(at, seconds, 0)
	if control {
		c.control.Add(at, seconds, 0)
	}
}

// Cut ends a run early. Its time series then mean nothing.
func (c *Collector) Cut(at time.Duration) { c.schedule.End = at }

// Attacked starts the attack phase at a time not yet observed, unless it starts earlier anyway.
func (c *Collector) Attacked(at time.Duration) { c.schedule.Attack = min(c.schedule.Attack, at) }

// Settled reports whether the flows have ended, and nothing in flight can still be on time.
func (c *Collector) Settled(now time.Duration) bool {
	return now >= c.schedule.End && !c.packets.pending(now-c.schedule.Deadline)
}
