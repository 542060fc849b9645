// Package policy chooses a node's role among those that the MAC permits.
package policy

import (
	"math/rand/v2"

	"github.com/dipper-radio/dipper/agent/method"
)

// Policy is one way of choosing.
type Policy interface {
	// Choose picks one of at least two permitted roles.
	Choose(s Situation, permitted Roles) Role

	// Succeeded says that a data frame got across through the last choice.
	Succeeded()
}

// Saver is a policy with something to keep for the next boot, which finds it in [Env.Saved].
type Saver interface {
	Save() []byte
}

// Env is what a policy knows of its node.
type Env struct {
	Rand  *rand.Rand
	Saved []byte
}

// Policies holds the choices for the "policy" setting.
var Policies method.Registry[Env, Policy]

// Role is what a node does next.
type Role uint8

// The roles.
const (
	Transmit Role = iota
	Receive
	CooperativeJam
	AdversarialJam
	Wait

	roleCount
)

// Roles is a set of roles.
type Roles uint8

// Or adds another role to a set of one.
func (r Role) Or(other Role) Roles { return 1<<r | 1<<other }

// Has reports whether a role is in the set.
func (s Roles) Has(r Role) bool { return s&(1<<r) != 0 }

// Situation is what the MAC knows when it asks.
type Situation struct {
	Queued   int // packets
	Attempts int // that have failed for the packet at hand

	RTSForUs, RTSForOther bool
	CTSForUs, CTSForOther bool
}

func init() {
	method.Register(&Policies, "scripted", method.None{}, func(method.None, Env) Policy { return scripted{} })
}

// scripted is plain CSMA/CA: it sends and answers whenever it may.
type scripted struct{}

func (scripted) Choose(_ Situation, permitted Roles) Role {
	switch {
	case permitted.Has(Transmit):
		return Transmit
	case permitted.Has(Receive):
		return Receive
	default:
		return Wait
	}
}

func (scripted) Succeeded() {}
