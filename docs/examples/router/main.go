// Command downhill is Dipper with one more routing method, which collects packets at a sink.
package main

import (
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/neighbor"
	"github.com/dipper-radio/dipper/agent/queue"
	"github.com/dipper-radio/dipper/agent/route"
	"github.com/dipper-radio/dipper/cmd/dipper/cli"
)

func main() { cli.Main() }

// settings is the section "methods: {downhill: ...}" of a node's file or a scenario.
type settings struct {
	Sink  frame.NodeID `yaml:"sink" range:"1..65534"`
	Tries int          `yaml:"tries" range:"1..100"`
}

func init() {
	route.Routers.Register("downhill", settings{Sink: 1, Tries: 8}, func(s settings, env route.Env) route.Router {
		return &downhill{settings: s, env: env, heights: map[frame.NodeID]byte{}}
	})
}

// downhill passes each packet to the neighbour that is the fewest hops from the sink.
type downhill struct {
	route.Base
	settings
	env     route.Env
	heights map[frame.NodeID]byte // as neighbours have told them
}

// The beacon field is a tag, since a neighbour may run another method, and the sender's height.
const (
	tag      = 'h'
	infinite = frame.MaxHops
)

// lowest returns the neighbour to go through, if any, and this node's height.
func (d *downhill) lowest() (via frame.NodeID, height byte) {
	if d.env.ID == d.Sink {
		return frame.Nobody, 0
	}
	height = infinite
	for _, n := range d.env.Neighbors.All() {
		if h, told := d.heights[n.ID]; told && n.Up && h+1 < height {
			via, height = n.ID, h+1
		}
	}
	return via, height
}

func (d *downhill) Next(now time.Duration, p *queue.Packet) route.Choice {
	via, height := d.lowest()
	switch {
	case p.To != d.Sink:
		return route.Drop(event.NoRoute)
	case p.Attempts >= d.Tries:
		return route.Drop(event.NoAnswer)
	case via == frame.Nobody:
		return route.Wait(now + d.env.Beacon)
	}
	return route.Via(via, float64(height))
}

func (d *downhill) Advertise(_ time.Duration, field []byte, room int, _ bool) []byte {
	if room < 2 {
		return field
	}
	_, height := d.lowest()
	return append(field, tag, height)
}

func (d *downhill) Advertised(now time.Duration, from *neighbor.Neighbor, field []byte) {
	if len(field) != 2 || field[0] != tag {
		return
	}
	_, was := d.lowest()
	d.heights[from.ID] = min(field[1], infinite)
	if _, is := d.lowest(); is != was {
		d.env.Node.Update(now)
		d.env.Node.Retry(now)
	}
}
