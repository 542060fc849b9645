package energy

import (
	"time"

	"github.com/dipper-radio/dipper/hal"
)

// Draw is the power that a node takes from its supply.
type Draw struct {
	Listening, Sending hal.Milliwatts
}

// Plus adds a load that never rests, such as the computer.
func (d Draw) Plus(load hal.Milliwatts) Draw { return Draw{d.Listening + load, d.Sending + load} }

// Over is the energy spent in a span of time, of which the radio was sending for a part.
// Sending may take less than listening, so with no span the result can be negative.
func (d Draw) Over(span, sending time.Duration) hal.Joules {
	return hal.Joules(float64(d.Listening)*span.Seconds()+float64(d.Sending-d.Listening)*sending.Seconds()) / 1000
}

// Currents is a chip's supply current, in mA.
type Currents struct {
	listening float64
	sending   []point // by rising power
}

type point struct {
	power     hal.DBm
	milliamps float64
}

// The typical currents of the datasheets. The SX127x sends on PA_BOOST, for which none is given
// below 17 dBm: its first point is extrapolated. The nRF5 is an nRF51822.
var (
	SX127x = Currents{11.5, []point{{2, 55}, {17, 87}, {20, 120}}}
	NRF24  = Currents{13.1, []point{{-18, 7}, {-12, 7.5}, {-6, 9}, {0, 11.3}}}
	NRF5   = Currents{13, []point{{-20, 5.5}, {-8, 7}, {-4, 8}, {0, 10.5}, {4, 16}}}
)

// At is the draw at 3.3 V and an output power. It interpolates between the datasheet's figures.
func (c Currents) At(power hal.DBm) Draw {
	const volts = 3.3
	sending := c.sending[0].milliamps
	for i, high := range c.sending[1:] {
		if low := c.sending[i]; power > low.power {
			sending += (high.milliamps - low.milliamps) * min(1, float64(power.Over(low.power)/high.power.Over(low.power)))
		}
	}
	return Draw{hal.Milliwatts(volts * c.listening), hal.Milliwatts(volts * sending)}
}
