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
	Margin hal.DB `yaml:"margin" range:"0dB..40dB"`
	Tries  int    `yaml:"tries" range:"1..100"`
}

func init() {
	method.Register(&Routers, "min-distance", GeometricSettings{Margin: 6, Tries: 7}, func(s GeometricSettings, env Env) Router {
		g := &minDistance{settings: s, env: env}
		g.Vector = NewVector(env, 'd', g.length)
		return g
	})
}

// minDistance is the jamming paper's equation 1: the shortest way in metres, whatever the jamming.
type minDistance struct {
	*Vector
	settings GeometricSettings
	env      Env
}

func (g *minDistance) length(n *neighbor.Neighbor) float64 {
	self := &g.env.Neighbors.Self
	if !self.Located || !n.Located || g.env.Neighbors.Margin(n.Level) < g.settings.Margin {
		return math.Inf(1)
	}
	return max(float64(self.Position.Distance(n.Position)), 0.01)
}

func (g *minDistance) Next(now time.Duration, p *queue.Packet) Choice {
	if p.Attempts >= g.settings.Tries {
		return Drop(event.NoAnswer)
	}
	best := Way{Link: math.Inf(1)}
	for way := range g.Ways(&p.Packet) {
		if way.Feasible && way.Cost() < best.Cost() {
			best = way
		}
	}
	if best.Next == nil {
		return Wait(g.Search(now, p.To))
	}
	g.Found(now, p.To)
	return Via(best.Next.ID, best.Cost())
}
