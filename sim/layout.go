package sim

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/sim/air"
	"github.com/dipper-radio/dipper/sim/scenario"
)

type circle struct {
	centre hal.Position
	radius hal.Meters
}

// at is the point of the circle at an angle, in radians.
func (c circle) at(angle float64) hal.Position {
	sin, cos := math.Sincos(angle)
	return hal.Position{X: c.centre.X + c.radius*hal.Meters(cos), Y: c.centre.Y + c.radius*hal.Meters(sin)}
}

func anyAngle(random *rand.Rand) float64 { return 2 * math.Pi * random.Float64() }

// place says where the nodes start, and fixes the boundary.
func (w *World) place() []scenario.Place {
	nodes := &w.Scenario.Nodes
	if len(nodes.List) > 0 {
		w.boundary = enclose(nodes.List)
		return nodes.List
	}
	w.boundary.radius = nodes.Disk
	random := Stream(w.seed, "placement", 0)
	var places []scenario.Place
	for _, id := range nodes.IDs() {
		ring := circle{radius: nodes.Disk * hal.Meters(math.Sqrt(random.Float64()))}
		places = append(places, scenario.Place{ID: id, At: ring.at(anyAngle(random))})
	}
	return places
}

// enclose draws a circle about the middle of the nodes' bounding box, through the farthest node.
func enclose(places []scenario.Place) circle {
	low, high := places[0].At, places[0].At
	for _, p := range places {
		low = hal.Position{X: min(low.X, p.At.X), Y: min(low.Y, p.At.Y)}
		high = hal.Position{X: max(high.X, p.At.X), Y: max(high.Y, p.At.Y)}
	}
	c := circle{hal.Position{X: (low.X + high.X) / 2, Y: (low.Y + high.Y) / 2}, 1}
	for _, p := range places {
		c.radius = max(c.radius, c.centre.Distance(p.At))
	}
	return c
}

// startMobility has every node take a step in a new direction each second.
func (w *World) startMobility() {
	stride := hal.Meters(w.Scenario.Nodes.Mobility.Brownian)
	if stride == 0 {
		return
	}
	random := Stream(w.seed, "mobility", 0)
	w.every(time.Second, func() {
		for _, s := range w.stations {
			// A step over the boundary is not taken, which keeps the density uniform.
			to := circle{w.Position(s.id), stride}.at(anyAngle(random))
			if w.boundary.centre.Distance(to) <= w.boundary.radius {
				w.Move(s.id, to)
			}
		}
	})
}

// Nodes lists the nodes, remote ones included.
func (w *World) Nodes() []frame.NodeID { return w.Scenario.Nodes.IDs() }

// Has reports whether a node is part of the world.
func (w *World) Has(id frame.NodeID) bool { return w.byID[id] != nil }

func (w *World) site(id frame.NodeID) air.Site { return w.medium.Site(w.byID[id].antenna) }

// Position says where a node is.
func (w *World) Position(id frame.NodeID) hal.Position { return w.site(id).At }

// Move puts a node elsewhere, and tells it so if it is simulated.
func (w *World) Move(id frame.NodeID, to hal.Position) {
	s := w.byID[id]
	s.catchUp()
	w.medium.Move(s.antenna, to)
	if s.node != nil {
		s.node.Moved(s.enter(), to)
		s.leave()
	}
	w.noteExposure(s)
}

// Gain is the true mean gain between two nodes, antennas included.
func (w *World) Gain(a, b frame.NodeID) hal.DB { return w.medium.Gain(w.byID[a].antenna, w.site(b)) }

// Power is what every node feeds its antenna.
func (w *World) Power() hal.DBm {
	return w.Template.Capabilities.Power.Plus(w.Template.Emission.AmplifierGain)
}

// Interference is the true level of noise and scheduled jamming at a node, now.
func (w *World) Interference(id frame.NodeID, channel hal.Hertz) hal.DBm {
	power, _ := w.medium.Background(w.byID[id].antenna, w.now, channel)
	return power.DBm()
}
