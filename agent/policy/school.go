package policy

import (
	"errors"
	"math/rand/v2"
)

// floatModel is a model that can be turned into a table.
type floatModel interface {
	model
	values(State) Values
}

// School is one model that many nodes train together. It is not safe for concurrent use.
type School struct {
	model    floatModel
	settings *LearnerSettings
}

// Why a policy cannot be trained.
var (
	ErrNoLearner = errors.New("this policy learns nothing that can become a table")
	ErrUnmasked  = errors.New("a table chooses only among the roles that the MAC permits")
)

// NewSchool starts a learner from scratch.
func NewSchool(build func(Env) Policy, random *rand.Rand) (*School, error) {
	l, learns := build(Env{Rand: random}).(*learner)
	switch {
	case !learns:
		return nil, ErrNoLearner
	case !l.settings.Mask:
		return nil, ErrUnmasked
	}
	return &School{l.model.(floatModel), l.settings}, nil
}

// Pupil is a node's policy while it trains the model.
func (s *School) Pupil(env Env) Policy { return newLearner(s.model, s.settings, env.Rand) }

// Table quantizes what has been learnt so far.
func (s *School) Table() *Table { return quantize(s.settings.Objective, s.model.values) }

// Graduate is a node's policy that follows the model, and neither explores nor learns.
// It shows each of its choices to a witness.
func (s *School) Graduate(witness func(s State, permitted Roles, chosen Role)) Policy {
	return newLearner(graduate{s.model, witness}, s.settings, nil)
}

type graduate struct {
	model
	witness func(State, Roles, Role)
}

func (g graduate) best(s State, permitted Roles) Role {
	role := g.model.best(s, permitted)
	g.witness(s, permitted, role)
	return role
}

func (graduate) learn(*transition) {}
