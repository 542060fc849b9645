package locate

import (
	"cmp"
	"maps"
	"slices"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/gps"
	"github.com/dipper-radio/dipper/agent/jam"
	"github.com/dipper-radio/dipper/hal"
)

// Survey keeps each node's latest word on its position and its channel. Its zero value is ready.
type Survey struct {
	// Origin is where the plane lies on Earth. The first fix sets it, if nothing has before.
	Origin *gps.Place

	nodes map[frame.NodeID]*Node
}

// Node is what a survey knows of one node. Levels may be unknown.
type Node struct {
	Position *hal.Position
	State    jam.State
	Kind     jam.Kind
	Channel  hal.Hertz
	Level    hal.DBm // of the jammer if there is one, otherwise of the noise
	Floor    hal.DBm // the lowest on this channel, since a detector may get used to a weak jammer
}

// Node returns the survey's own record, which starts blank.
func (s *Survey) Node(id frame.NodeID) *Node {
	if s.nodes == nil {
		s.nodes = map[frame.NodeID]*Node{}
	}
	if s.nodes[id] == nil {
		s.nodes[id] = &Node{Level: hal.UnknownLevel(), Floor: hal.UnknownLevel()}
	}
	return s.nodes[id]
}

// Observe takes a node's next event.
func (s *Survey) Observe(id frame.NodeID, e event.Event) {
	switch e := e.(type) {
	case *gps.Fix:
		if s.Origin == nil {
			s.Origin = new(*cmp.Or(e.Origin, &e.Place))
		}
		s.Node(id).Position = new(s.Origin.Locate(e.Place))
	case *event.Channel:
		n, level := s.Node(id), e.Level
		if n.Kind = e.Kind; n.State == jam.Jammed || e.State == jam.Jammed {
			n.Level = hal.UnknownLevel()
		}
		if e.State != jam.Jammed {
			level = nil // it may be that of traffic
		}
		n.measured(e.State, e.Frequency, level, e.Floor)
	case *event.Stats:
		n, level := s.Node(id), e.Noise
		if e.Position != nil {
			n.Position = new(*e.Position)
		}
		if n.intermittent() && e.State == jam.Jammed {
			level = nil // the noise between bursts says nothing of them
		}
		n.measured(e.State, e.Frequency, level, e.Floor)
	}
}

func (n *Node) measured(state jam.State, channel hal.Hertz, level, floor *hal.DBm) {
	if channel != n.Channel {
		n.Level, n.Floor = hal.UnknownLevel(), hal.UnknownLevel()
	}
	n.State, n.Channel = state, channel
	if level != nil {
		n.Level = *level
	}
	if floor != nil && !(n.Floor < *floor) {
		n.Floor = *floor
	}
}

func (n *Node) intermittent() bool {
	return n.State == jam.Jammed && n.Kind != jam.Constant && n.Kind != ""
}

const (
	measurable hal.DB  = 3   // a rise over the floor that is not just the noise's own
	alarming   hal.DB  = 10  // interference this far over the floor would have raised an alarm
	tripLevel  hal.DBm = -64 // of an nRF24's power detector, which is all that it can measure
)

// Readings returns those for the channel on which most nodes are jammed.
func (s *Survey) Readings() (readings []Reading) {
	var usable []*Node
	jammed, worst, bursts := map[hal.Hertz]int{}, hal.Hertz(0), false
	for _, id := range slices.Sorted(maps.Keys(s.nodes)) {
		n := s.nodes[id]
		if n.Position == nil || n.State == "" || n.State == jam.RadioFault {
			continue
		}
		usable, bursts = append(usable, n), bursts || n.intermittent()
		if n.State == jam.Jammed {
			if jammed[n.Channel]++; jammed[n.Channel] > jammed[worst] {
				worst = n.Channel
			}
		}
	}
	for _, n := range usable {
		if n.Channel == worst {
			readings = append(readings, n.reading(bursts))
		}
	}
	return readings
}

func (n *Node) reading(bursts bool) Reading {
	r := Reading{At: *n.Position, Level: n.Level, Jammed: n.State == jam.Jammed}
	switch {
	case !n.Level.Known() && (r.Jammed || !n.Floor.Known()):
		r.Level, r.Below = tripLevel, !r.Jammed
	case !n.Floor.Known():
		r.Below = !r.Jammed
	case !r.Jammed && (bursts || !n.Level.Known()):
		r.Level, r.Below = n.Floor.Plus(alarming), true
	case n.Level.Over(n.Floor) < measurable:
		r.Level, r.Below = n.Floor, !r.Jammed
	default:
		r.Level = (n.Level.Milliwatts() - n.Floor.Milliwatts()).DBm()
	}
	return r
}
