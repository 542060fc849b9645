package debrief

import (
	"cmp"
	"slices"
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/jam"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/trial/locate"
)

// Sighting is where the nodes' levels put a jammer.
type Sighting struct {
	locate.Estimate
	From Seconds `json:"from_s"` // the first alarm, or the mark before it
	To   Seconds `json:"to_s"`

	Truth *Stint `json:"truth,omitempty"` // the marked jammer that it is taken for

	readings []locate.Reading
}

// Miss is the distance to the marked position, if there is one.
func (s Sighting) Miss() *hal.Meters {
	if s.Truth == nil || s.Truth.Position == nil {
		return nil
	}
	return new(s.At.Distance(*s.Truth.Position))
}

const (
	maxScenes = 24          // bounds the fits of one run, in which a user may have dragged a jammer for an hour
	lull      = time.Minute // with no alarm, after which a jammer that nobody marked counts as another
)

// scene is the nodes' levels in a stretch between two marks of jammers. They are taken from the
// moment when the most alarms had stood for longest, which passes over every changeover.
type scene struct {
	from, to time.Duration
	weight   float64
	raised   bool // an alarm began in it
	readings []locate.Reading
}

// watch cuts a run into scenes.
type watch struct {
	changes []time.Duration // still to come; the last is the end of the run
	jammed  int
	steady  time.Duration // since when that number has held
	current scene
	scenes  []scene
}

// advance closes the scenes that end by a time.
func (r *reader) advance(to time.Duration) {
	for w := &r.watch; len(w.changes) > 0 && w.changes[0] <= to; w.changes = w.changes[1:] {
		r.weigh(w.changes[0])
		r.closeScene()
	}
}

// closeScene drops one with only the alarms that linger after a jammer has gone off.
func (r *reader) closeScene() {
	w := &r.watch
	if s := w.current; s.weight > 0 && (s.raised || len(r.onDuring(seconds((s.from+s.to)/2))) > 0) {
		w.scenes = append(w.scenes, s)
	}
	w.current = scene{}
}

// weigh ends a stretch in which no alarm changed.
func (r *reader) weigh(at time.Duration) {
	w := &r.watch
	if weight := float64(w.jammed) * (at - w.steady).Seconds(); weight > 0 {
		if w.current.weight == 0 {
			w.current.from = w.steady
		}
		if w.current.to = at; weight > w.current.weight {
			w.current.weight, w.current.readings = weight, r.survey.Readings()
		}
	}
	w.steady = max(at, 0)
}

func (r *reader) noteState(at time.Duration, n *Node, jammed bool) {
	if jammed == n.jammed || at > r.end {
		return
	}
	r.weigh(at)
	if w := &r.watch; w.jammed == 0 && at-w.current.to > lull && len(r.onDuring(seconds(at))) == 0 {
		r.closeScene()
	}
	if n.jammed = jammed; jammed {
		r.watch.jammed++
		r.watch.current.raised = true
	} else {
		r.watch.jammed--
	}
}

// look shows an event to the survey.
func (r *reader) look(at time.Duration, n *Node, e event.Event) {
	switch e := e.(type) {
	case *event.Channel:
		r.noteState(at, n, e.State == jam.Jammed)
	case *event.Stats:
		r.noteState(at, n, e.State == jam.Jammed)
	}
	if at <= r.end {
		r.survey.Observe(n.ID, e)
	}
}

func (r *reader) locateJammers() {
	scenes := r.watch.scenes
	slices.SortStableFunc(scenes, func(a, b scene) int { return cmp.Compare(b.weight, a.weight) })
	scenes = scenes[:min(len(scenes), maxScenes)]
	slices.SortFunc(scenes, func(a, b scene) int { return cmp.Compare(a.from, b.from) })
	for _, s := range scenes {
		marked := r.onDuring(seconds((s.from + s.to) / 2))
		for _, estimate := range locate.Jammers(s.readings) {
			sighting := Sighting{Estimate: estimate, From: seconds(s.from), To: seconds(s.to), readings: s.readings}
			if i := likeliest(marked, estimate); i >= 0 {
				sighting.Truth = new(marked[i])
				marked = slices.Delete(marked, i, i+1)
			}
			r.Sightings = append(r.Sightings, sighting)
		}
	}
}

// likeliest picks the marked jammer that an estimate is of, or -1. One with no position could be
// anywhere, so it goes before any that lies outside the ellipse.
func likeliest(marked []Stint, e locate.Estimate) int {
	nearest, unplaced := -1, -1
	for i, s := range marked {
		if s.Position == nil {
			unplaced = i
		} else if nearest < 0 || e.At.Distance(*s.Position) < e.At.Distance(*marked[nearest].Position) {
			nearest = i
		}
	}
	if nearest < 0 || unplaced >= 0 && !e.Holds(*marked[nearest].Position) {
		return unplaced
	}
	return nearest
}
