package debrief

import (
	"slices"
	"time"

	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/hal"
)

// Mark is a note on the timeline.
type Mark struct {
	At    Seconds `json:"at_s"`
	Text  string  `json:"text"`
	Phase bool    `json:"phase,omitempty"`
}

// Stint is a stretch for which the marks say that a jammer was on, in one place.
type Stint struct {
	Jammer   int           `json:"jammer"` // zero for a real one
	Real     bool          `json:"real"`
	From     Seconds       `json:"from_s"`
	To       Seconds       `json:"to_s"`
	Position *hal.Position `json:"position,omitempty"`
	Moved    bool          `json:"moved,omitempty"` // it was on already, elsewhere
}

// Detection is a node's first alarm for a jammer that came on.
type Detection struct {
	Stint int          `json:"stint"` // an index of the jammers
	Node  frame.NodeID `json:"node"`

	// Delay is negative if the alarm stood before the mark.
	Delay   Seconds  `json:"delay_s"`
	Cleared *Seconds `json:"cleared_s,omitempty"` // after the jammer went off, if the alarm stood then
	Error   *Seconds `json:"error_s,omitempty"`   // of the node's times; absent if nothing bounds it
}

func (r *reader) readMarks() {
	on := map[int]int{} // the stint of each jammer that is on
	for _, m := range r.record.Marks {
		at, j := max(0, r.since(m.At)), m.Jammer
		// A recorder that was killed leaves the marks that its plan never reached.
		if at > r.end && (m.Planned || j != nil) {
			continue
		}
		r.Marks = append(r.Marks, Mark{seconds(r.since(m.At)), m.Text, m.Phase})
		if j == nil {
			continue
		}
		last, wasOn := on[j.ID]
		if wasOn && j.On && j.Position == nil {
			continue
		}
		if wasOn {
			r.Stints[last].To = seconds(at)
			delete(on, j.ID)
		}
		if j.On {
			on[j.ID] = len(r.Stints)
			r.Stints = append(r.Stints, Stint{j.ID, j.Real, seconds(at), r.Length, j.Position, wasOn})
		}
		r.watch.changes = append(r.watch.changes, at)
	}
	r.watch.changes = append(r.watch.changes, r.end)
	for _, s := range r.Stints {
		if stop := r.collector.Jamming(s.From.Duration()); s.To < r.Length {
			stop(s.To.Duration())
		}
	}
}

// Off is when the jammer of a stint went off, wherever it had moved by then.
func (d *Debrief) Off(stint int) Seconds {
	off := d.Stints[stint].To
	for _, s := range d.Stints[stint+1:] {
		if s.Jammer == d.Stints[stint].Jammer && s.Moved && s.From == off {
			off = s.To
		}
	}
	return off
}

func (r *reader) timeDetections() {
	errors := r.timeErrors()
	for i, s := range r.Stints {
		if s.Moved {
			continue
		}
		on, off := s.From.Duration(), r.Off(i).Duration()
		for _, n := range r.Nodes {
			if d, ok := r.detection(n.ID, on, off); ok {
				d.Stint, d.Error = i, bounded(errors[n.ID])
				r.Detections = append(r.Detections, d)
			}
		}
	}
}

func (r *reader) detection(node frame.NodeID, on, off time.Duration) (d Detection, found bool) {
	for from, to := range r.collector.Alarms(node) {
		if to <= on || from >= off {
			continue
		}
		if !found {
			d, found = Detection{Node: node, Delay: seconds(from - on)}, true
		}
		if to >= off && to != hal.Never && seconds(off) < r.Length {
			d.Cleared = new(seconds(to - off))
		}
	}
	return d, found
}

// onDuring returns the stints that hold a time.
func (d *Debrief) onDuring(at Seconds) []Stint {
	return slices.DeleteFunc(slices.Clone(d.Stints), func(s Stint) bool { return at < s.From || at >= s.To })
}
