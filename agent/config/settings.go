// Package config is a node's settings: its own file, the part of it that scenarios reuse, and its keys.
package config

import (
	"time"

	"github.com/dipper-radio/dipper/agent/config/yamldoc"
	"github.com/dipper-radio/dipper/agent/mac"
)

// Methods that need the simulator's knowledge, which a node's own file may not name.
const (
	OracleRouting = "oracle"
	BlindHopping  = "blind"
)

// Settings is what a node's file shares with the "node" section of a scenario.
type Settings struct {
	Source *yamldoc.Value `yaml:",source"`

	Radio  Radio         `yaml:"radio,required"`
	Beacon time.Duration `yaml:"beacon" range:"1ms..24h"`  // zero suits it to the radio
	Stats  time.Duration `yaml:"stats" range:"100ms..24h"` // between stats events; zero leaves it to the host

	Handshake mac.Handshake `yaml:"handshake" oneof:"auto always never"`

	Routing        string `yaml:"routing"`
	Detector       string `yaml:"detector"`
	Policy         string `yaml:"policy"`
	Hopping        string `yaml:"hopping"`
	VampireDefence string `yaml:"vampire_defence"`

	// Methods holds each method's own settings, by its name.
	Methods *yamldoc.Value `yaml:"methods"`

	Energy Energy `yaml:"energy"`
}

// SetDefaults gives every key the value that it has when a file leaves it out.
func (s *Settings) SetDefaults() {
	*s = Settings{Handshake: mac.AutoHandshake, Routing: "resilient", Detector: "adaptive", Policy: "table", Hopping: "adaptive", VampireDefence: "evidence"}
	s.Radio.SetDefaults()
	s.Energy.SetDefaults()
}
