package scenario

import (
	"errors"

	"github.com/dipper-radio/dipper/agent/config/yamldoc"
)

// Load reads and checks a file, or the built-in scenario of that name.
// Overrides have the form a.b.0.c=VALUE.
func Load(name string, overrides []string) (*Scenario, error) { return nil, errors.ErrUnsupported }

// Parse is [Load] for text that is already in memory.
func Parse(name string, text []byte, overrides []string) (*Scenario, error) {
	return nil, errors.ErrUnsupported
}

// YAML returns the text of a file that holds this scenario.
func (s *Scenario) YAML() []byte { return yamldoc.Marshal(s) }
