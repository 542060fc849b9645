package policy

import (
	"math"
	"math/rand/v2"
)

// ActorCriticSettings are those of the paper's deep learner.
type ActorCriticSettings struct {
	LearnerSettings `yaml:",inline"`

	ActorRate  float32 `yaml:"actor_rate" range:"0..1"`
	CriticRate float32 `yaml:"critic_rate" range:"0..1"`

	// After each Episode of choices, it replays a Batch of episodes from its last Memory choices.
	Episode int `yaml:"episode" range:"1..1000"`
	Batch   int `yaml:"batch" range:"0..1000"`
	Memory  int `yaml:"memory" range:"1..1000000"`

	// Expected averages equation 11 over the roles that the actor would now pick. Without it the
	// step is for the role in memory, which the actor may long have given up.
	Expected bool `yaml:"expected"`
}

var actorCriticDefaults = ActorCriticSettings{
	LearnerSettings: learnerDefaults, ActorRate: 0.1, CriticRate: 0.02, Episode: 8, Batch: 2, Memory: 10_000, Expected: true,
}

func init() {
	Policies.Register("actor-critic", actorCriticDefaults, func(s ActorCriticSettings, env Env) Policy {
		return newLearner(newActorCritic(&s, env.Rand), &s.LearnerSettings, env.Rand)
	})
}

// actorCritic is the paper's equations 10 to 12. The critic counts in units of the largest
// reward, so that the same rates suit any weights.
type actorCritic struct {
	actor, critic *network
	settings      *ActorCriticSettings
	unit          float32
	rand          *rand.Rand

	memory []transition // a ring
	learnt int64
}

func newActorCritic(s *ActorCriticSettings, random *rand.Rand) *actorCritic {
	a := &actorCritic{settings: s, unit: s.scale(), rand: random}
	var start Values
	for role, hope := range s.start() {
		start[role] = hope / a.unit
	}
	a.actor, a.critic = newNetwork(random, start), newNetwork(random, start)
	return a
}

// act runs the actor. Only differences between its outputs count, so that of waiting is held at
// zero: otherwise learning to transmit rather than wait would also teach it to jam rather than wait.
func (a *actorCritic) act(s State) pass {
	p := a.actor.forward(s)
	p.out[Wait] = 0
	return p
}

func (a *actorCritic) best(s State, permitted Roles) Role {
	p := a.act(s)
	return best(&p.out, permitted)
}

// values gives the critic's values, each moved to the side of waiting on which the actor has its role.
func (a *actorCritic) values(s State) Values {
	const apart = 1e-3
	liking, values := a.act(s).out, a.critic.forward(s).out
	for role := range Wait {
		if liking[role] >= liking[Wait] {
			values[role] = max(values[role], values[Wait]+apart)
		} else {
			values[role] = min(values[role], values[Wait]-apart)
		}
	}
	for role := range values {
		values[role] *= a.unit
	}
	return values
}

func (a *actorCritic) learn(t *transition) {
	s := a.settings
	if len(a.memory) < s.Memory {
		a.memory = append(a.memory, *t)
	} else {
		a.memory[a.learnt%int64(s.Memory)] = *t
	}
	a.update(t)
	if a.learnt++; a.learnt%int64(s.Episode) != 0 {
		return
	}
	for range s.Batch {
		first := a.rand.IntN(len(a.memory))
		for i := range s.Episode {
			a.update(&a.memory[(first+i)%len(a.memory)])
		}
	}
}

func (a *actorCritic) update(t *transition) {
	target := t.reward / a.unit
	if t.discount > 0 {
		next := a.critic.forward(t.to)
		target += t.discount * next.out[best(&next.out, t.canNow)]
	}
	critic, actor := a.critic.forward(t.from), a.act(t.from)
	var push Values
	push[t.role] = a.settings.CriticRate * clip(target-critic.out[t.role])
	a.critic.ascend(&critic, push)
	a.actor.ascend(&actor, a.actorPush(t, &actor.out, &critic.out))
}

// actorPush is the actor's step, with respect to its outputs.
func (a *actorCritic) actorPush(t *transition, liking, values *Values) (push Values) {
	const certain = 20 // an output beyond this would only overflow in the end
	chances := softmax(liking, t.could)
	mean := dot(chances[:], values[:])
	for role := range Wait {
		gradient := chances[role] * (values[role] - mean)
		if !a.settings.Expected {
			gradient = (when(role == t.role, 1) - chances[role]) * values[t.role]
		}
		if gradient*liking[role] <= certain*max(gradient, -gradient) {
			push[role] = a.settings.ActorRate * clip(gradient)
		}
	}
	return push
}

// clip bounds a step, so that no setting makes the weights overflow at once.
func clip(x float32) float32 { return min(max(x, -2), 2) }

// softmax is the chance of each permitted role.
func softmax(liking *Values, permitted Roles) (chances Values) {
	top, sum := liking[best(liking, permitted)], float32(0)
	for role := range roleCount {
		if permitted.Has(role) {
			chances[role] = float32(math.Exp(float64(liking[role] - top)))
			sum += chances[role]
		}
	}
	for role := range chances {
		chances[role] /= sum
	}
	return chances
}
