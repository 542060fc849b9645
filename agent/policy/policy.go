// Package policy chooses a node's role among those that the MAC permits.
package policy

import "github.com/dipper-radio/dipper/agent/method"

// Policy is one way of choosing.
type Policy interface{}

// Env is what a policy knows of its node.
type Env struct{}

// Policies holds the choices for the "policy" setting.
var Policies method.Registry[Env, Policy]

func init() {
	method.Register(&Policies, "table", method.None{}, func(method.None, Env) Policy { return nil })
	method.Register(&Policies, "scripted", method.None{}, func(method.None, Env) Policy { return nil })
}
