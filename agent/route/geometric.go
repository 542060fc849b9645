package route

import (
	"math"
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/method"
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

	// LastHop lets a jammed node be tried for its own packets. In the paper it is unreachable.
	LastHop bool `yaml:"last_hop"`
}

var (
	geometricDefaults = GeometricSettings{Margin: 6, Tries: 16}
	avoidingDefaults  = AvoidingSettings{GeometricSettings: geometricDefaults, LastHop: true}
)

func init() {
	method.Register(&Routers, "min-distance", geometricDefaults, func(s GeometricSettings, env Env) Router {
		g := &geometric{settings: s, env: env}
		g.Vector = NewVector(env, 'd', g.length)
		return g
	})
	method.Register(&Routers, "jam-avoiding", avoidingDefaults, func(s AvoidingSettings, env Env) Router {
		return newAvoiding(s, env, 'v')
	})
}

// geometric is the jamming paper's equation 1: the shortest way in metres.
type geometric struct {
	*Vector
	settings GeometricSettings
	env      Env
}

// newAvoiding takes a neighbour that says it is jammed to be infinitely far from everywhere.
func newAvoiding(s AvoidingSettings, env Env, tag byte) *geometric {
	g := &geometric{settings: s.GeometricSettings, env: env}
	g.Vector = NewVector(env, tag, func(n *neighbor.Neighbor) float64 {
		if n.Jammed && !s.LastHop {
			return math.Inf(1)
		}
		return g.length(n)
	})
	g.Shuns = func(n *neighbor.Neighbor) bool { return n.Jammed }
	return g
}

func (g *geometric) length(n *neighbor.Neighbor) float64 {
	const lastResort = 4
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
	g.Found(now, p.To)
	return Via(way.Next.ID, way.Cost())
}
