// Package energy accounts for what a node spends, and for what its battery has left.
package energy

import (
	"math"

	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/hal"
)

// Battery is a node's store of energy. The zero value is mains power.
type Battery struct {
	Capacity hal.Joules // zero when unknown
	Used     float64    // the share that is gone, from 0 to 1
	Spent    hal.Joules // by the node's energy model
}

// After returns a battery that has spent so much since it was full. One of no capacity stays full.
func After(spent, capacity hal.Joules) Battery {
	b := Battery{Capacity: capacity, Spent: spent}
	if capacity > 0 {
		b.Used = min(float64(spent/capacity), 1)
	}
	return b
}

// Left is the energy that remains, taking an unknown capacity for one joule.
func (b Battery) Left() hal.Joules {
	if b.Capacity == 0 {
		return hal.Joules(1 - b.Used)
	}
	return b.Capacity * hal.Joules(1-b.Used)
}

// Charge is the battery as a beacon gives it.
func (b Battery) Charge() frame.Charge {
	return frame.Charge(math.Ceil((1 - b.Used) * float64(frame.FullCharge)))
}

// The first-order radio model: per bit, and per bit and square metre.
const electronics, amplifier hal.Joules = 50e-9, 0.1e-9

// ToSend is the first-order cost of sending bytes over a distance.
func ToSend(bytes int, distance hal.Meters) hal.Joules {
	return 8 * hal.Joules(bytes) * (electronics + amplifier*hal.Joules(distance*distance))
}

// ToReceive is the first-order cost of receiving bytes.
func ToReceive(bytes int) hal.Joules { return 8 * hal.Joules(bytes) * electronics }
