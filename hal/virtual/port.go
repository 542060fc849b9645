// Package virtual connects radios to a simulated channel.
package virtual

import (
	"time"

	"github.com/dipper-radio/dipper/hal"
)

// Port is one antenna on a simulated channel that runs on the clock. Chip models and the virtual
// radio sit on it. It carries packets as a chip sees them, so one frame may take several.
// Its methods never block, and are safe for concurrent use.
type Port interface {
	// Listen starts receiving, and loses any packet under way. The zero Tuning stops it.
	Listen(Tuning)

	// Send puts a copy of a packet on the air from now on. The port is deaf for the airtime,
	// and then listens as it was last told to.
	Send(Packet)

	// Sense reads the total power on the frequency that the port listens to.
	Sense() hal.Reading

	// Arrivals delivers each packet as it ends, if the port listened to all of it.
	// Packets that nobody takes are dropped.
	Arrivals() <-chan Arrival
}

// Tuning is what a transmitter or a receiver is set to.
type Tuning struct {
	Frequency hal.Hertz
	Waveform  hal.Waveform
}

// Tolerance is how far two frequencies may differ and still be one channel. It covers the
// steps of a synthesiser.
const Tolerance = hal.KHz

// SameChannel reports whether two frequencies are within [Tolerance].
func SameChannel(a, b hal.Hertz) bool { return max(a-b, b-a) <= Tolerance }

// Hears reports whether a receiver with this tuning can decode a transmitter.
func (t Tuning) Hears(sender Tuning) bool {
	return t.Frequency != 0 && t.Waveform == sender.Waveform && SameChannel(t.Frequency, sender.Frequency)
}

// Packet is one transmission.
type Packet struct {
	Tuning  Tuning
	Power   hal.DBm
	Airtime time.Duration
	Data    []byte
}

// Arrival is a packet as it reached a port.
type Arrival struct {
	Data    []byte // the receiver's to keep
	Damaged bool   // it would fail its CRC
	Level   hal.DBm
	SNR     hal.DB
}
