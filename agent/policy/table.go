package policy

import (
	"math"
	"slices"

	"github.com/dipper-radio/dipper/agent/config/yamldoc"
	"github.com/dipper-radio/dipper/configs"
)

// TableSettings are those of the policy that nodes run by default.
type TableSettings struct {
	File yamldoc.Path `yaml:"file"`              // from 'dipper train'; empty for the shipped table
	Rate float32      `yaml:"rate" range:"0..1"` // zero learns nothing more

	table *Table
}

// Validate reads the table, once for all nodes.
func (s *TableSettings) Validate() (err error) {
	if s.File == "" {
		s.table, err = ParseTable(configs.Policy)
	} else {
		s.table, err = LoadTable(string(s.File))
	}
	return err
}

func init() {
	Policies.Register("table", TableSettings{Rate: 0.05}, func(s TableSettings, env Env) Policy {
		// What an earlier boot saved counts only if it grew from the same table.
		if saved, err := ParseTable(env.Saved); err == nil && saved.origin == s.table.origin && s.Rate > 0 {
			return saved.Policy(s.Rate)
		}
		return s.table.Policy(s.Rate)
	})
}

// Table is a policy's values in 8-bit integers.
type Table struct {
	objective Objective
	step      float32 // of value, for each unit of a row
	origin    uint32  // names the training, and lasts through later learning
	rows      [stateCount][roleCount]int8
}

// quantize leaves room for values to double, and keeps the order within every row, so that the
// table chooses as its source does.
func quantize(objective Objective, values func(State) Values) *Table {
	const top = math.MaxInt8 - int8(roleCount)
	t := &Table{objective: objective, step: 2 * objective.scale() / float32(top)}
	for state := range State(stateCount) {
		source, row := values(state), &t.rows[state]
		var ranked []Role
		for left := PeacefulRoles | JammingRoles; left != 0; left &^= ranked[len(ranked)-1].Alone() {
			ranked = append(ranked, best(&source, left))
		}
		floor := int8(math.MinInt8)
		for _, role := range slices.Backward(ranked) {
			row[role] = max(int8(math.Round(float64(min(max(source[role]/t.step, -float32(top)), float32(top))))), floor)
			floor = row[role] + 1
		}
	}
	t.origin = checksum(t.Bytes())
	return t
}

// Best is the table's choice.
func (t *Table) Best(s State, permitted Roles) Role { return best(&t.rows[s], permitted) }

// Policy returns a node's own copy of the table, which goes on learning at a rate.
//
// It does not explore, because a needless wait costs a packet time. It need not: after one wait the
// MAC permits only the other role, so that role's value stays current.
func (t *Table) Policy(rate float32) Policy {
	p := &tablePolicy{table: *t, rate: rate, own: LearnerSettings{Objective: t.objective, Mask: true}}
	p.learner = *newLearner(p, &p.own, nil)
	return p
}

type tablePolicy struct {
	learner
	rate   float32
	dither uint32
	own    LearnerSettings
	table  Table
}

// Save implements [Saver].
func (p *tablePolicy) Save() []byte { return p.table.Bytes() }

func (p *tablePolicy) best(s State, permitted Roles) Role { return p.table.Best(s, permitted) }

// learn is equation 9. Most changes are smaller than a step, so they are rounded up or down in
// proportion, by a sequence that spreads evenly.
func (p *tablePolicy) learn(t *transition) {
	const goldenRatio, fraction = 0x9E3779B9, 16
	rows := &p.table.rows
	value := &rows[t.from][t.role]
	target := t.reward / p.table.step
	if t.discount > 0 {
		target += t.discount * float32(rows[t.to][p.best(t.to, t.canNow)])
	}
	p.dither += goldenRatio
	change := int32(p.rate*(target-float32(*value))*(1<<fraction)) + int32(p.dither>>fraction)
	*value = int8(min(max(int32(*value)+change>>fraction, math.MinInt8), math.MaxInt8))
}
