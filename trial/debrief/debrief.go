// Package debrief works out what happened in a trial or a testbed run, from its record.
package debrief

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/gps"
	"github.com/dipper-radio/dipper/agent/mesh"
	"github.com/dipper-radio/dipper/agent/plan"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/sim/metrics"
	"github.com/dipper-radio/dipper/sim/scenario"
	"github.com/dipper-radio/dipper/trial/locate"
	"github.com/dipper-radio/dipper/trial/pathloss"
	"github.com/dipper-radio/dipper/trial/store"
)

// Seconds is a length of time, or a time since the start of the run.
type Seconds float64

func seconds(d time.Duration) Seconds { return Seconds(d.Milliseconds()) / 1000 }

// Duration rounds to the record's own resolution.
func (s Seconds) Duration() time.Duration {
	return time.Duration(float64(s) * float64(time.Second)).Round(time.Millisecond)
}

// Debrief is all that follows from one record.
type Debrief struct {
	Title   string     `json:"title"`
	Started time.Time  `json:"started"`
	Length  Seconds    `json:"length_s"`
	Warmup  Seconds    `json:"warmup_s"`
	Events  int        `json:"events"`
	Origin  *gps.Place `json:"origin,omitempty"` // of the plane, if any node knew its place on Earth

	Phases     []Phase         `json:"phases"`
	Nodes      []*Node         `json:"nodes"`
	Links      []*Link         `json:"links"`
	Stints     []Stint         `json:"jammers"`
	Detections []Detection     `json:"detections"`
	Sightings  []Sighting      `json:"located"`
	PathLoss   *pathloss.Model `json:"path_loss,omitempty"`
	Marks      []Mark          `json:"marks"`
	Gaps       []Gap           `json:"gaps"`
	Clocks     []Clock         `json:"clocks"`
	Cautions   []string        `json:"-"`

	Run     metrics.Run       `json:"-"`
	Samples []pathloss.Sample `json:"-"`

	site  *scenario.Scenario
	flows map[pair]*flow
}

// Phase is a named stretch of the run, without any part of it that lies in the warm-up.
type Phase struct {
	Name    string             `json:"name"`
	From    Seconds            `json:"from_s"`
	To      Seconds            `json:"to_s"`
	Metrics map[string]float64 `json:"metrics"`
}

// reader takes a record's events once, in order.
type reader struct {
	*Debrief
	record    *store.Trial
	end       time.Duration
	collector *metrics.Collector
	survey    locate.Survey
	nodes     map[frame.NodeID]*Node
	links     map[pair]*Link
	watch     watch
}

// Of debriefs a record. The site is the scenario or plan that it ran, or nil if that is unknown.
func Of(record *store.Trial, site *scenario.Scenario) *Debrief {
	end := record.Ended.Sub(record.Started)
	r := &reader{
		Debrief: &Debrief{
			Title: record.Title, Started: record.Started, Length: seconds(end), Warmup: seconds(record.Warmup),
			Events: len(record.Events), site: site, flows: map[pair]*flow{},
			Phases: []Phase{}, Nodes: []*Node{}, Links: []*Link{}, Stints: []Stint{}, Detections: []Detection{},
			Sightings: []Sighting{}, Marks: []Mark{}, Gaps: []Gap{}, Clocks: []Clock{},
		},
		record: record, end: end, nodes: map[frame.NodeID]*Node{}, links: map[pair]*Link{},
	}
	r.enrol()
	r.collector = metrics.NewCollector(metrics.Schedule{
		Warmup: record.Warmup, Attack: hal.Never, End: end, Deadline: cmp.Or(record.Deadline, mesh.DefaultLifetime),
	}, len(r.Nodes), hal.Region{})
	r.readMarks()
	for i := range record.Events {
		r.observe(&record.Events[i])
	}
	r.advance(end)
	r.Origin = r.survey.Origin

	r.closeNodes()
	r.closeLinks()
	r.fitPathLoss()
	r.locateJammers()
	r.timeDetections()
	r.measure()
	r.audit()
	return r.Debrief
}

func (r *reader) since(at time.Time) time.Duration { return at.Sub(r.record.Started) }

// enrol lists the nodes that were expected, and those that ran during the run.
func (r *reader) enrol() {
	for id, at := range r.record.Positions {
		r.survey.Node(id).Position, r.nodes[id] = &at, &Node{ID: id}
	}
	for _, b := range r.record.Boots {
		if r.touches(b) {
			r.nodes[b.Node] = &Node{ID: b.Node, Radio: b.Radio}
		}
	}
	for _, id := range slices.Sorted(maps.Keys(r.nodes)) {
		r.nodes[id].seen = r.survey.Node(id)
		r.Nodes = append(r.Nodes, r.nodes[id])
	}
}

func (r *reader) touches(b store.Boot) bool { return r.since(b.To) >= 0 && r.since(b.From) <= r.end }

func (r *reader) observe(e *store.Event) {
	n, at := r.nodes[e.Node], r.since(e.At)
	if n == nil {
		return
	}
	r.advance(at)
	if e.Boot != n.boot {
		r.collector.Stopped(at, n.ID)
		r.noteState(at, n, false)
		n.boot, n.counters, n.counted = e.Boot, event.Counters{}, 0
	}
	r.collector.Observe(at, n.ID, e.Event)
	during := 0 <= at && at <= r.end
	switch body := e.Event.(type) {
	case *event.Stats:
		r.account(at, n, e.Mono, body.Counters)
		r.look(at, n, body)
		if during {
			r.noteLinks(n, body)
		}
	case *event.Channel, *gps.Fix:
		r.look(at, n, body)
	case *event.Offered:
		if during && body.Port == frame.FlowPort {
			r.noteOffer(at, body)
		}
	case *plan.Progress:
		n.late = n.late || during && body.Timing == plan.ByCheckpoint
	}
}

// measure takes the results, less those that only a channel's own record or a mark could give.
func (r *reader) measure() {
	unknown := []string{"duty_violations"}
	if len(r.Stints) == 0 && r.Count(event.Real) > 0 {
		unknown = append(unknown, "jam_false_alarms")
	}
	r.Run = r.collector.Result(metrics.Digest([]byte(r.Started.String())), 0)
	for _, n := range r.Nodes {
		r.Run.FramesSent += n.FramesSent
	}
	tables := slices.Collect(maps.Values(r.Run.Phases))
	for _, p := range r.record.Phases {
		if from, to := max(r.since(p.From), r.record.Warmup), r.since(p.To); from < to {
			values := r.collector.Between(from, to)
			r.Phases, tables = append(r.Phases, Phase{p.Name, seconds(from), seconds(to), values}), append(tables, values)
		}
	}
	for _, name := range unknown {
		delete(r.Run.Series, name)
		for _, values := range tables {
			delete(values, name)
		}
	}
}

// Adopt takes a testbed's own results in place of those from events. It saw the channel itself,
// and counted the packets that were due at a node which was down.
func (d *Debrief) Adopt(run metrics.Run) {
	if run.Series == nil {
		run.Series, run.StepSeconds = d.Run.Series, d.Run.StepSeconds
	}
	d.Run = run
	if len(d.Phases) <= 2 && !slices.ContainsFunc(d.Phases, func(p Phase) bool { return p.Name != metrics.Before && p.Name != metrics.Attack }) {
		for i, p := range d.Phases {
			d.Phases[i].Metrics = run.Phases[p.Name]
		}
	}
}

// Count is the number of nodes with one kind of radio.
func (d *Debrief) Count(radio event.Radio) (count int) {
	for _, n := range d.Nodes {
		if n.Radio == radio {
			count++
		}
	}
	return count
}
