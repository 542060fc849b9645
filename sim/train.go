package sim

import (
	"context"
	"fmt"

	"github.com/dipper-radio/dipper/agent/mesh"
	"github.com/dipper-radio/dipper/agent/policy"
	"github.com/dipper-radio/dipper/sim/metrics"
)

// Training is a table, and how it compares with the learner that it came from.
type Training struct {
	Table *policy.Table `json:"-"`

	Bytes     int     `json:"bytes"`
	Decisions int     `json:"decisions"` // that the learner made in the trial
	Agreement float64 `json:"agreement"` // the share of them that the table makes too

	Learner metrics.Summary `json:"learner"`
	Result  metrics.Summary `json:"table"`
}

// Train has all nodes teach one model of the scenario's policy, seed after seed. It then tries the
// model and its table on other seeds, where neither learns. Progress may be nil.
func (e *Experiment) Train(ctx context.Context, seeds, trial []uint64, progress func(more float64)) (*Training, error) {
	school, err := policy.NewSchool(e.Template.Mesh().Policy, Stream(seeds[0], "school", 0))
	if err != nil {
		return nil, e.Scenario.Source.Blame("node.policy", fmt.Sprintf("%s: %v", e.Scenario.Node.Policy, err),
			"train q-learning or actor-critic, with mask: true")
	}
	run := func(seeds []uint64, build func(policy.Env) policy.Policy) (metrics.Summary, error) {
		options := Options{Configure: func(_ *World, config *mesh.Config) { config.Policy = build }}
		runs, err := e.Run(ctx, Batch{Seeds: seeds, Jobs: 1, Progress: progress, Options: func(uint64) Options { return options }})
		return metrics.Summarize(runs), err
	}
	if _, err := run(seeds, school.Pupil); err != nil {
		return nil, err
	}

	t := &Training{Table: school.Table()}
	agreed := 0
	witness := func(s policy.State, permitted policy.Roles, chosen policy.Role) {
		if t.Decisions++; t.Table.Best(s, permitted) == chosen {
			agreed++
		}
	}
	if t.Learner, err = run(trial, func(policy.Env) policy.Policy { return school.Graduate(witness) }); err != nil {
		return nil, err
	}
	if t.Decisions == 0 {
		return nil, e.Scenario.Source.Blame("flows", "no node had a packet to decide on", "add flows between nodes that can reach each other")
	}
	t.Bytes, t.Agreement = len(t.Table.Bytes()), float64(agreed)/float64(t.Decisions)
	t.Result, err = run(trial, func(policy.Env) policy.Policy { return t.Table.Policy(0) })
	return t, err
}
