package sim

import (
	"math"
	"slices"
	"time"

	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/mesh"
	"github.com/dipper-radio/dipper/sim/adversary"
	"github.com/dipper-radio/dipper/sim/air"
	"github.com/dipper-radio/dipper/sim/scenario"
)

// addVampires turns simulated nodes that no flow names. In a disk they are the last, whose places
// are as random as any, so that a smaller count gives the same network without them.
func (w *World) addVampires() {
	candidates := slices.DeleteFunc(slices.Clone(w.stations), func(s *station) bool {
		nodes := &w.Scenario.Nodes
		return s.port != nil || slices.Contains(nodes.Emulated, s.id) || slices.Contains(nodes.Real, s.id) ||
			slices.ContainsFunc(w.Scenario.Flows, func(f scenario.Flow) bool { return f.From == s.id || f.To == s.id })
	})
	if slices.Reverse(candidates); len(w.Scenario.Nodes.List) > 0 {
		Stream(w.seed, "vampires", 0).Shuffle(len(candidates), func(i, j int) { candidates[i], candidates[j] = candidates[j], candidates[i] })
	}
	for i := range w.Scenario.Vampires {
		spec := &w.Scenario.Vampires[i]
		count := min(int(math.Ceil(spec.Share*float64(len(w.stations))-1e-9)), len(candidates))
		for _, s := range candidates[:count] {
			s.vampire = spec
			w.collector.Vampire(s.id, spec.Kind != scenario.Absent)
		}
		candidates = candidates[count:]
		w.collector.Attacked(spec.Start)
	}
}

// Vampires lists the nodes that the scenario makes hostile or absent.
func (w *World) Vampires() (ids []frame.NodeID) {
	for _, s := range w.stations {
		if s.vampire != nil {
			ids = append(ids, s.id)
		}
	}
	return ids
}

func (s *station) absent() bool { return s.vampire != nil && s.vampire.Kind == scenario.Absent }

// corrupt puts an attacker in the place of a node's router and defence.
func (s *station) corrupt(config *mesh.Config) {
	w := s.w
	if w.terrain == nil {
		w.terrain = &terrain{w: w}
	}
	attacker := adversary.Vampire{Spec: *s.vampire, Start: s.vampire.Start - w.now, Terrain: w.terrain, MaxFrame: config.Limiter.MaxFrame()}
	config.Router, config.Defence = attacker.Router(config.Router), adversary.Accomplice(config.Defence)
}

// startVampires has each send like the first flow, or ten times as often, to ever other nodes.
func (w *World) startVampires() {
	const floodFactor = 10
	model := Flow{Every: 20 * time.Second, Bytes: 32}
	if len(w.flows) > 0 {
		model = w.flows[0]
	}
	payload := make([]byte, model.Bytes)
	for i, s := range w.stations {
		if s.vampire == nil || s.absent() || len(w.stations) == 1 {
			continue
		}
		every, random := model.Every, Stream(w.seed, "vampire", int(s.id))
		if s.vampire.Kind == scenario.Flood {
			every /= floodFactor
		}
		w.repeat(s.vampire.Start, every, random, func() {
			victim := w.stations[(i+1+random.IntN(len(w.stations)-1))%len(w.stations)]
			_, _ = w.Send(s.id, mesh.Message{To: victim.id, Port: frame.FlowPort, Payload: payload}) // a full queue is harm enough
		})
	}
}

// terrain is the true network, which vampires know.
type terrain struct {
	w     *World
	graph *graph
	drawn time.Duration
	links map[frame.NodeID][]frame.NodeID
}

func (t *terrain) Honest(id frame.NodeID) bool { return t.w.Has(id) && t.w.byID[id].vampire == nil }

func (t *terrain) Neighbors(id frame.NodeID) []frame.NodeID {
	const refresh = 10 * time.Second // nodes move and die
	w := t.w
	if t.graph == nil || w.now > t.drawn+refresh {
		t.graph, t.drawn, t.links = w.newGraph(func(s *station) bool { return s.node != nil || s.port != nil }), w.now, map[frame.NodeID][]frame.NodeID{}
	}
	links, known := t.links[id]
	if !known && w.Has(id) {
		links = t.idsOf(t.graph.neighboursOf(w.byID[id].antenna))
		t.links[id] = links
	}
	return links
}

func (t *terrain) idsOf(antennas []air.Antenna) (ids []frame.NodeID) {
	for _, a := range antennas {
		ids = append(ids, t.w.stations[a].id)
	}
	return ids
}
