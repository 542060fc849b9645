package scenario

import (
	"errors"
	"io/fs"
	"os"
	"strings"

	"github.com/dipper-radio/dipper/agent/config/yamldoc"
	"github.com/dipper-radio/dipper/agent/input"
	"github.com/dipper-radio/dipper/configs"
)

// Load reads and checks a file, or else the built-in scenario of that name.
// Overrides have the form a.b.0.c=VALUE.
func Load(name string, overrides []string) (*Scenario, error) {
	text, err := Find(configs.Scenario, name)
	if err != nil {
		return nil, err
	}
	return Parse(name, text, overrides)
}

// Find returns the text of a file, or else of the built-in one of that name.
func Find(kind configs.Kind, name string) ([]byte, error) {
	// A directory of results may well be named after its scenario.
	if info, err := os.Stat(name); errors.Is(err, fs.ErrNotExist) || err == nil && info.IsDir() {
		if text, builtIn := kind.Text(name); builtIn {
			return text, nil
		}
		if !strings.ContainsAny(name, "./") {
			return nil, &input.Error{File: name, Problem: "there is no such file or built-in " + string(kind), Remedy: yamldoc.Suggest(name, kind.Names())}
		}
	}
	return input.ReadAll(name, yamldoc.MaxFileSize)
}

// Parse is [Load] for text that is already in memory.
func Parse(name string, text []byte, overrides []string) (*Scenario, error) {
	document, err := yamldoc.Parse(name, text, overrides)
	if err != nil {
		return nil, err
	}
	if document.Get("id") != nil {
		return nil, document.Blame("id", "this is a node's file, not a scenario", "run it with 'dipper agent -c'")
	}
	s := new(Scenario)
	if err := document.Decode(s); err != nil {
		return nil, err
	}
	if err := s.Complete(name); err != nil {
		return nil, err
	}
	return s, nil
}

// YAML returns the text of a file that holds this scenario.
func (s *Scenario) YAML() []byte { return yamldoc.Marshal(s) }
