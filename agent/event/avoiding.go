package event

import (
	"fmt"

	"github.com/dipper-radio/dipper/hal"
)

func init() { Register[Avoiding]() }

// Avoiding lists the channels that a hopping node has given up until they clear.
type Avoiding struct {
	Frequencies []hal.Hertz `json:"frequencies_hz"`
}

// Type names the event on the wire.
func (*Avoiding) Type() string { return "avoiding" }

func (a *Avoiding) String() string {
	if len(a.Frequencies) == 0 {
		return "uses every channel again"
	}
	return fmt.Sprint("avoids ", a.Frequencies)
}
