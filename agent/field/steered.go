package field

import (
	"cmp"
	"errors"
	"time"

	"github.com/dipper-radio/dipper/agent"
	"github.com/dipper-radio/dipper/agent/config"
	"github.com/dipper-radio/dipper/agent/daemon"
	"github.com/dipper-radio/dipper/agent/mesh"
	"github.com/dipper-radio/dipper/agent/plan"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/virtual"
)

// steered is a daemon as a [plan.Node].
type steered struct {
	*agent.Agent
	node  *daemon.Node
	inUse plan.Methods
}

func (s *steered) Radio() string                       { return plan.RadioOf(s.node.Template) }
func (s *steered) SetJammers(jammers []virtual.Jammer) { s.node.Tee.SetJammers(jammers) }

// Place yields to a position on the network's plane from the node's own file.
func (s *steered) Place(at hal.Position) {
	if own := s.node.Settings.Position; own.At == nil && (own.Origin == nil || own.Lat == nil && own.GPSD == "") {
		s.Moved(at)
	}
}

func (s *steered) named(m plan.Methods) plan.Methods {
	return plan.Methods{Routing: cmp.Or(m.Routing, s.node.Settings.Routing), Policy: cmp.Or(m.Policy, s.node.Settings.Policy)}
}

// build gives the methods the settings that the node's own file has for them.
func (s *steered) build(m plan.Methods) (mesh.Config, error) {
	settings, m := s.node.Settings.Settings, s.named(m)
	if settings.Routing, settings.Policy = m.Routing, m.Policy; m.Routing == config.OracleRouting {
		return mesh.Config{}, errors.New("only the simulator can route by oracle")
	}
	template, err := settings.Template()
	if err != nil {
		return mesh.Config{}, err
	}
	return template.Mesh(), nil
}

func (s *steered) Knows(m plan.Methods) error {
	_, err := s.build(m)
	return err
}

// Use leaves alone a method that stays the same, with all that it has learnt.
func (s *steered) Use(m plan.Methods) {
	built, _ := s.build(m) // Knows has passed it
	was, m := s.named(s.inUse), s.named(m)
	if m.Routing == was.Routing {
		built.Router = nil
	}
	if m.Policy == was.Policy {
		built.Policy = nil
	}
	s.inUse = m
	s.Do(func(now time.Duration, node *mesh.Node) { node.Use(now, built.Router, built.Policy) })
}
