package route

import (
	"github.com/dipper-radio/dipper/agent/neighbor"
	"github.com/dipper-radio/dipper/agent/prefetch"
)

// Footprint lists the memory that some work reads.
func (v *Vector) Footprint(l *prefetch.List, work prefetch.Work, sender *neighbor.Neighbor) {
	switch work {
	case prefetch.Learn:
		l.Before(v, &v.env.Pace)
		l.Slice(v.summaries)
		if sender != nil && sender.Slot < len(v.links) {
			l.Value(&v.links[sender.Slot])
			l.Slice(v.links[sender.Slot].offers)
		}
	case prefetch.Forward, prefetch.Advertise:
		l.Before(v, &v.pardoned)
		l.Slice(v.summaries)
		if l.Slice(v.links); work == prefetch.Advertise {
			l.Slice(v.all)
			return
		}
		for _, link := range v.links {
			l.Slice(link.offers)
		}
	}
}

func (r *resilient) Footprint(l *prefetch.List, work prefetch.Work, sender *neighbor.Neighbor) {
	l.Value(r)
	r.Vector.Footprint(l, work, sender)
}
