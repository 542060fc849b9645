package debrief

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/jam"
	"github.com/dipper-radio/dipper/agent/neighbor"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/sim/scenario"
	"github.com/dipper-radio/dipper/trial/pathloss"
)

type pair struct{ from, to frame.NodeID }

func (p pair) compare(q pair) int {
	return cmp.Or(cmp.Compare(p.from, q.from), cmp.Compare(p.to, q.to))
}

// Link is one direction between two nodes, as the receiver's stats gave it on average.
type Link struct {
	From     frame.NodeID `json:"from"`
	To       frame.NodeID `json:"to"`
	Distance *hal.Meters  `json:"distance_m,omitempty"`
	Level    *hal.DBm     `json:"level_dbm,omitempty"`
	Reports  int          `json:"reports"`

	// The chance that a frame arrives, while the receiver was not jammed and while it was.
	Clear  *float64 `json:"chance_clear,omitempty"`
	Jammed *float64 `json:"chance_jammed,omitempty"`

	distance, level, clear, jammed mean
	byLength                       map[int]*reach // a node that moves measures many lengths
}

type mean struct{ sum, count float64 }

func (m *mean) add(value float64) { m.sum, m.count = m.sum+value, m.count+1 }

func valueOf[T ~float64](m mean) *T {
	if m.count == 0 {
		return nil
	}
	return new(T(m.sum / m.count))
}

// reach is the level of a link at about one length.
type reach struct{ distance, level mean }

func (r *reader) noteLinks(n *Node, stats *event.Stats) {
	for _, heard := range stats.Links {
		link := r.links[pair{heard.Neighbor, n.ID}]
		if link == nil {
			link = &Link{From: heard.Neighbor, To: n.ID, byLength: map[int]*reach{}}
			r.links[pair{link.From, link.To}] = link
		}
		link.Reports++
		jammed := stats.State == jam.Jammed
		if jammed {
			link.jammed.add(heard.In)
		} else {
			link.clear.add(heard.In)
		}
		if heard.Level != nil {
			link.level.add(float64(*heard.Level))
		}
		sender := r.nodes[link.From]
		if sender == nil || sender.seen.Position == nil || n.seen.Position == nil {
			continue
		}
		distance := float64(n.seen.Position.Distance(*sender.seen.Position))
		link.distance.add(distance)
		// Under jamming only the strongest frames are heard, and they read high.
		if heard.Level != nil && !jammed {
			length := int(10 * math.Log(max(distance, 1)))
			if link.byLength[length] == nil {
				link.byLength[length] = &reach{}
			}
			link.byLength[length].distance.add(distance)
			link.byLength[length].level.add(float64(*heard.Level))
		}
	}
}

func (r *reader) closeLinks() {
	for _, key := range slices.SortedFunc(maps.Keys(r.links), pair.compare) {
		link := r.links[key]
		link.Distance, link.Level = valueOf[hal.Meters](link.distance), valueOf[hal.DBm](link.level)
		link.Clear, link.Jammed = valueOf[float64](link.clear), valueOf[float64](link.jammed)
		r.Links = append(r.Links, link)
	}
}

func (r *reader) fitPathLoss() {
	var longest hal.Meters
	for _, link := range r.Links {
		back := r.links[pair{link.To, link.From}]
		for _, length := range slices.Sorted(maps.Keys(link.byLength)) {
			there := link.byLength[length]
			sample := pathloss.Sample{Distance: *valueOf[hal.Meters](there.distance), Level: *valueOf[hal.DBm](there.level)}
			// Both directions share one path, so they are one sample.
			if back != nil && back.byLength[length] != nil {
				if link.From > link.To {
					continue
				}
				sample.Level = (sample.Level + *valueOf[hal.DBm](back.byLength[length].level)) / 2
			}
			r.Samples, longest = append(r.Samples, sample), max(longest, sample.Distance)
		}
	}
	var area scenario.Area
	area.SetDefaults()
	if r.site != nil {
		area = r.site.Area
	}
	if model, ok := pathloss.Fit(r.censored(2*longest), area.PathLoss.Exponent); ok {
		r.PathLoss = &model
	}
}

const (
	faint  hal.DB = 4  // so near to the radio's limit, a link is heard by luck, and may be passed over
	plenty int    = 10 // links, with which the fit can do without the levels of faint ones
)

// censored returns the samples with what the radio's limit hid: the pairs within a distance of
// which both listened, and neither heard the other.
func (r *reader) censored(within hal.Meters) []pathloss.Sample {
	template, samples := r.template(), slices.Clone(r.Samples)
	if template == nil {
		return samples
	}
	limit := template.Emission.Profile.Sensitivity()
	if strong := slices.DeleteFunc(slices.Clone(samples), func(s pathloss.Sample) bool { return s.Level < limit.Plus(faint) }); len(strong) >= plenty {
		limit = limit.Plus(faint)
		for i, s := range samples {
			samples[i].Level, samples[i].Below = max(s.Level, limit), s.Level < limit
		}
	}
	levels := map[frame.NodeID][]hal.DBm{}
	for _, link := range r.Links {
		if link.Level != nil && link.Clear != nil {
			levels[link.To] = append(levels[link.To], *link.Level)
		}
	}
	var listeners []*Node
	var ceilings []hal.DBm
	for _, n := range r.Nodes {
		if n.Position == nil || len(levels[n.ID]) == 0 {
			continue
		}
		ceiling := limit
		if len(levels[n.ID]) >= neighbor.Capacity {
			ceiling = max(ceiling, slices.Min(levels[n.ID]))
		}
		listeners, ceilings = append(listeners, n), append(ceilings, ceiling)
	}
	for i, a := range listeners {
		for j, b := range listeners[:i] {
			if distance := a.Position.Distance(*b.Position); distance <= within && r.links[pair{a.ID, b.ID}] == nil && r.links[pair{b.ID, a.ID}] == nil {
				samples = append(samples, pathloss.Sample{Distance: distance, Level: max(ceilings[i], ceilings[j]), Below: true})
			}
		}
	}
	return samples
}
