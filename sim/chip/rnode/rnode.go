// Package rnode models an ESP32 board with an SX1276 and RNode firmware 1.86, as its host and the
// air see it. It takes its commands and timing from the firmware, not from the driver.
package rnode

import (
	"context"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/virtual"
	"github.com/dipper-radio/dipper/sim/chip/cable"
)

// Variant is how a board differs from the usual one.
type Variant struct {
	Minor         byte // of the firmware's version, 1.Minor; zero for 86
	AVR           bool // sends no statistics, and no notice of a reset
	Unprovisioned bool
	TNC           bool // has saved settings, and boots with its radio on
}

// Board is the model. Its faults may be set from any goroutine.
type Board struct {
	// StuckTransmitter makes transmissions never end, until the firmware gives up and restarts.
	StuckTransmitter atomic.Bool
	// ModemReset returns the SX1276 to its power-on state once, unnoticed by the firmware.
	ModemReset atomic.Bool

	port    virtual.Port
	variant Variant
	random  *rand.Rand
}

// New returns a board for a [cable.Cable]. The seed drives its back-off.
func New(port virtual.Port, seed uint64, variant Variant) *Board {
	if variant.Minor == 0 {
		variant.Minor = 86
	}
	return &Board{port: port, variant: variant, random: rand.New(rand.NewPCG(seed, 0))}
}

const (
	bootTime    = 1500 * time.Millisecond
	blinkTime   = 600 * time.Millisecond
	statusEvery = 3 * time.Millisecond
	byteTime    = time.Second / 11520
	bootText    = "ets Jul 29 2019 12:21:46\r\n\r\nrst:0x1 (POWERON_RESET),boot:0x17 (SPI_FAST_FLASH_BOOT)\r\n"
)

// firmware is one run, from boot to reset. Like the original it does one thing at a time.
type firmware struct {
	*Board
	ctx     context.Context
	restart func()
	line    cable.Line

	parser parser
	wanted settings
	modem  settings // zero while the radio is off
	online bool
	tnc    bool

	queue  [][]byte
	half   []byte // the first packet of a split frame, with its header
	access access
	meter  meter
}

// Run implements [cable.Device].
func (b *Board) Run(ctx context.Context, line cable.Line) {
	for ctx.Err() == nil {
		f := &firmware{Board: b, line: line, wanted: settings{power: unset, codingRate: 5}}
		f.ctx, f.restart = context.WithCancel(ctx)
		f.boot()
		f.loop()
		b.port.Listen(virtual.Tuning{})
	}
}

func (f *firmware) boot() {
	f.print([]byte(bootText))
	f.delay(bootTime)
	for range len(f.line.FromHost) {
		<-f.line.FromHost
	}
	if !f.variant.AVR {
		f.reply(0x55, 0xF8)
	}
	if f.variant.Unprovisioned {
		f.print([]byte("Device unprovisioned, no device configuration found in EEPROM\r\n"))
	}
	if f.tnc = f.variant.TNC; f.tnc {
		f.wanted = settings{frequency: 867_200_000, bandwidth: 125_000, power: 17, sf: 9, codingRate: 5}
		f.startRadio()
	}
}

func (f *firmware) loop() {
	status := time.NewTicker(statusEvery)
	defer status.Stop()
	for f.ctx.Err() == nil {
		select {
		case chunk := <-f.line.FromHost:
			f.delay(time.Duration(len(chunk)) * byteTime)
			for _, b := range chunk {
				f.take(b)
			}
		case arrival := <-f.port.Arrivals():
			f.receive(arrival)
		case <-status.C:
			if f.online {
				f.watchChannel()
			}
		case <-f.ctx.Done():
		}
	}
}

func (f *firmware) delay(d time.Duration) { _ = hal.Sleep(f.ctx, d) }

func (f *firmware) print(data []byte) {
	if f.delay(time.Duration(len(data)) * byteTime); f.ctx.Err() == nil {
		f.line.ToHost(data)
	}
}
