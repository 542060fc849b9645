// Package dashboard shows a running testbed or trial in a browser.
package dashboard

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/trial/locate"
	"github.com/dipper-radio/dipper/trial/store"
)

// Options describe the run to show.
type Options struct {
	Info   store.Info    // its Title, Started and Positions are used
	Length time.Duration // zero when the run has no set end

	// Secret lets another machine change things. Without one, only this machine can.
	Secret string

	Control Control                // nil where there are no simulated jammers to move
	Mark    func(store.Mark) error // records the operator's marks; nil hides them
}

// Control works a testbed's simulated jammers. Its methods are called from any goroutine.
type Control interface {
	Jammers() []Jammer
	AddJammer(at hal.Position) error
	MoveJammer(id int, to hal.Position) error
	SwitchJammer(id int, on bool) error
}

// Jammer is a simulated or virtual jammer.
type Jammer struct {
	ID int          `json:"id"`
	At hal.Position `json:"at"`
	On bool         `json:"on"`
}

// Dashboard gathers a run's events into a live picture. Its methods are safe to call from any
// goroutine, and never wait for a browser.
type Dashboard struct {
	options Options

	mu       sync.Mutex
	nodes    map[frame.NodeID]*node
	survey   locate.Survey
	traffic  traffic
	noise    []noiseSample
	noiseDue float64 // in seconds
	log      []entry
	logged   int
	marks    []store.Mark
	notice   string

	view viewCache
}

// node is what the survey does not know of a node.
type node struct {
	radio   event.Radio
	boots   map[event.Boot]*boot
	current *boot
	named   bool // a status or a probe has said which boot is the present one
	offline bool
	heard   time.Duration // since the run's start, as are all times here

	stats       *event.Stats
	uptime      time.Duration // when stats was made
	mostAirtime float64
	links       map[frame.NodeID]event.Link
}

type boot struct {
	started time.Duration // the earliest that the evidence allows
	seq     uint64        // the highest seen
}

// New starts with the nodes whose positions are known, none of them heard yet.
func New(options Options) *Dashboard {
	d := &Dashboard{options: options, nodes: map[frame.NodeID]*node{}}
	for id, at := range options.Info.Positions {
		d.node(id)
		d.survey.Node(id).Position = &at
	}
	return d
}

func (d *Dashboard) node(id frame.NodeID) *node {
	if d.nodes[id] == nil {
		d.nodes[id] = &node{boots: map[event.Boot]*boot{}, links: map[frame.NodeID]event.Link{}}
	}
	return d.nodes[id]
}

// Begin moves the run's start, for a run that had to wait for its nodes. The charts start afresh.
func (d *Dashboard) Begin(started time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	later := d.since(started)
	d.options.Info.Started, d.traffic, d.noise, d.noiseDue = started, traffic{}, nil, 0
	for _, n := range d.nodes {
		n.heard -= later
		for _, b := range n.boots {
			b.started -= later
		}
	}
	for i := range d.log {
		d.log[i].At -= secondsOf(later)
	}
}

func (d *Dashboard) since(t time.Time) time.Duration { return t.Sub(d.options.Info.Started) }

// bootOf notes that a boot had reached a monotonic time by some moment.
func (n *node) bootOf(name event.Boot, mono, by time.Duration) *boot {
	b := n.boots[name]
	if b == nil {
		b = &boot{started: by - mono}
		if n.boots[name] = b; !n.named {
			n.current = b
		}
	}
	b.started = min(b.started, by-mono)
	return b
}

// Observe takes an event, once, with the time of its arrival. The caller may reuse it.
func (d *Dashboard) Observe(r event.Record, arrived time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	n := d.node(r.Node)
	b := n.bootOf(r.Boot, r.Mono, d.since(arrived))
	at := b.started + r.Mono
	d.sampleNoise(d.since(arrived))
	d.traffic.observe(r, at)
	d.tell(r, at)
	if b != n.current || r.Seq < b.seq {
		return // a late upload says nothing of the present
	}
	b.seq, n.radio, n.heard = r.Seq, r.Radio, at
	d.survey.Observe(r.Node, r.Event)
	switch e := r.Event.(type) {
	case *event.Neighbor:
		if _, known := n.links[e.Neighbor]; !e.Up {
			delete(n.links, e.Neighbor)
		} else if !known {
			n.links[e.Neighbor] = event.Link{Neighbor: e.Neighbor, In: untried, Out: untried}
		}
	case *event.Stats:
		n.stats, n.uptime = new(e.Clone()), r.Mono
		clear(n.links)
		for _, link := range n.stats.Links {
			n.links[link.Neighbor] = link
		}
		if e.AirtimeLeft != nil {
			n.mostAirtime = max(n.mostAirtime, *e.AirtimeLeft)
		}
	}
}

// untried is the quality shown for a new link until the node reports its own estimate.
const untried = 0.8

// Probed takes a reading of a node's clock, so that its backlog is charted where it belongs.
func (d *Dashboard) Probed(p store.Probe) {
	d.mu.Lock()
	defer d.mu.Unlock()
	n := d.node(p.Node)
	n.current, n.named = n.bootOf(p.Boot, p.Mono, d.since(p.Answered)), true
}

// Status takes the news that a node's backhaul came up or went down.
func (d *Dashboard) Status(s event.Status) {
	d.mu.Lock()
	defer d.mu.Unlock()
	n := d.node(s.Node)
	if n.radio = s.Radio; s.Online {
		n.current, n.named = n.bootOf(s.Boot, 0, d.since(time.Now())), true
	}
	if n.offline == !s.Online {
		return
	}
	if n.offline = !s.Online; n.offline {
		d.say(d.since(time.Now()), warning, "Node %d has lost its backhaul", s.Node)
	} else {
		d.say(d.since(time.Now()), good, "Node %d is back", s.Node)
	}
}

// Marked shows a mark once its time has come.
func (d *Dashboard) Marked(m store.Mark) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.marks = append(d.marks, m)
	slices.SortStableFunc(d.marks, func(a, b store.Mark) int { return a.At.Compare(b.At) })
}

// Notify shows a line across the top of the page, until it is given an empty one.
func (d *Dashboard) Notify(notice string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.notice = notice
}

func (d *Dashboard) ids() []frame.NodeID { return slices.Sorted(maps.Keys(d.nodes)) }
