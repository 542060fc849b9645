package config

import (
	"errors"
	"time"

	"github.com/dipper-radio/dipper/agent/mesh"
	"github.com/dipper-radio/dipper/hal"
)

// TeeSlack is how late a real node may answer through a tee.
const TeeSlack = 100 * time.Millisecond

// Template is checked settings, ready to start any number of nodes. It is safe to share.
type Template struct {
	Chip     Chip
	Emission hal.Emission // profile, channels, power and gains
	Region   hal.Region   // the zero value only for an ideal radio that names none

	// Capabilities is what a simulated radio of this kind reports.
	Capabilities hal.Capabilities

	mesh mesh.Config
}

// Template checks the settings, and configures their methods once.
func (s *Settings) Template() (*Template, error) { return nil, errors.ErrUnsupported }

// Explain points a driver's [*hal.SetupError] at its line. It returns other errors as they are.
func (s *Settings) Explain(err error) error { return err }

// Setup is what a driver needs.
func (t *Template) Setup() hal.Setup {
	return hal.Setup{Profile: t.Emission.Profile, Channel: t.Emission.Channels[0], Power: t.Emission.Power}
}

// Mesh returns one node's configuration, with a limiter of its own and the simulated
// capabilities. The host adds ID, Key, Boot and Seed, and a real radio's capabilities.
func (t *Template) Mesh() mesh.Config { return t.mesh }
