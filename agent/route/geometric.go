package route

import (
	"math"
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/neighbor"
	"github.com/dipper-radio/dipper/agent/queue"
	"github.com/dipper-radio/dipper/hal"
)

// GeometricSettings are what the jamming paper leaves open.
type GeometricSettings struct {
	// Margin is how far above the radio's sensitivity a node must be heard to count as a neighbour.
	// Weaker links are a last resort: they count for many times their length.
	Margin hal.DB `yaml:"margin" range:"0dB..40dB"`
	Tries  int    `yaml:"tries" range:"1..100"`
}

// AvoidingSettings are those of the methods that keep clear of jammed nodes.
type AvoidingSettings struct {
	GeometricSettings `yaml:",inline"`

	// LastResort keeps the links to jammed nodes that still work, at many times their length.
	// In the paper a jammed node is unreachable, so holes that meet cut the network in two.
	LastResort bool `yaml:"last_resort"`
}

var (
	geometricDefaults = GeometricSettings{Margin: 6, Tries: 16}
	avoidingDefaults  = AvoidingSettings{GeometricSettings: geometricDefaults, LastResort: true}
)

func init() {
	Routers.Register("min-distance", geometricDefaults, func(s GeometricSettings, env Env) Router {
		g := &geometric{settings: s, env: env}
		g.Vector = NewVector(env, 'd', g.length)
		return g
	})
	Routers.Register("jam-avoiding", avoidingDefaults, func(s AvoidingSettings, env Env) Router {
		return newAvoiding(s, env, 'v')
	})
}

// geometric is the jamming paper's equation 1: the shortest way in metres.
type geometric struct {
	*Vector
	settings GeometricSettings
	env      Env
}

// lastResort is how many times its length a link counts for, if it is to be avoided.
const lastResort = 4

func newAvoiding(s AvoidingSettings, env Env, tag byte) *geometric {
	g := &geometric{settings: s.GeometricSettings, env: env}
	g.Vector = NewVector(env, tag, func(n *neighbor.Neighbor) float64 {
		switch {
		case n.Jammed && !s.LastResort:
			return math.Inf(1)
		case n.Jammed:
			return g.length(n) * lastResort * damage(n)
		case env.Neighbors.Self.Jammed && s.LastResort:
			return g.length(n) * damage(n)
		default:
			return g.length(n)
		}
	})
	return g
}

// damage lengthens a link in a hole that takes over two attempts, so steeply that short hops win.
func damage(n *neighbor.Neighbor) float64 {
	excess := max((n.Cost()-n.Penalty)/2, 1)
	return excess * excess
}

func (g *geometric) length(n *neighbor.Neighbor) float64 {
	self := &g.env.Neighbors.Self
	if !self.Located || !n.Located {
		return math.Inf(1)
	}
	length := max(float64(self.Position.Distance(n.Position)), 0.01)
	if lacking := g.settings.Margin - g.env.Neighbors.Margin(n.Level); lacking > 0 {
		length *= lastResort * (1 + math.Ceil(float64(lacking)))
	}
	return length * (1 + n.Penalty)
}

// Advertise also measures the links again, because nodes move.
func (g *geometric) Advertise(now time.Duration, field []byte, room int, beacon bool) []byte {
	if beacon {
		g.LinksChanged(now)
	}
	return g.Vector.Advertise(now, field, room, beacon)
}

func (g *geometric) Next(now time.Duration, p *queue.Packet) Choice {
	best := Way{Link: math.Inf(1)}
	for way := range g.Ways(&p.Packet) {
		if way.Feasible && way.Cost() < best.Cost() {
			best = way
		}
	}
	return g.take(now, p, best)
}

func (g *geometric) take(now time.Duration, p *queue.Packet, way Way) Choice {
	switch {
	case p.Attempts >= g.settings.Tries:
		return Drop(event.NoAnswer)
	case way.Next == nil:
		return Wait(g.Search(now, p.To))
	}
	if g.missesShorterWay(p) {
		g.Search(now, p.To)
	} else {
		g.Found(now, p.To)
	}
	return Via(way.Next.ID, way.Cost())
}

// missesShorterWay reports whether a much shorter way is on offer, which needs a fresh start.
func (g *geometric) missesShorterWay(p *queue.Packet) bool {
	feasible, shortest := math.Inf(1), math.Inf(1)
	for way := range g.Ways(&p.Packet) {
		if shortest = min(shortest, way.Cost()); way.Feasible {
			feasible = min(feasible, way.Cost())
		}
	}
	return feasible > better*shortest
}
