// Package method keeps the interchangeable parts of a node by name: routers, detectors, policies
// and their like. A new one registers itself from its own file, with its own settings.
package method

import (
	"fmt"
	"maps"
	"slices"
)

// Registry holds the methods of one kind. Each is built from an Env, and is an M.
// Its zero value is ready. Register while the program starts; after that it is only read.
type Registry[Env, M any] struct {
	byName map[string]func(Decoder) (func(Env) M, error)
}

// Decoder fills a method's settings, a pointer to a struct with yaml tags, from the user's file.
// The nil Decoder leaves the defaults.
type Decoder func(settings any) error

// None is the settings of a method that has none.
type None struct{}

// Register adds a method. If *S has a method Validate() error, it judges the user's settings.
func (r *Registry[Env, M]) Register[S any](name string, defaults S, build func(S, Env) M) {
	if r.byName == nil {
		r.byName = map[string]func(Decoder) (func(Env) M, error){}
	}
	if r.byName[name] != nil {
		panic(fmt.Sprintf("method %q is registered twice", name))
	}
	r.byName[name] = func(decode Decoder) (func(Env) M, error) {
		settings := defaults
		if decode != nil {
			if err := decode(&settings); err != nil {
				return nil, err
			}
		}
		if v, ok := any(&settings).(interface{ Validate() error }); ok {
			if err := v.Validate(); err != nil {
				return nil, err
			}
		}
		return func(env Env) M { return build(settings, env) }, nil
	}
}

// Names lists the registered methods in alphabetical order.
func (r *Registry[Env, M]) Names() []string { return slices.Sorted(maps.Keys(r.byName)) }

// Configure reads a method's settings once, and returns what builds it for any number of nodes.
func (r *Registry[Env, M]) Configure(name string, decode Decoder) (func(Env) M, error) {
	configure := r.byName[name]
	if configure == nil {
		return nil, fmt.Errorf("there is no method %q; choose one of %v", name, r.Names())
	}
	return configure(decode)
}
