package metrics

import (
	"slices"
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/jam"
	"github.com/dipper-radio/dipper/hal"
)

// ExposureMargin is how far over a node's floor jamming must lie for the node to owe an alarm.
const ExposureMargin hal.DB = 10

// alarmGrace lets an alarm come just after the jamming that caused it.
const alarmGrace = time.Second

// jamming sets what nodes said against what the jammers did.
type jamming struct {
	alarms  map[frame.NodeID][]alarm
	active  []span
	exposed map[frame.NodeID]time.Duration // first time
}

type alarm struct {
	span
	channel hal.Hertz
}

func newJamming() jamming {
	return jamming{alarms: map[frame.NodeID][]alarm{}, exposed: map[frame.NodeID]time.Duration{}}
}

// Jamming records that a jammer is active from a time on, and returns what records its stop.
// The attack begins no later than that.
func (c *Collector) Jamming(from time.Duration) (stop func(at time.Duration)) {
	c.schedule.Attack = min(c.schedule.Attack, from)
	j := &c.jamming
	i := len(j.active)
	j.active = append(j.active, span{from, hal.Never})
	return func(at time.Duration) { j.active[i].to = min(j.active[i].to, at) }
}

// Exposed records that jamming at a node is at least [ExposureMargin] over its floor.
func (c *Collector) Exposed(at time.Duration, node frame.NodeID) {
	if first, known := c.jamming.exposed[node]; !known || at < first {
		c.jamming.exposed[node] = at
	}
}

// Stopped records that a node has stopped, and its alarms with it.
func (c *Collector) Stopped(at time.Duration, node frame.NodeID) {
	c.accusations.stopped(at, node)
	for i := range c.jamming.alarms[node] {
		a := &c.jamming.alarms[node][i]
		a.to = min(a.to, at)
	}
}

func (j *jamming) reported(at time.Duration, node frame.NodeID, e *event.Channel) {
	alarms := j.alarms[node]
	for i, a := range slices.Backward(alarms) {
		if a.channel != e.Frequency {
			continue
		}
		if a.to != hal.Never {
			break
		}
		if e.State != jam.Jammed {
			alarms[i].to = at
		}
		return
	}
	if e.State == jam.Jammed {
		j.alarms[node] = append(alarms, alarm{span{at, hal.Never}, e.Frequency})
	}
}

// judge fills in recall and false alarms. Its sums are of whole numbers, so map order is harmless.
func (j *jamming) judge(s *Schedule, recall, falseAlarms, jammedShare *Tally, nodes int) {
	for node, first := range j.exposed {
		recall.Try(max(first, s.Warmup), slices.ContainsFunc(j.alarms[node], func(a alarm) bool { return a.to > first }))
	}
	for _, alarms := range j.alarms {
		for _, a := range alarms {
			caused := slices.ContainsFunc(j.active, func(on span) bool { return on.from <= a.from && a.from-alarmGrace < on.to })
			if !caused {
				falseAlarms.Add(a.from, 1, 0)
			}
		}
	}
	for at := s.step() / 2; at < s.End; at += s.step() {
		jammed := 0
		for _, alarms := range j.alarms {
			if slices.ContainsFunc(alarms, func(a alarm) bool { return a.holds(at) }) {
				jammed++
			}
		}
		jammedShare.Add(at, float64(jammed), float64(nodes))
	}
}
