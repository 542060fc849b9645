package testbed

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/jam"
)

const (
	tallyEvery = 10 * time.Second
	maxNamed   = 8 // nodes in one line
	maxOnce    = 50
	maxRoutes  = 4 // lines in one telling
)

// story says what happens in a few lines a second, however large the network.
type story struct {
	out  io.Writer
	said map[string]bool

	states  map[frame.NodeID]jam.State
	changed map[jam.State][]frame.NodeID // since the last telling
	avoided map[int][]frame.NodeID       // likewise, by how many channels
	paths   map[flowEnds][]frame.NodeID
	bent    []string // since the last telling

	offered, delivered int // since the last tally
	tallied            time.Duration
}

type flowEnds struct{ from, to frame.NodeID }

func newStory(out io.Writer) *story {
	return &story{
		out: out, said: map[string]bool{}, states: map[frame.NodeID]jam.State{}, changed: map[jam.State][]frame.NodeID{},
		avoided: map[int][]frame.NodeID{}, paths: map[flowEnds][]frame.NodeID{},
	}
}

func (s *story) say(at time.Duration, format string, args ...any) {
	fmt.Fprintf(s.out, "%3d:%02d  %s\n", at/time.Minute, at%time.Minute/time.Second, fmt.Sprintf(format, args...))
}

// sayOnce is for what a retrying client causes again and again.
func (s *story) sayOnce(at time.Duration, line string) {
	if !s.said[line] && len(s.said) < maxOnce {
		s.said[line] = true
		s.say(at, "%s", line)
	}
}

func (s *story) observe(node frame.NodeID, e event.Event) {
	switch e := e.(type) {
	case *event.Channel:
		// Congestion comes and goes too often to tell.
		was, known := s.states[node]
		if e.State != jam.Congested && (known && e.State != was || !known && e.State != jam.Clear) {
			s.states[node] = e.State
			s.changed[e.State] = append(s.changed[e.State], node)
		}
	case *event.Avoiding:
		s.avoided[len(e.Frequencies)] = append(s.avoided[len(e.Frequencies)], node)
	case *event.Offered:
		if e.Port == frame.FlowPort {
			s.offered++
		}
	case *event.Delivered:
		if e.Port == frame.FlowPort {
			s.delivered++
			s.follow(flowEnds{e.Origin, node}, append(slices.Clone(e.Path), node))
		}
	}
}

func (s *story) follow(flow flowEnds, path []frame.NodeID) {
	before := s.paths[flow]
	if slices.Equal(before, path) {
		return
	}
	s.paths[flow] = path
	verb := "changes route to"
	if before == nil {
		verb = "delivers over"
	}
	s.bent = append(s.bent, fmt.Sprintf("flow %d to %d %s %s", flow.from, flow.to, verb, frame.JoinIDs(path, " → ")))
}

// tell says what has gathered since it was last called.
func (s *story) tell(now time.Duration) {
	for _, state := range slices.Sorted(maps.Keys(s.changed)) {
		s.say(now, "%s: %s", state, nameNodes(s.changed[state]))
	}
	clear(s.changed)
	for _, channels := range slices.Sorted(maps.Keys(s.avoided)) {
		s.say(now, "channels given up: %d, by %s", channels, nameNodes(s.avoided[channels]))
	}
	clear(s.avoided)

	for _, line := range s.bent[:min(len(s.bent), maxRoutes)] {
		s.say(now, "%s", line)
	}
	if more := len(s.bent) - maxRoutes; more > 0 {
		s.say(now, "and %d more", more)
	}
	s.bent = s.bent[:0]

	if now-s.tallied >= tallyEvery {
		if s.offered+s.delivered > 0 {
			s.say(now, "last %s: %d packets offered, %d delivered", tallyEvery, s.offered, s.delivered)
		}
		s.offered, s.delivered, s.tallied = 0, 0, now.Truncate(tallyEvery)
	}
}

func nameNodes(ids []frame.NodeID) string { return frame.NameNodes(ids, maxNamed) }
