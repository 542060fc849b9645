//go:build unicorn

package nrf5_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/nrf24"
	"github.com/dipper-radio/dipper/hal/spibus"
	"github.com/dipper-radio/dipper/hal/virtual"
	"github.com/dipper-radio/dipper/sim/chip"
	"github.com/dipper-radio/dipper/sim/chip/cable"
	"github.com/dipper-radio/dipper/sim/chip/chiptest"
	"github.com/dipper-radio/dipper/sim/chip/nrf5"
)

type fault = chiptest.SerialFault[*nrf5.Board]

// flagged is a fault that a switch on the board turns on.
func flagged(name string, silent bool, flag func(*nrf5.Board) *atomic.Bool) fault {
	return fault{Name: name, Silent: silent, Last: func(ctx context.Context, b *nrf5.Board, _ *cable.Cable) {
		flag(b).Store(true)
		<-ctx.Done()
		flag(b).Store(false)
	}}
}

func faults(t *testing.T) []fault {
	return append(chiptest.CableFaults[*nrf5.Board](t),
		flagged("lost interrupts", true, func(b *nrf5.Board) *atomic.Bool { return &b.LostInterrupts }),
		flagged("endless transmission", false, func(b *nrf5.Board) *atomic.Bool { return &b.StuckTransmitter }),
		flagged("silent reset of the radio", false, func(b *nrf5.Board) *atomic.Bool { return &b.RadioReset }),
		flagged("hung processor", false, func(b *nrf5.Board) *atomic.Bool { return &b.Hang }),
		fault{Name: "impossible length", Silent: true, Last: func(ctx context.Context, _ *nrf5.Board, usb *cable.Cable) {
			heard := []byte{0x41, 0, 60, 1, 255}
			for hal.Sleep(ctx, time.Second) == nil {
				usb.Inject(framed(append(heard, make([]byte, 31)...)))
				usb.Inject(framed(append(heard, make([]byte, 300)...)))
			}
		}},
	)
}

// subject is a network of those boards in that order, where "nrf24" is that chip on SPI.
func subject(t *testing.T, attach attacher, boards ...string) chiptest.Subject {
	imagePath(t, boards[0])
	return chiptest.Subject{
		Radio: "{chip: nrf5, region: ISM2400, channels: [2476MHz]}", Recovery: 10 * time.Second,
		Attach: func(t *testing.T, port virtual.Port, setup hal.Setup) chiptest.Device {
			board := boards[0]
			if boards = boards[1:]; board == "nrf24" {
				model := chip.NewNRF24(port)
				return chiptest.Device{Open: spibus.Opener(model.Claim, nrf24.New, setup), Asleep: model.Asleep}
			}
			r := attach(t, board, port, setup)
			return chiptest.Device{
				Open: r.open, Inject: chiptest.Injector(t, r.Board, r.Cable, faults(t)),
				Asleep: func() bool { return asleep(port.(*virtual.BenchPort)) },
			}
		},
	}
}

func TestAgentsRelay(t *testing.T) {
	t.Parallel()
	for name, boards := range map[string][]string{
		"bridges":             {"microbit-v2", "microbit-v1", "nrf52-dk"},
		"nRF24 in the middle": {"microbit-v1", "nrf24", "nrf52840-dk"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			subject(t, plugIn, boards...).Relays(t, 125*time.Millisecond)
		})
	}
}

func TestAgentsConverseOverPtys(t *testing.T) {
	t.Parallel()
	s := subject(t, onPty, "microbit-v1", "nrf52840-dk")
	s.RealTime = true
	s.Converses(t)
}

func TestAgentNoticesJammer(t *testing.T) {
	t.Parallel()
	subject(t, plugIn, "microbit-v1", "nrf24").NoticesJammer(t, 5*time.Second)
}

func TestAgentOutlastsFaults(t *testing.T) {
	t.Parallel()
	for _, f := range faults(t) {
		t.Run(f.Name, func(t *testing.T) {
			t.Parallel()
			s := subject(t, plugIn, "microbit-v1", "nrf24")
			s.Recovery = 3 * time.Second // a third of what is promised, and of the emulation
			s.Outlasts(t, f.Fault)
		})
	}
}
