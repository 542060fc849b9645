package dashboard

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
)

const (
	memory       = 15 * time.Minute // how long a packet waits for the other end's report
	longestChart = 14 * 24 * time.Hour
	chartPoints  = 180
	leastPackets = 12               // behind each point of the delivery chart
	failingAfter = 3                // packets offered with none delivered
	lingering    = 15 * time.Second // of a route whose flow has stopped
	retellAfter  = 10 * time.Second
)

// traffic pairs each packet's offer with its delivery, in whichever order they arrive.
type traffic struct {
	packets map[frame.PacketID]packet
	swept   time.Duration
	seconds []tally // by when the packets were offered
	total   tally
	latency time.Duration // a moving average
	flows   map[flowEnds]*flow
}

type packet struct {
	offeredAt, deliveredAt time.Duration
	offered, delivered     bool
}

type tally struct {
	Offered   int `json:"offered"`
	Delivered int `json:"delivered"`
}

type flowEnds struct{ from, to frame.NodeID }

type flow struct {
	offeredAt time.Duration
	pause     time.Duration // before the latest offer

	path        []frame.NodeID // of the latest delivery, both ends included
	deliveredAt time.Duration
	unanswered  int // packets offered since then

	told   []frame.NodeID // the path that the list of events last gave
	toldAt time.Duration
}

func (t *traffic) observe(r event.Record, at time.Duration) {
	if at < 0 || at > longestChart {
		return
	}
	if t.packets == nil {
		t.packets, t.flows = map[frame.PacketID]packet{}, map[flowEnds]*flow{}
	}
	switch e := r.Event.(type) {
	case *event.Offered:
		p := t.packets[e.PacketID]
		p.offered, p.offeredAt = true, at
		t.count(at, tally{Offered: 1})
		t.flow(e.Origin, e.To).offered(at)
		t.pair(e.PacketID, p)
	case *event.Delivered:
		p := t.packets[e.PacketID]
		p.delivered, p.deliveredAt = true, at
		t.flow(e.Origin, r.Node).follow(append(slices.Clone(e.Path), r.Node), at)
		t.pair(e.PacketID, p)
	}
	if at > t.swept+memory {
		t.swept = at
		maps.DeleteFunc(t.packets, func(_ frame.PacketID, p packet) bool { return max(p.offeredAt, p.deliveredAt) < at-memory })
	}
}

func (t *traffic) pair(id frame.PacketID, p packet) {
	if t.packets[id] = p; p.offered && p.delivered {
		delete(t.packets, id)
		t.count(p.offeredAt, tally{Delivered: 1})
		t.latency += (max(0, p.deliveredAt-p.offeredAt) - t.latency) / 8
	}
}

func (t *traffic) count(at time.Duration, more tally) {
	second := int(at / time.Second)
	if short := second + 1 - len(t.seconds); short > 0 {
		t.seconds = append(t.seconds, make([]tally, short)...)
	}
	t.seconds[second].add(more)
	t.total.add(more)
}

func (t *tally) add(more tally) {
	t.Offered += more.Offered
	t.Delivered += more.Delivered
}

func (t *traffic) flow(from, to frame.NodeID) *flow {
	ends := flowEnds{from, to}
	if t.flows[ends] == nil {
		t.flows[ends] = &flow{}
	}
	return t.flows[ends]
}

func (f *flow) offered(at time.Duration) {
	if at > f.deliveredAt {
		f.unanswered++
	}
	if at > f.offeredAt {
		f.offeredAt, f.pause = at, at-f.offeredAt
	}
}

func (f *flow) stopped(now time.Duration) bool {
	return now-max(f.offeredAt, f.deliveredAt) > min(memory, lingering+3*f.pause)
}

func (f *flow) follow(path []frame.NodeID, at time.Duration) {
	if at < f.deliveredAt {
		return
	}
	f.path, f.deliveredAt, f.unanswered = path, at, 0
}

// news reports a change of path, though not every flap.
func (f *flow) news() bool {
	if slices.Equal(f.path, f.told) || f.told != nil && f.deliveredAt < f.toldAt+retellAfter {
		return false
	}
	f.told, f.toldAt = f.path, f.deliveredAt
	return true
}

type routeView struct {
	From    frame.NodeID   `json:"from"`
	To      frame.NodeID   `json:"to"`
	Path    []frame.NodeID `json:"path"`
	Failing bool           `json:"failing"`
}

func (t *traffic) routes(now time.Duration) []routeView {
	routes := []routeView{}
	for ends, f := range t.flows {
		if f.path != nil && !f.stopped(now) {
			failing := f.unanswered >= failingAfter && now-f.deliveredAt > t.patience()
			routes = append(routes, routeView{ends.from, ends.to, f.path, failing})
		}
	}
	slices.SortFunc(routes, func(a, b routeView) int { return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To)) })
	return routes
}

// patience is how long a packet may be under way before the chart counts it as lost. The chart
// is corrected if it arrives after all.
func (t *traffic) patience() time.Duration { return min(2*time.Second+3*t.latency, 30*time.Second) }

// delivery charts the share of packets delivered. Where traffic is sparse, a point looks back
// until it has enough packets to mean something.
func (t *traffic) delivery(now time.Duration) [][2]float64 {
	points := [][2]float64{}
	settled := t.seconds[:max(0, min(len(t.seconds), int((now-t.patience())/time.Second)))]
	width := len(settled)/chartPoints + 1
	var bins []tally
	end := 0
	for chunk := range slices.Chunk(settled, width) {
		var bin tally
		for _, second := range chunk {
			bin.add(second)
		}
		if end += len(chunk); bin.Offered == 0 {
			continue
		}
		bins = append(bins, bin)
		for i := len(bins) - 2; i >= 0 && bin.Offered < leastPackets; i-- {
			bin.add(bins[i])
		}
		points = append(points, [2]float64{float64(end), hundredths(float64(bin.Delivered) / float64(bin.Offered))})
	}
	return points
}
