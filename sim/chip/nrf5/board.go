//go:build unicorn

package nrf5

import (
	"context"
	"encoding/hex"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/dipper-radio/dipper/hal/virtual"
	"github.com/dipper-radio/dipper/sim/chip/cable"
)

// kind is what differs between boards.
type kind struct {
	cortexM0     bool
	ram          int
	txPin, rxPin uint32 // wired to the USB converter
	late         bool   // nRF52833 and nRF52840: up to 8 dBm, and no 250 kb/s
}

var kinds = map[string]kind{
	"microbit-v1": {cortexM0: true, ram: 16 << 10, txPin: 24, rxPin: 25},
	"microbit-v2": {ram: 128 << 10, txPin: 6, rxPin: 40, late: true},
	"nrf52-dk":    {ram: 64 << 10, txPin: 6, rxPin: 8},
	"nrf52840-dk": {ram: 256 << 10, txPin: 6, rxPin: 8, late: true},
}

// Board is the model. Its faults may be set from any goroutine.
type Board struct {
	StuckTransmitter atomic.Bool // a packet, once started, never ends
	RadioReset       atomic.Bool // the RADIO block returns to its power-on state, once
	LostInterrupts   atomic.Bool // the RADIO's events do not wake the processor
	DeadCrystal      atomic.Bool // from the next boot
	Hang             atomic.Bool // the processor stops until the next reset

	// Instructions counts what the processor has run.
	Instructions atomic.Int64

	kind     kind
	image    []byte
	port     virtual.Port
	complain func(error)
}

// New returns the named board for a [cable.Cable], flashed with an Intel HEX file. It complains of
// whatever a firmware must never do: crash, overrun the UART, misuse the radio or emit a bare carrier.
func New(name, intelHex string, port virtual.Port, complain func(error)) (*Board, error) {
	kind, ok := kinds[name]
	if !ok {
		return nil, fmt.Errorf("there is no board %q", name)
	}
	image, err := flash(intelHex)
	return &Board{kind: kind, image: image, port: port, complain: complain}, err
}

// flash takes the plain case that the firmware is: one run of data from address zero.
func flash(intelHex string) (image []byte, err error) {
	const data, end, startAddress, overhead = 0, 1, 3, 5
	for i, line := range strings.Fields(intelHex) {
		record, err := hex.DecodeString(strings.TrimPrefix(line, ":"))
		sound := err == nil && len(record) >= overhead && len(record) == overhead+int(record[0])
		switch {
		case sound && record[3] == data && int(record[1])<<8|int(record[2]) == len(image):
			image = append(image, record[4:len(record)-1]...)
		case sound && record[3] == startAddress:
		case sound && record[3] == end && len(image) >= 8:
			return image, nil
		default:
			return nil, fmt.Errorf("line %d of the image is not the next record", i+1)
		}
	}
	return nil, fmt.Errorf("the image stops after %d bytes with no end record", len(image))
}

// Run implements [cable.Device].
func (b *Board) Run(ctx context.Context, line cable.Line) {
	for ctx.Err() == nil {
		if err := newMachine(b, line).run(ctx); err != nil {
			b.complain(fmt.Errorf("the firmware crashed: %w", err))
			return
		}
	}
}
