package dashboard

import (
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/jam"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/trial/locate"
)

const (
	viewLife     = 200 * time.Millisecond // browsers that ask within it share one view
	estimateLife = 2 * time.Second
)

// view is everything that the page draws.
type view struct {
	Title      string  `json:"title"`
	Now        seconds `json:"now"`
	Length     seconds `json:"length"`
	Notice     string  `json:"notice"`
	CanMark    bool    `json:"can_mark"`
	CanControl bool    `json:"can_control"`

	Nodes     []nodeView        `json:"nodes"`
	Links     [][3]int          `json:"links"` // two ids, and the percentage of exchanges that succeed
	Routes    []routeView       `json:"routes"`
	Jammers   []Jammer          `json:"jammers"`
	Estimates []locate.Estimate `json:"estimates"`

	Total    tally         `json:"total"`
	Latency  seconds       `json:"latency"`
	Delivery [][2]float64  `json:"delivery"`
	Noise    []noiseSample `json:"noise"`
	Marks    []markView    `json:"marks"`
	Log      []entry       `json:"log"`
}

type seconds float64

func secondsOf(d time.Duration) seconds { return seconds(hundredths(d.Seconds())) }
func hundredths(v float64) float64      { return math.Round(v*100) / 100 }

type nodeView struct {
	ID      frame.NodeID  `json:"id"`
	Radio   event.Radio   `json:"radio,omitempty"`
	State   jam.State     `json:"state,omitempty"` // absent until the node is heard
	Offline bool          `json:"offline,omitempty"`
	Heard   seconds       `json:"heard"`
	At      *hal.Position `json:"at,omitempty"`
	Level   *hal.DBm      `json:"level,omitempty"`
	Channel hal.Hertz     `json:"channel,omitempty"`
	Queued  int           `json:"queued"`

	Duty        float64  `json:"duty"`                   // share of its time spent sending
	AirtimeLeft *float64 `json:"airtime_left,omitempty"` // absent where duty is unlimited
	AirtimeMost float64  `json:"airtime_most,omitempty"`
}

type markView struct {
	At    seconds `json:"at"`
	Text  string  `json:"text"`
	Phase bool    `json:"phase"`
}

// viewCache keeps the slow work outside the lock that events need.
type viewCache struct {
	sync.Mutex
	made, estimated time.Time
	encoded         []byte
	readings        []locate.Reading
	estimates       []locate.Estimate
}

func (c *viewCache) expire() {
	c.Lock()
	defer c.Unlock()
	c.made = time.Time{}
}

func (d *Dashboard) encodedView() ([]byte, error) {
	c := &d.view
	c.Lock()
	defer c.Unlock()
	if time.Since(c.made) < viewLife {
		return c.encoded, nil
	}
	v, readings := d.snapshot()
	if time.Since(c.estimated) > estimateLife && !slices.Equal(readings, c.readings) {
		c.readings, c.estimates, c.estimated = readings, locate.Jammers(readings), time.Now()
	}
	v.Estimates = append([]locate.Estimate{}, c.estimates...)
	if v.CanControl {
		v.Jammers = append([]Jammer{}, d.options.Control.Jammers()...)
	}
	encoded, err := json.Marshal(v)
	if err == nil {
		c.encoded, c.made = encoded, time.Now()
	}
	return encoded, err
}

func (d *Dashboard) snapshot() (*view, []locate.Reading) {
	d.mu.Lock()
	defer d.mu.Unlock()
	now := d.since(time.Now())
	d.sampleNoise(now)
	v := &view{
		Title: d.options.Info.Title, Now: secondsOf(now), Length: secondsOf(d.options.Length), Notice: d.notice,
		CanMark: d.options.Mark != nil, CanControl: d.options.Control != nil,
		Nodes: []nodeView{}, Links: [][3]int{}, Routes: d.traffic.routes(now),
		Total: d.traffic.total, Latency: secondsOf(d.traffic.latency), Delivery: d.traffic.delivery(now),
		Noise: append([]noiseSample{}, d.noise...), Log: append([]entry{}, d.log...),
	}
	for _, id := range d.ids() {
		v.Nodes = append(v.Nodes, d.nodeView(id))
		v.Links = d.appendLinks(v.Links, id)
	}
	d.addMarks(v)
	return v, d.survey.Readings()
}

func (d *Dashboard) nodeView(id frame.NodeID) nodeView {
	n, surveyed := d.nodes[id], d.survey.Node(id)
	v := nodeView{
		ID: id, Radio: n.radio, State: surveyed.State, Offline: n.offline, Heard: secondsOf(n.heard),
		At: surveyed.Position, Level: event.Level(surveyed.Level), Channel: surveyed.Channel, AirtimeMost: n.mostAirtime,
	}
	if v.State == "" && n.current != nil {
		v.State = jam.Clear
	}
	if n.stats != nil {
		v.Queued, v.AirtimeLeft = n.stats.Queued, n.stats.AirtimeLeft
		v.Duty = math.Round(min(1, max(0, n.stats.Airtime/max(1, n.uptime.Seconds())))*1e4) / 1e4
	}
	return v
}

// appendLinks gives each pair once, as good as the less hopeful end says.
func (d *Dashboard) appendLinks(links [][3]int, id frame.NodeID) [][3]int {
	for other, link := range d.nodes[id].links {
		quality := link.In * link.Out
		if peer := d.nodes[other]; peer != nil {
			if back, mutual := peer.links[id]; mutual && other < id {
				continue
			} else if mutual {
				quality = min(quality, back.In*back.Out)
			}
			links = append(links, [3]int{int(id), int(other), int(100 * min(1, max(0, quality)))})
		}
	}
	return links
}

// addMarks lists the marks, and shows the jammers that they have placed so far.
func (d *Dashboard) addMarks(v *view) {
	v.Marks = []markView{}
	jammers := map[int]Jammer{}
	for i, m := range d.marks {
		at := secondsOf(d.since(m.At))
		v.Marks = append(v.Marks, markView{at, m.Text, m.Phase})
		if at > v.Now {
			continue
		}
		v.Log = append(v.Log, entry{-1 - i, at, marked, m.Text})
		if j := m.Jammer; j != nil && j.Position != nil {
			jammers[j.ID] = Jammer{j.ID, *j.Position, j.On}
		}
	}
	v.Jammers = slices.AppendSeq([]Jammer{}, maps.Values(jammers))
	slices.SortStableFunc(v.Log, func(a, b entry) int { return cmp.Compare(a.At, b.At) })
	v.Log = v.Log[max(0, len(v.Log)-logLength):]
}

// noiseSample is a time in seconds, with the median and the highest level among the nodes.
type noiseSample [3]float64

// sampleNoise spaces its samples to suit the run's length so far.
func (d *Dashboard) sampleNoise(now time.Duration) {
	step := max(1, now.Seconds()/chartPoints)
	if now.Seconds() < d.noiseDue {
		return
	}
	d.noiseDue = now.Seconds() + step
	var levels []float64
	for id, n := range d.nodes {
		if level := event.Level(d.survey.Node(id).Level); level != nil && !n.offline {
			levels = append(levels, float64(*level))
		}
	}
	if len(levels) > 0 {
		slices.Sort(levels)
		d.noise = append(d.noise, noiseSample{hundredths(now.Seconds()), levels[len(levels)/2], levels[len(levels)-1]})
	}
}
