// Package policy chooses a node's role among those that the MAC permits.
//
// The roles, features, rewards and learners are those of the jamming paper: see docs/papers.md.
package policy

import (
	"math/rand/v2"

	"github.com/dipper-radio/dipper/agent/method"
)

// Policy is one way of choosing.
type Policy interface {
	// Choose picks one of the permitted roles. Any other answer counts as [Wait].
	Choose(s *Situation, permitted Roles) Role

	// Observe says what has come of the last choice.
	Observe(Outcome)
}

// Saver is a policy with something to keep for the next boot, which finds it in [Env.Saved].
type Saver interface {
	Save() []byte
}

// Combatant is a policy that asks for more than the MAC's usual questions.
type Combatant interface {
	Stance() Stance
}

// Stance is what a [Combatant] asks for. It is granted on the simulated channel only.
type Stance struct {
	Jams      Roles // the jamming roles that it would take
	Unmasked  bool  // it chooses among all its roles in every slot, whatever CSMA/CA permits
	Bystander bool  // its node relays nothing
}

// Env is what a policy knows of its node.
type Env struct {
	Rand  *rand.Rand
	Saved []byte
	Arena *Arena // nil except on the simulated channel
}

// Policies holds the choices for the "policy" setting.
var Policies method.Registry[Env, Policy]

// Role is what a node does next.
type Role uint8

// The roles.
const (
	Transmit       Role = iota
	Receive             // answer an RTS, and take the data
	CooperativeJam      // hide a neighbour's data from eavesdroppers
	AdversarialJam      // spoil the other side's traffic
	Wait

	roleCount
)

// Roles is a set of roles.
type Roles uint8

// Sets of roles.
const (
	PeacefulRoles Roles = 1<<Transmit | 1<<Receive | 1<<Wait
	JammingRoles  Roles = 1<<CooperativeJam | 1<<AdversarialJam
)

// Alone is the set of one role.
func (r Role) Alone() Roles { return 1 << r }

// OrWait is the set of a role and [Wait].
func (r Role) OrWait() Roles { return 1<<r | 1<<Wait }

// Has reports whether a role is in the set.
func (s Roles) Has(r Role) bool { return s&r.Alone() != 0 }

// Outcome is what a node learns of a choice after making it.
type Outcome uint8

// The outcomes.
const (
	Deferred  Outcome = iota // the channel was busy, so nothing went out
	Cleared                  // the RTS has been answered
	Succeeded                // the data that the node sent, invited or shielded has got across
)

func init() {
	Policies.Register("scripted", method.None{}, func(method.None, Env) Policy { return scripted{} })
	Policies.Register("fixed-roles", FixedSettings{Share: 0.2}, newFixed)
}

// scripted is plain CSMA/CA: it sends and answers whenever it may.
type scripted struct{}

func (scripted) Choose(_ *Situation, permitted Roles) Role {
	for role := range Wait {
		if permitted.Has(role) {
			return role
		}
	}
	return Wait
}

func (scripted) Observe(Outcome) {}

// FixedSettings are those of the baseline with fixed roles.
type FixedSettings struct {
	Share float64 `yaml:"share" range:"0..1"` // of all nodes, that jam
}

// fixed jams whenever its one role has its trigger, and takes no part in the traffic.
type fixed struct {
	scripted
	role Role
}

func newFixed(s FixedSettings, env Env) Policy {
	if a := env.Arena; a != nil && a.Spare > 0 && float64(a.Spare) <= s.Share*float64(a.Nodes)+0.5 {
		return fixed{role: AdversarialJam - Role(a.Spare%2)}
	}
	return scripted{}
}

func (f fixed) Stance() Stance { return Stance{Jams: f.role.Alone(), Bystander: true} }
