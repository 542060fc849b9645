// Package spibus is what the SPI drivers share: a chip's bus and pins, opened on a Raspberry Pi
// or supplied by a model, and the waiting that is done on them.
package spibus

import (
	"context"
	"errors"
	"fmt"
	"time"

	"periph.io/x/conn/v3/gpio"
	"periph.io/x/conn/v3/physic"
	"periph.io/x/conn/v3/spi"

	"github.com/dipper-radio/dipper/hal"
)

// Bus is a chip's connection to its host. A pin that is not wired is nil.
type Bus struct {
	Port       spi.PortCloser // closing it releases the pins too
	ChipSelect gpio.PinOut
	Reset      gpio.PinOut
	Enable     gpio.PinOut
	Interrupt  gpio.PinIn
}

// Opener claims a bus afresh for each attempt, and starts a driver on it.
func Opener[R hal.Radio](claim func() (Bus, error), driver func(Bus, hal.Setup) (R, error), setup hal.Setup) hal.Opener {
	return func() (hal.Radio, error) {
		bus, err := claim()
		if err != nil {
			return nil, err
		}
		radio, err := driver(bus, setup)
		if err != nil {
			return nil, err
		}
		return radio, nil
	}
}

// clock is half of what the chips allow, which leaves room for jumper wires.
const clock = 5 * physic.MegaHertz

// How often a chip's flags are read.
const (
	pollTrusting = 20 * time.Millisecond // while the interrupt pin is known to work
	pollBusy     = 250 * time.Microsecond
	pollMidFrame = hal.FragmentGap / 4
)

// transmitMargin is how long a transmission may overrun before the chip counts as hung.
const transmitMargin = 50 * time.Millisecond

// ErrClosed is the fault of a radio that is used after Close.
var ErrClosed = errors.New("the radio is closed")

// Link is a driver's end of a [Bus]. Its first error sticks, so that a driver can run a sequence
// of transfers and check once.
type Link struct {
	bus  Bus
	conn spi.Conn
	err  error
	out  [1 + 256]byte
	in   [1 + 256]byte

	inbox      hal.Inbox
	edgesWork  bool      // the last event was announced by the interrupt pin
	lastPacket time.Time // sent or received
}

// Connect takes over a bus whose interrupt pin signals with the given edge. It closes the bus if it fails.
func Connect(bus Bus, edge gpio.Edge) (*Link, error) {
	l := &Link{bus: bus}
	l.conn, l.err = bus.Port.Connect(clock, spi.Mode0, 8)
	// A Pi boots with most pins pulled low, which selects the chip and holds it in reset.
	l.drive(bus.ChipSelect, gpio.High)
	l.drive(bus.Reset, gpio.High)
	l.drive(bus.Enable, gpio.Low)
	if bus.Interrupt != nil {
		idle := gpio.PullDown
		if edge == gpio.FallingEdge {
			idle = gpio.PullUp
		}
		l.Fail(bus.Interrupt.In(idle, edge))
	}
	if l.err != nil {
		return nil, errors.Join(fmt.Errorf("setting up %v: %w", bus.Port, l.err), bus.Port.Close())
	}
	return l, nil
}

// String names the SPI device.
func (l *Link) String() string { return l.bus.Port.String() }

// Err returns the first error.
func (l *Link) Err() error { return l.err }

// Fail records an error, unless it is nil or there is an earlier one.
func (l *Link) Fail(err error) {
	if l.err == nil {
		l.err = err
	}
}

// Write sends a command and its data. After an error it does nothing.
func (l *Link) Write(command byte, data ...byte) {
	l.out[0] = command
	l.transfer(1 + copy(l.out[1:], data))
}

// Read sends a command, and returns the byte that came back during it and the n after it.
// They are valid until the next transfer, and zero after an error.
func (l *Link) Read(command byte, n int) []byte {
	l.out[0] = command
	clear(l.out[1 : 1+n])
	l.transfer(1 + n)
	return l.in[:1+n]
}

func (l *Link) transfer(n int) {
	if l.err == nil {
		l.drive(l.bus.ChipSelect, gpio.Low)
		l.Fail(l.conn.Tx(l.out[:n], l.in[:n]))
		l.drive(l.bus.ChipSelect, gpio.High)
	}
	if l.err != nil {
		clear(l.in[:n])
	}
}

func (l *Link) drive(pin gpio.PinOut, level gpio.Level) {
	if pin != nil && l.conn != nil {
		l.Fail(pin.Out(level))
	}
}

// Enable drives the chip's enable pin.
func (l *Link) Enable(level gpio.Level) { l.drive(l.bus.Enable, level) }

// Reset pulses the active-low reset pin and waits for the chip to start, if the pin is wired.
func (l *Link) Reset(hold, start time.Duration) {
	if l.bus.Reset != nil {
		l.drive(l.bus.Reset, gpio.Low)
		time.Sleep(hold)
		l.drive(l.bus.Reset, gpio.High)
		time.Sleep(start)
	}
}

// Close runs sleep with the error forgotten, so that a faulty chip is still told to stop, and
// releases the bus. A second call does nothing.
func (l *Link) Close(sleep func()) error {
	if l.conn == nil {
		return nil
	}
	l.err = nil
	sleep()
	err := errors.Join(l.err, l.bus.Port.Close())
	l.conn, l.err = nil, ErrClosed
	return err
}

// Accept takes a packet from the chip, or nil for a damaged one. After an error it drops it.
func (l *Link) Accept(p *hal.Profile, packet []byte, level hal.DBm, snr hal.DB) {
	if l.err == nil {
		l.inbox.Add(p, packet, level, snr)
		l.lastPacket = time.Now()
	}
}

// MidFrame reports whether the next packet of a frame is due.
func (l *Link) MidFrame(p *hal.Profile) bool {
	return l.inbox.MidFrame() && time.Since(l.lastPacket) < p.PacketTime(p.PacketSize())+hal.FragmentGap+hal.HostSlack
}

// Receive implements [hal.Radio.Receive]. Collect must pass what the chip holds to [Link.Accept];
// it returns how soon it needs calling again.
func (l *Link) Receive(wait time.Duration, collect func() time.Duration) (hal.Reception, bool, error) {
	deadline := time.Now().Add(wait)
	for unannounced := false; ; {
		before := l.lastPacket
		step := collect()
		if unannounced && l.lastPacket != before {
			l.edgesWork = false
		}
		if reception, ok := l.inbox.Next(); ok {
			return reception, true, nil
		}
		left := time.Until(deadline)
		if l.err != nil || left <= 0 {
			return hal.Reception{}, false, l.err
		}
		unannounced = !l.wait(min(left, step))
	}
}

// Pace returns how soon a listening chip should be looked at again.
func (l *Link) Pace(p *hal.Profile, withoutEdges time.Duration) time.Duration {
	switch {
	case l.MidFrame(p):
		return pollMidFrame
	case l.edgesWork:
		return pollTrusting
	default:
		return withoutEdges
	}
}

// Turnaround holds a packet back until the hosts around have had time to deal with the last one:
// its sender to listen again, and its receivers to empty their FIFOs.
func (l *Link) Turnaround(ctx context.Context) error {
	return hal.Sleep(ctx, hal.FragmentGap-time.Since(l.lastPacket))
}

// AwaitSent waits until a transmission that has just begun is done. One that outlasts its airtime
// becomes the link's error. The result is the context's error.
func (l *Link) AwaitSent(ctx context.Context, airtime time.Duration, done func() bool) error {
	end := time.Now().Add(airtime)
	defer func() { l.lastPacket = time.Now() }()
	for ctx.Err() == nil {
		l.wait(min(max(time.Until(end), pollBusy), pollTrusting))
		late := time.Since(end) > transmitMargin // judged first, in case the host stalls after looking
		if done() || l.err != nil {
			return nil
		}
		if late {
			l.Fail(fmt.Errorf("the chip did not finish a transmission of %v", airtime))
			return nil
		}
	}
	return ctx.Err()
}

// wait sleeps for a positive time, and reports whether an edge cut it short.
func (l *Link) wait(d time.Duration) bool {
	end := time.Now().Add(d)
	if l.bus.Interrupt != nil && l.bus.Interrupt.WaitForEdge(d) {
		l.edgesWork = true
		return true
	}
	time.Sleep(time.Until(end)) // a broken pin returns at once
	return false
}
