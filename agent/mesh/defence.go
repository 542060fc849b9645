package mesh

import (
	"time"

	"github.com/dipper-radio/dipper/agent/energy"
	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/jam"
	"github.com/dipper-radio/dipper/agent/neighbor"
	"github.com/dipper-radio/dipper/agent/queue"
	"github.com/dipper-radio/dipper/agent/route"
	"github.com/dipper-radio/dipper/agent/vampire"
)

// guard is a node's defence against vampires, and the battery that it protects.
type guard struct {
	vampire.Defence
	docket  vampire.Docket
	battery energy.Battery
	field   []byte
}

func (n *Node) startGuard() {
	g := &n.guard
	g.Defence, g.docket = vampire.Base{}, vampire.Docket{Neighbors: n.neighbors, Report: n.host.Report}
	if build := n.config.Defence; build != nil {
		g.Defence = build(vampire.Env{
			ID: n.config.ID, Neighbors: n.neighbors, Battery: &g.battery, Docket: &g.docket, Rand: &n.rand, Beacon: n.config.Beacon,
			Channel: func() jam.State { return n.spectrum.State() },
		})
	}
}

// SetBattery tells the node what it has left.
func (n *Node) SetBattery(b energy.Battery) { n.guard.battery = b }

// Skipped counts the frames that the node has dropped on their header, because it accuses their sender.
func (n *Node) Skipped() uint64 { return n.counters.Skipped }

func (g *guard) heardBeacon(now time.Duration, heard *neighbor.Heard) {
	g.Advertised(now, heard.Sender, &heard.Beacon)
	g.docket.Weigh(now, heard.Sender)
}

func (g *guard) review(now time.Duration) {
	g.Review(now)
	g.docket.Expire(now)
}

func (g *guard) account(stats *event.Stats) {
	stats.Accused, stats.Spent = g.docket.Accused(), g.battery.Spent
	if b := g.battery; b.Capacity > 0 || b.Used > 0 {
		stats.Battery = new(1 - b.Used)
	}
}

// choose asks the router about a packet, and again if the defence changes the packet's route.
func (n *Node) choose(now time.Duration, p *queue.Packet) route.Choice {
	const maxChanges = 2 // the route that the packet came with, and the router's own
	choice := n.router.Next(now, p)
	for i := 0; i < maxChanges && choice.Via != frame.Nobody && n.guard.Sending(&p.Packet, choice.Via); i++ {
		choice = n.router.Next(now, p)
	}
	return choice
}
