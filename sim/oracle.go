package sim

import (
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/graph/path"
	"gonum.org/v1/gonum/graph/simple"

	"github.com/dipper-radio/dipper/agent/config"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/method"
	"github.com/dipper-radio/dipper/agent/neighbor"
	"github.com/dipper-radio/dipper/agent/queue"
	"github.com/dipper-radio/dipper/agent/route"
	"github.com/dipper-radio/dipper/hal"
)

func init() {
	route.Routers.Register(config.OracleRouting, method.None{}, func(_ method.None, env route.Env) route.Router {
		return &oracle{env: env}
	})
}

// oracle is the yardstick for routing: it knows the true state of every link at once, sends no
// routing messages, and takes the way with the fewest expected attempts, on the same MAC.
type oracle struct {
	route.Base
	env   route.Env
	truth *truth
}

// withTruth lets an oracle see the world.
func (w *World) withTruth(build func(route.Env) route.Router) func(route.Env) route.Router {
	return func(env route.Env) route.Router {
		router := build(env)
		if o, ok := router.(*oracle); ok {
			if w.truth == nil {
				w.truth = &truth{w: w, tables: map[frame.NodeID]*neighbor.Table{}, every: 8 * env.Pace}
			}
			o.truth, w.truth.tables[env.ID] = w.truth, env.Neighbors
		}
		return router
	}
}

func (o *oracle) Next(now time.Duration, p *queue.Packet) route.Choice {
	ways := o.truth.waysTo(p.To)
	via, least := frame.Nobody, math.Inf(1)
	for _, n := range o.env.Neighbors.All() {
		link, usable := o.truth.graph.Weight(int64(o.env.ID), int64(n.ID))
		if cost := link + ways.WeightTo(int64(n.ID)); usable && cost < least && p.Visits(n.ID) == 0 {
			via, least = n.ID, cost
		}
	}
	if via == frame.Nobody {
		return route.Wait(now + o.truth.every)
	}
	return route.Via(via, least)
}

// truth is the network as it really is, shared by all oracles of a world.
type truth struct {
	w      *World
	tables map[frame.NodeID]*neighbor.Table
	every  time.Duration

	checkAt time.Duration
	state   []nodeTruth // that the graph was built from
	graph   *simple.WeightedUndirectedGraph
	ways    map[frame.NodeID]path.Shortest
}

// nodeTruth is rounded, so that the graph is rebuilt only for changes that matter.
type nodeTruth struct {
	noise    hal.DBm
	at       hal.Position
	sessions int
	running  bool
}

func (t *truth) waysTo(to frame.NodeID) path.Shortest {
	if t.w.now >= t.checkAt {
		t.checkAt = t.w.now + t.every
		if state := t.look(); !slices.Equal(state, t.state) {
			t.state = state
			t.build()
		}
	}
	if _, known := t.ways[to]; !known {
		t.ways[to] = path.DijkstraFrom(simple.Node(to), t.graph)
	}
	return t.ways[to]
}

func (t *truth) look() []nodeTruth {
	w := t.w
	grain := w.boundary.radius / 50
	state := make([]nodeTruth, len(w.stations))
	for i, s := range w.stations {
		if s.node == nil {
			continue
		}
		at := w.Position(s.id)
		state[i] = nodeTruth{
			noise: hal.DBm(math.Round(4*float64(t.noise(s.id)))) / 4, running: true,
			at: hal.Position{X: hal.Meters(int(at.X / grain)), Y: hal.Meters(int(at.Y / grain))},
		}
		for _, n := range t.tables[s.id].All() {
			state[i].sessions += int(n.Epoch)
		}
	}
	return state
}

// noise is that of the best channel that the node can use.
func (t *truth) noise(id frame.NodeID) hal.DBm {
	channels := t.w.Template.Emission.Channels
	if t.w.Scenario.Node.Hopping == "off" {
		channels = channels[:1]
	}
	least := t.w.Interference(id, channels[0])
	for _, channel := range channels[1:] {
		least = min(least, t.w.Interference(id, channel))
	}
	return least
}

func (t *truth) build() {
	w := t.w
	t.graph, t.ways = simple.NewWeightedUndirectedGraph(0, math.Inf(1)), map[frame.NodeID]path.Shortest{}
	for i, s := range w.stations {
		if !t.state[i].running {
			continue
		}
		for _, n := range t.tables[s.id].All() {
			if n.ID <= s.id || n.Epoch == 0 || !t.trusts(n.ID, s.id) {
				continue
			}
			level := w.Power().Plus(w.Gain(s.id, n.ID))
			in, out := t.chance(level, t.state[i].noise), t.chance(level, t.state[w.byID[n.ID].antenna].noise)
			if cost := neighbor.Attempts(in, out); !math.IsInf(cost, 1) {
				// Sums of these are exact, so the result does not depend on the order of a map.
				cost = math.Round(cost*1024) / 1024
				t.graph.SetWeightedEdge(simple.WeightedEdge{F: simple.Node(s.id), T: simple.Node(n.ID), W: cost})
			}
		}
	}
}

// trusts reports whether a node accepts another's frames, without which no link is of use.
func (t *truth) trusts(id, other frame.NodeID) bool {
	return t.w.Has(id) && t.w.Running(id) &&
		slices.ContainsFunc(t.tables[id].All(), func(n *neighbor.Neighbor) bool { return n.ID == other && n.Epoch > 0 })
}

// chance is that of surviving the scenario's fading, with a preference for links that also
// survive the odd interferer.
func (t *truth) chance(level, noise hal.DBm) float64 {
	margin := level.Over(noise) - t.w.Template.Emission.Profile.MinSINR
	sigma := max(t.w.Scenario.Area.Fading, 0.01)
	return math.Erfc(-float64(margin/sigma)/math.Sqrt2) / 2 * neighbor.Robustness(margin)
}
