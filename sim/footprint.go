package sim

import (
	"time"

	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/prefetch"
)

// cachedNodes is about how many nodes a processor's own cache holds. A larger world has memory
// fetched before each piece of work, which changes its speed and nothing else.
const cachedNodes = 64

// footprints is the memory that each kind of a station's work reads. For the kinds that are on a
// frame, that is the memory of all who hear this station's.
type footprints struct {
	sampling [32]uintptr // room for the list that is needed most often
	of       [prefetch.Works]footprint
}

type footprint struct {
	lines     prefetch.List
	listAt    time.Duration // when to list them again
	fetchedAt uint32        // one of the world's steps
}

// expect has the memory fetched for some work, unless it has only just been.
func (s *station) expect(work prefetch.Work) {
	const cachedSteps = 80
	w, f := s.w, &s.of[work]
	if !w.large || s.node == nil || w.steps-f.fetchedAt < cachedSteps {
		return
	}
	if f.fetchedAt = w.steps; w.now >= f.listAt {
		// A node's tables move while they grow, and then less and less.
		f.listAt = w.now + max(3*(w.now-s.started), time.Second)
		if work == prefetch.Sample {
			f.lines = s.sampling[:0]
		}
		w.lines = w.lines[:0]
		s.list(&w.lines, work)
		f.lines = append(f.lines[:0], w.lines...)
	}
	f.lines.Fetch()
}

func (s *station) list(l *prefetch.List, work prefetch.Work) {
	w := s.w
	if !work.Hears() {
		if s.node.Footprint(l, work, frame.Nobody); work.Sends() {
			l.Value(s)
			w.medium.Footprint(l, s.antenna, work)
		}
		return
	}
	for a := range w.medium.Audience(s.antenna) {
		if to := w.stationAt(a); to != nil && to.node != nil {
			l.Before(to, &to.runs)
			to.node.Footprint(l, work, s.id)
		}
		if l.Full() {
			return
		}
	}
}

// causedBy is the work that a frame makes for those who hear it. Any guess will do.
func causedBy(control bool) prefetch.Work {
	if control {
		return prefetch.Learn
	}
	return prefetch.Overhear
}

// expectEnd fetches the list that the end of the station's frame will need.
func (s *station) expectEnd(control bool) {
	w := s.w
	w.lines = w.lines[:0]
	w.lines.Slice(s.of[causedBy(control)].lines)
	w.lines.Fetch()
}

// expectAudience fetches those whose samples have met the station's frame, and those who hear it.
func (s *station) expectAudience(control bool) {
	w := s.w
	w.lines = w.lines[:0]
	for a := range w.medium.Sampled(s.antenna, w.now) {
		w.medium.Footprint(&w.lines, a, prefetch.Sample)
		if to := w.stationAt(a); to != nil {
			w.lines.Before(to, &to.of[prefetch.Sample+1])
		}
	}
	w.lines.Fetch()
	s.expect(causedBy(control))
}

// expectAddressee fetches what the one who takes the station's packet needs to pass it on.
func (s *station) expectAddressee() {
	if header, _ := frame.ReadHeader(s.frame); header.Kind == frame.KindData {
		for _, a := range s.w.arrivals {
			if to := s.w.stationAt(a.At); to != nil && to.id == header.To {
				to.expect(prefetch.Forward)
			}
		}
	}
}
