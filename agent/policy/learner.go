package policy

import (
	"math"
	"math/rand/v2"
)

// Values holds a number for each role.
type Values = [roleCount]float32

// best returns the permitted role of the highest value, and the first of equals.
func best[V int8 | float32](values *[roleCount]V, permitted Roles) Role {
	chosen := roleCount
	for role := range roleCount {
		if permitted.Has(role) && (chosen == roleCount || values[role] > values[chosen]) {
			chosen = role
		}
	}
	return min(chosen, Wait)
}

// transition is one choice, and what followed up to the next.
type transition struct {
	from, to      State
	role          Role
	could, canNow Roles
	reward        float32
	discount      float32
}

// model is what has been learnt. In training all nodes share one.
type model interface {
	best(State, Roles) Role
	learn(*transition)
}

// Exploration is how often a learner picks a role at random, from its node's start.
type Exploration struct {
	AlwaysFor int     `yaml:"always_for" range:"0..1000000000"` // slots
	Often     float64 `yaml:"often" range:"0..1"`
	OftenFor  int     `yaml:"often_for" range:"0..1000000000"` // slots more
	Seldom    float64 `yaml:"seldom" range:"0..1"`
}

func (e *Exploration) at(slot int64) float64 {
	switch {
	case slot < int64(e.AlwaysFor):
		return 1
	case slot-int64(e.AlwaysFor) < int64(e.OftenFor):
		return e.Often
	default:
		return e.Seldom
	}
}

// LearnerSettings are what both of the paper's learners have.
type LearnerSettings struct {
	Objective   `yaml:",inline"`
	Exploration Exploration `yaml:"exploration"`

	// Mask offers only the roles that CSMA/CA permits at the moment. Without it a simulated node
	// chooses among all of them in every slot.
	Mask bool `yaml:"mask"`

	// Optimistic starts each role at the most that it can earn, and not at zero.
	Optimistic bool `yaml:"optimistic"`
}

var learnerDefaults = LearnerSettings{
	Weights: PaperWeights, Discount: 0.9, Jamming: true,
	Exploration: Exploration{AlwaysFor: 500, Often: 0.2, OftenFor: 300, Seldom: 0.01},
	Mask:        true, Optimistic: true,
}

func (s *LearnerSettings) start() Values {
	if s.Optimistic {
		return s.hopes()
	}
	return Values{}
}

// learner is one node's dealings with a model. The slots in which the MAC asks nothing count as
// waiting at no cost, so only the discount passes.
type learner struct {
	model    model
	settings *LearnerSettings
	rand     *rand.Rand // nil for one that does not explore
	fade     float64    // the logarithm of the discount

	last   transition
	lastAt int64
	payoff payoff
}

func newLearner(m model, s *LearnerSettings, explorer *rand.Rand) *learner {
	return &learner{model: m, settings: s, rand: explorer, fade: math.Log(float64(s.Discount))}
}

// Stance implements [Combatant].
func (l *learner) Stance() Stance {
	stance := Stance{Unmasked: !l.settings.Mask}
	if l.settings.Jamming {
		stance.Jams = JammingRoles
	}
	return stance
}

// Choose implements [Policy].
func (l *learner) Choose(s *Situation, permitted Roles) Role {
	state, t := s.State(), &l.last
	if t.could != 0 {
		t.to, t.canNow, t.discount = state, permitted, l.discountOver(s.Slot-l.lastAt)
		l.model.learn(t)
	}
	role := l.model.best(state, permitted)
	if l.rand != nil && l.rand.Float64() < l.settings.Exploration.at(s.Slot) {
		role = permitted.draw(l.rand)
	}
	l.payoff, l.lastAt = l.settings.payoffOf(role, s), s.Slot
	t.from, t.role, t.could, t.reward = state, role, permitted, l.payoff.sure
	return role
}

func (l *learner) discountOver(slots int64) float32 {
	const negligible = -7
	if slots <= 1 {
		return l.settings.Discount
	}
	if exponent := l.fade * float64(slots); exponent > negligible {
		return float32(math.Exp(exponent))
	}
	return 0
}

// Observe implements [Policy].
func (l *learner) Observe(o Outcome) {
	l.last.reward += l.payoff.upon[o]
	if l.payoff.upon[o] = 0; o == Deferred {
		l.payoff = payoff{}
	}
}

func (s Roles) draw(random *rand.Rand) Role {
	for {
		if role := Role(random.IntN(int(roleCount))); s.Has(role) {
			return role
		}
	}
}
