// Package route decides which neighbour gets a packet next.
package route

import "github.com/dipper-radio/dipper/agent/method"

// Router is one routing method.
type Router interface{}

// Env is what a router knows of its node.
type Env struct{}

// Routers holds the choices for the "routing" setting.
var Routers method.Registry[Env, Router]

func init() {
	method.Register(&Routers, "resilient", method.None{}, func(method.None, Env) Router { return nil })
	method.Register(&Routers, "min-distance", method.None{}, func(method.None, Env) Router { return nil })
}
