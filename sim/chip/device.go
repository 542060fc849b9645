// Package chip has register-level models of radio chips. Each sits on a [virtual.Port] and offers
// the interfaces of real hardware, so that the real driver runs on it unchanged.
//
// The models follow the datasheets and share no constant with the drivers. Where a datasheet
// forbids something, a model misbehaves as the chip would, and also records a misuse.
package chip

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"periph.io/x/conn/v3/gpio"

	"github.com/dipper-radio/dipper/hal/virtual"
)

// silicon is what differs between chips. The device serialises all calls.
type silicon interface {
	powerOn(now time.Time)
	// transfer is one period of chip select.
	transfer(now time.Time, w, r []byte)
	// control reports the level of the chip's one input: reset or enable.
	control(now time.Time, level gpio.Level)
	arrive(now time.Time, a virtual.Arrival)
	// advance does what is due, and returns when more will be, or the zero time.
	advance(now time.Time) time.Time
	interrupting() bool
	asleep() bool
}

// device is the part of a model that faces the host and the channel. It has no goroutine: each
// access first catches up with the clock and with the packets that have arrived.
type device struct {
	name    string
	port    virtual.Port
	silicon silicon
	signal  gpio.Edge // that the interrupt pin makes when it becomes active
	edges   chan struct{}

	mu        sync.Mutex
	alarm     *time.Timer
	tuning    virtual.Tuning
	active    bool // the interrupt pin
	fault     Fault
	transfers int
	misuses   []string
}

// kernelEdgeQueue is how many edges Linux keeps for one line.
const kernelEdgeQueue = 16

func (d *device) start(name string, port virtual.Port, s silicon, signal gpio.Edge) {
	d.name, d.port, d.silicon, d.signal = name, port, s, signal
	d.edges = make(chan struct{}, kernelEdgeQueue)
	d.alarm = time.AfterFunc(time.Hour, func() {
		d.enter()
		d.leave()
	})
	d.alarm.Stop()
	s.powerOn(time.Now())
}

// enter locks the model and brings it up to the present.
func (d *device) enter() (now time.Time) {
	d.mu.Lock()
	now = time.Now()
	d.silicon.advance(now)
	d.drain(now)
	d.updatePin()
	return now
}

func (d *device) leave() {
	defer d.mu.Unlock()
	now := time.Now()
	if next := d.silicon.advance(now); !next.IsZero() {
		d.alarm.Reset(next.Sub(now))
	}
	d.updatePin()
}

func (d *device) drain(now time.Time) {
	for {
		select {
		case a := <-d.port.Arrivals():
			d.silicon.arrive(now, a)
		default:
			return
		}
	}
}

// updatePin follows the chip's flags. A flag that nobody clears gives no second edge.
func (d *device) updatePin() {
	was := d.active
	d.active = d.silicon.interrupting()
	if d.active && !was && d.fault != LostEdges {
		select {
		case d.edges <- struct{}{}:
		default:
		}
	}
}

// tune points the port. A model leaves it listening through standby and transmission, and decides
// for itself whether it caught a packet, so that a slow connection to the channel costs none.
func (d *device) tune(now time.Time, t virtual.Tuning) {
	if t != d.tuning {
		d.tuning = t
		d.port.Listen(t)
		d.drain(now)
	}
}

func (d *device) misuse(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); d.fault == Healthy && !slices.Contains(d.misuses, text) {
		d.misuses = append(d.misuses, text)
	}
}

// Misuses lists what the host has done to a healthy chip against the datasheet.
func (d *device) Misuses() []string {
	d.enter()
	defer d.leave()
	return slices.Clone(d.misuses)
}

// Asleep reports whether the chip is in its lowest-power mode.
func (d *device) Asleep() bool {
	d.enter()
	defer d.leave()
	return d.silicon.asleep()
}

// Transfers counts the SPI transfers so far.
func (d *device) Transfers() int {
	d.enter()
	defer d.leave()
	return d.transfers
}

// garbled returns what interference leaves of a packet.
func garbled(data []byte) []byte {
	data = slices.Clone(data)
	for i := len(data) - 1; i >= 0; i -= 7 {
		data[i] ^= 0x5A
	}
	return data
}

// bits extracts a field by its highest and lowest bit, as datasheets name them.
func bits(v byte, high, low int) byte { return v >> low & (1<<(high-low+1) - 1) }

func bit(v byte, n int) bool { return v>>n&1 == 1 }

// flag returns the mask if a condition holds.
func flag(holds bool, mask byte) byte {
	if holds {
		return mask
	}
	return 0
}
