// Package hal is what the mesh may assume of any radio: the [Radio] contract, the air [Profile]
// that a network shares, and the band rules that its [Limiter] enforces.
package hal

import (
	"context"
	"errors"
	"time"
)

// MaxFrame is the frame size, in bytes, that every radio carries. A radio with smaller packets
// fragments below the contract.
const MaxFrame = 250

// Radio is one half-duplex transceiver. Once opened it listens whenever it is not transmitting.
//
// One goroutine uses it, and every call returns in bounded time. An error other than
// [ErrFrameSize] or the context's is a fault: the caller closes the radio and opens it again.
// A radio that has reset, hung or gone away fails a call within a second on SPI and within five
// on a serial line, provided that Receive and Sense keep being called.
type Radio interface {
	Capabilities() Capabilities

	// Tune moves to another channel and listens there.
	Tune(channel Hertz) error

	// Transmit sends a frame of 1 to MaxFrame bytes without sensing the channel, and returns once
	// it is off the air, as far as the radio can tell. Frames that arrived earlier are kept.
	Transmit(ctx context.Context, frame []byte) error

	// Receive waits up to wait for a frame, and reports whether one came. A wait of zero polls.
	Receive(wait time.Duration) (Reception, bool, error)

	// Sense reads the channel as it is now.
	Sense() (Reading, error)

	// Close puts the radio to sleep and releases it. It may be called after a fault, and twice.
	Close() error
}

// Opener brings a radio up from any state. A [*SetupError] means that trying again is pointless.
type Opener func() (Radio, error)

// Setup is what every driver needs to go on the air.
type Setup struct {
	Profile Profile
	Channel Hertz
	Power   DBm // at the chip's output; a driver rounds down to a step that the chip has
}

// Capabilities says what a radio can do and measure.
type Capabilities struct {
	Power DBm // what it really transmits with

	// LevelEvery is the shortest interval at which Sense has a new level to give.
	LevelEvery time.Duration

	// OneBit radios only tell whether the level is above Threshold. Their readings are either
	// Threshold or the profile's noise floor, and their frames have no level.
	OneBit    bool
	Threshold DBm

	// Retune is how long a change of channel leaves the radio deaf.
	Retune time.Duration
}

// Reception is a frame with what was measured of it.
type Reception struct {
	Frame   []byte // valid until the next call to the radio; nil when Damaged
	Damaged bool   // something arrived but failed the radio's own check
	Level   DBm    // of the signal alone; may be unknown
	SNR     DB     // may be unknown
}

// Reading is the state of the channel at one instant.
type Reading struct {
	Level     DBm  // unknown when the radio has nothing new to say
	Receiving bool // the modem has locked on to a frame, which for LoRa may lie below the noise
}

// ErrFrameSize refuses an empty or oversized frame.
var ErrFrameSize = errors.New("a frame holds 1 to 250 bytes")

// CheckFrame returns [ErrFrameSize] for a frame that the contract does not allow.
func CheckFrame(frame []byte) error {
	if len(frame) == 0 || len(frame) > MaxFrame {
		return ErrFrameSize
	}
	return nil
}

// SetupError is a mistake in settings or wiring that only the user can mend.
type SetupError struct {
	Setting string // the key under "radio" that is at fault, if one is
	Problem string
	Remedy  string
}

func (e *SetupError) Error() string { return e.Problem + "; " + e.Remedy }
