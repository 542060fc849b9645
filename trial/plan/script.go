package plan

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/dipper-radio/dipper/agent/frame"
	part "github.com/dipper-radio/dipper/agent/plan"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/sim"
	"github.com/dipper-radio/dipper/sim/metrics"
	"github.com/dipper-radio/dipper/trial/store"
)

// seed draws a plan's random flows, its jammers on the boundary and the shadowing of virtual
// jammers. It is the simulator's default, so that a rehearsal meets the same ones.
const seed = 1

// Script is a plan worked out: what each node does, and what the record will say happened.
type Script struct {
	Info   store.Info // with no start yet, and no ID in its parts
	Digest string     // differs between plans that differ in effect

	marks []mark
}

type mark struct {
	After time.Duration
	store.Mark
}

// Marks returns the plan's ground truth for a trial that starts at a time.
func (s *Script) Marks(start time.Time) (marks []store.Mark) {
	for _, m := range s.marks {
		m.At, m.Planned = start.Add(m.After), true
		marks = append(marks, m.Mark)
	}
	return marks
}

// Script divides the plan among its nodes.
func (p *Plan) Script() (*Script, error) {
	site, err := sim.New(&p.Scenario, seed, sim.Options{})
	if err != nil {
		return nil, err
	}
	emission := &site.Template.Emission
	s := &Script{marks: p.marksOf(site), Info: store.Info{
		Title: p.Name, Warmup: p.Warmup, Deadline: p.Deadline, Source: string(p.YAML()),
		Parts: map[frame.NodeID]*part.Part{}, Positions: map[frame.NodeID]hal.Position{},
		Region: site.Template.Region.Name, Profile: &emission.Profile, Channels: emission.Channels, Power: new(site.Power()),
	}}
	for _, id := range site.Nodes() {
		own := &part.Part{Radio: part.RadioOf(site.Template), Length: p.Duration, Position: new(site.Position(id))}
		for _, j := range site.Jammers() {
			if imagined, ok := j.Timeline.StandIn(j.LevelAt(id), 0); ok {
				own.Jammers = append(own.Jammers, imagined)
			}
		}
		s.Info.Parts[id], s.Info.Positions[id] = own, *own.Position
	}
	for i, stage := range p.stages {
		world, err := sim.New(stage.scenario, seed, sim.Options{})
		if err != nil {
			return nil, err
		}
		for _, own := range s.Info.Parts {
			own.Stages = append(own.Stages, part.Stage{At: stage.at, Methods: stage.methods})
		}
		for _, flow := range world.Flows() {
			flows := &s.Info.Parts[flow.From].Stages[i].Flows
			*flows = append(*flows, part.Flow{To: flow.To, Every: flow.Every, Bytes: flow.Bytes})
		}
	}
	effect, err := json.Marshal(struct {
		Parts map[frame.NodeID]*part.Part
		Marks []mark
	}{s.Info.Parts, s.marks})
	s.Digest = metrics.Digest(effect)
	return s, err
}

// marksOf gives a plan that names no phases those of a simulation.
func (p *Plan) marksOf(site *sim.World) (marks []mark) {
	add := func(after time.Duration, m store.Mark) {
		if after < p.Duration {
			marks = append(marks, mark{after, m})
		}
	}
	for i, j := range site.Jammers() {
		spec := &j.Timeline.Spec
		add(spec.Start, store.Mark{Text: fmt.Sprintf("virtual jammer %d on", i+1), Jammer: &store.Jammer{ID: i + 1, On: true, Position: &j.Position}})
		add(spec.Stop, store.Mark{Text: fmt.Sprintf("virtual jammer %d off", i+1), Jammer: &store.Jammer{ID: i + 1, Position: &j.Position}})
	}
	for _, step := range p.Timeline {
		if step.Phase != "" {
			add(step.At, store.Mark{Text: step.Phase, Phase: true})
		}
		if step.RealJammer != "" {
			add(step.At, store.Mark{Text: cmp.Or(step.Mark, "real jammer "+step.RealJammer), Jammer: &store.Jammer{On: step.RealJammer == "on", Real: true}})
		} else if step.Mark != "" {
			add(step.At, store.Mark{Text: step.Mark})
		}
	}
	inOrder := func() { slices.SortStableFunc(marks, func(a, b mark) int { return cmp.Compare(a.After, b.After) }) }
	inOrder()
	attack := slices.IndexFunc(marks, func(m mark) bool { return m.Jammer != nil && m.Jammer.On })
	if attack >= 0 && !slices.ContainsFunc(marks, func(m mark) bool { return m.Phase }) {
		add(0, store.Mark{Text: metrics.Before, Phase: true})
		add(marks[attack].After, store.Mark{Text: metrics.Attack, Phase: true})
		inOrder()
	}
	return marks
}
