package dashboard

import (
	"fmt"
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/jam"
)

const (
	logLength  = 60
	lineLength = 200
)

type tone string

const (
	plain   tone = "plain"
	good    tone = "good"
	warning tone = "warning"
	alarm   tone = "alarm"
	marked  tone = "mark"
)

type entry struct {
	ID   int     `json:"id"`
	At   seconds `json:"at"`
	Tone tone    `json:"tone"`
	Text string  `json:"text"`
}

func (d *Dashboard) say(at time.Duration, t tone, format string, args ...any) {
	d.logged++
	d.log = append(d.log, entry{d.logged, secondsOf(at), t, fmt.Sprintf("%.*s", lineLength, fmt.Sprintf(format, args...))})
	if len(d.log) > logLength {
		d.log = d.log[1:]
	}
}

// tell lists the events that an operator would want to hear of. Routine ones would bury them.
func (d *Dashboard) tell(r event.Record, at time.Duration) {
	switch e := r.Event.(type) {
	case *event.Channel:
		d.tellChannel(r, e, at)
	case *event.Twin:
		d.say(at, alarm, "Node %d hears two nodes with the id %d", r.Node, e.ID)
	case *event.Lost:
		d.say(at, warning, "Node %d lost %d events to a full outbox", r.Node, e.Count)
	case *event.Delivered:
		if f := d.traffic.flows[flowEnds{e.Origin, r.Node}]; f != nil && f.news() {
			d.say(at, plain, "Flow %d → %d goes %s", e.Origin, r.Node, way(f.path))
		}
	case fmt.Stringer:
		d.say(at, plain, "Node %d %s", r.Node, e)
	}
}

func way(path []frame.NodeID) string {
	const mostNamed = 6
	switch relays := len(path) - 2; {
	case relays <= 0:
		return "directly"
	case relays > mostNamed:
		return fmt.Sprintf("by %d relays", relays)
	default:
		return "by " + frame.JoinIDs(path[1:relays+1], ", ")
	}
}

func (d *Dashboard) tellChannel(r event.Record, e *event.Channel, at time.Duration) {
	was := d.survey.Node(r.Node).State
	switch {
	case e.State == jam.Jammed && e.Level != nil:
		d.say(at, alarm, "Node %d is jammed (%s, %.0f\u00a0dBm)", r.Node, e.Kind, float64(*e.Level))
	case e.State == jam.Jammed:
		d.say(at, alarm, "Node %d is jammed", r.Node)
	case e.State == jam.RadioFault:
		d.say(at, alarm, "Node %d has a radio fault: %s", r.Node, e.Fault)
	case was == jam.Jammed || was == jam.RadioFault:
		d.say(at, good, "Node %d is %s again", r.Node, e.State)
	}
}
