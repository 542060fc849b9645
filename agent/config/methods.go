package config

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dipper-radio/dipper/agent/config/yamldoc"
	"github.com/dipper-radio/dipper/agent/hop"
	"github.com/dipper-radio/dipper/agent/input"
	"github.com/dipper-radio/dipper/agent/jam"
	"github.com/dipper-radio/dipper/agent/mesh"
	"github.com/dipper-radio/dipper/agent/method"
	"github.com/dipper-radio/dipper/agent/policy"
	"github.com/dipper-radio/dipper/agent/route"
	"github.com/dipper-radio/dipper/agent/vampire"
)

// methodKind is one key that chooses a method from a registry.
type methodKind struct {
	key    string
	chosen string
	names  []string

	// configure reads a method's settings, and installs the method if it is the chosen one.
	configure func(name string, decode method.Decoder) error
}

func kindOf[Env, M any](key, chosen string, registry *method.Registry[Env, M], slot *func(Env) M) methodKind {
	return methodKind{key, chosen, registry.Names(), func(name string, decode method.Decoder) error {
		build, err := registry.Configure(name, decode)
		if name == chosen {
			*slot = build
		}
		return err
	}}
}

// configureMethods also checks the settings of methods that are not chosen, so that a mistake in
// them does not wait for the day when they are.
func (s *Settings) configureMethods(config *mesh.Config) error {
	kinds := []methodKind{
		kindOf("routing", s.Routing, &route.Routers, &config.Router),
		kindOf("detector", s.Detector, &jam.Detectors, &config.Detector),
		kindOf("policy", s.Policy, &policy.Policies, &config.Policy),
		kindOf("hopping", s.Hopping, &hop.Hoppers, &config.Hopper),
		kindOf("vampire_defence", s.VampireDefence, &vampire.Defences, &config.Defence),
	}
	var names, qualified []string
	for _, kind := range kinds {
		if !slices.Contains(kind.names, kind.chosen) {
			return s.Source.Blame(kind.key, fmt.Sprintf("there is no method %.40q", kind.chosen), yamldoc.Suggest(kind.chosen, kind.names))
		}
		for _, name := range kind.names {
			// Where kinds share a name, KIND/NAME tells them apart.
			settings := s.Methods.Get(kind.key + "/" + name)
			if settings == nil {
				settings = s.Methods.Get(name)
			}
			names, qualified = append(names, name), append(qualified, kind.key+"/"+name)
			if settings == nil && name != kind.chosen {
				continue
			}
			if err := kind.configure(name, settings.Decode); err != nil {
				return s.blameMethod(name, settings, err)
			}
		}
	}
	for _, name := range s.Methods.Keys() {
		if !slices.Contains(names, name) && !slices.Contains(qualified, name) {
			return s.Methods.Blame(name, "there is no such method", yamldoc.Suggest(name, names))
		}
	}
	return nil
}

// blameMethod gives a place to what a method's own Validate says.
func (s *Settings) blameMethod(name string, settings *yamldoc.Value, err error) error {
	problem, remedy := err.Error(), ""
	if bad, ok := errors.AsType[*input.Error](err); ok {
		if bad.File != "" {
			return err
		}
		problem, remedy = bad.Problem, bad.Remedy
	}
	if settings == nil {
		return s.Source.Blame("methods."+name, problem, remedy)
	}
	return settings.Blame("", problem, remedy)
}
