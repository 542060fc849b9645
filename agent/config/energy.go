package config

import (
	"github.com/dipper-radio/dipper/agent/energy"
	"github.com/dipper-radio/dipper/hal"
)

// EnergyModel is a way of counting what a node spends.
type EnergyModel string

// The energy models.
const (
	NoEnergyModel EnergyModel = "none"
	FirstOrder    EnergyModel = "first-order" // by bit and distance; in simulation only
	Datasheet     EnergyModel = "datasheet"   // the chip's currents
)

// Energy is a node's battery, and how its use is counted.
type Energy struct {
	Model   EnergyModel `yaml:"model" oneof:"none first-order datasheet"`
	Battery hal.Joules  `yaml:"battery" range:"1uJ..1000MJ"` // zero never runs out

	// Host is what the rest of the node draws, under the datasheet model.
	Host hal.Milliwatts `yaml:"host" range:"0mW..100W"`

	// Overhearing has the first-order model charge for frames that are addressed to other nodes.
	Overhearing bool `yaml:"overhearing"`
}

// SetDefaults counts nothing.
func (e *Energy) SetDefaults() { *e = Energy{Model: NoEnergyModel} }

// checkEnergy refuses keys that the chosen model would ignore.
func (s *Settings) checkEnergy() error {
	e := &s.Energy
	var ignored []string
	if e.Battery > 0 && e.Model == NoEnergyModel {
		ignored = append(ignored, "battery")
	}
	if e.Host > 0 && e.Model != Datasheet {
		ignored = append(ignored, "host")
	}
	if e.Overhearing && e.Model != FirstOrder {
		ignored = append(ignored, "overhearing")
	}
	if len(ignored) == 0 {
		return nil
	}
	return s.Source.Get("energy").Exclude(e, ignored, "energy.model "+string(e.Model)+", which drains nothing by it", "model")
}

// Draw is what a node takes under the datasheet model. The ideal radio counts as an SX127x.
func (e *Energy) Draw(t *Template) energy.Draw {
	currents := energy.SX127x
	switch t.Chip {
	case NRF24:
		currents = energy.NRF24
	case NRF5:
		currents = energy.NRF5
	}
	return currents.At(t.Capabilities.Power).Plus(e.Host)
}
