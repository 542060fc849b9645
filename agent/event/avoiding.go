package event

import "github.com/dipper-radio/dipper/hal"

func init() { Register[Avoiding]() }

// Avoiding lists the channels that a hopping node has given up until they clear.
type Avoiding struct {
	Frequencies []hal.Hertz `json:"frequencies_hz"`
}

// Type names the event on the wire.
func (*Avoiding) Type() string { return "avoiding" }
