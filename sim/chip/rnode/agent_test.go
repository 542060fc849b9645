package rnode_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/radiotest"
	"github.com/dipper-radio/dipper/hal/spibus"
	"github.com/dipper-radio/dipper/hal/sx127x"
	"github.com/dipper-radio/dipper/hal/uart"
	"github.com/dipper-radio/dipper/hal/virtual"
	"github.com/dipper-radio/dipper/sim/chip"
	"github.com/dipper-radio/dipper/sim/chip/cable"
	"github.com/dipper-radio/dipper/sim/chip/chiptest"
	"github.com/dipper-radio/dipper/sim/chip/rnode"
)

type fault = chiptest.SerialFault[*rnode.Board]

// forged keeps passing the host a packet of that size which never was on the air.
func forged(size int) func(context.Context, *rnode.Board, *cable.Cable) {
	return func(ctx context.Context, _ *rnode.Board, usb *cable.Cable) {
		for hal.Sleep(ctx, time.Second) == nil {
			usb.Inject(uart.AppendFrame([]byte("\xC0\x23\x61\xC0\xC0\x24\x28\xC0"), append([]byte{0}, radiotest.Frame(size)...)))
		}
	}
}

func faults(t *testing.T) []fault {
	return append(chiptest.CableFaults[*rnode.Board](t),
		fault{Name: "endless transmission", Last: func(ctx context.Context, b *rnode.Board, _ *cable.Cable) {
			b.StuckTransmitter.Store(true)
			<-ctx.Done()
			b.StuckTransmitter.Store(false)
		}},
		fault{Name: "silent reset of the modem", Last: func(_ context.Context, b *rnode.Board, _ *cable.Cable) {
			b.ModemReset.Store(true)
		}},
		fault{Name: "impossible length", Silent: true, Last: forged(508)},
		// The firmware passes such a packet on unchecked.
		fault{Name: "corrupt packet without CRC", Silent: true, Last: forged(60)},
	)
}

// subject is a network whose nodes are RNodes, but for those that have an SX1276 on SPI.
func subject(attach func(*testing.T, *rnode.Board, hal.Setup) rig, onSPI ...int) chiptest.Subject {
	attached := 0
	return chiptest.Subject{
		Radio: "{chip: rnode, sf: 7, bandwidth: 500kHz, region: US915, channels: [915MHz]}", Recovery: 10 * time.Second,
		Attach: func(t *testing.T, port virtual.Port, setup hal.Setup) chiptest.Device {
			if attached++; slices.Contains(onSPI, attached) {
				model := chip.NewSX127x(port)
				return chiptest.Device{Open: spibus.Opener(model.Claim, sx127x.New, setup), Asleep: model.Asleep}
			}
			r := attach(t, rnode.New(port, uint64(attached), rnode.Variant{}), setup)
			return chiptest.Device{
				Open: func() (hal.Radio, error) {
					r.Reset() // as opening the port of an ESP32 does
					return r.open()
				},
				Asleep: func() bool { return port.(*virtual.BenchPort).Tuning() == virtual.Tuning{} },
				Inject: chiptest.Injector(t, r.Board, r.Cable, faults(t)),
			}
		},
	}
}

func TestAgentsRelay(t *testing.T) {
	t.Parallel()
	for name, s := range map[string]chiptest.Subject{"RNodes": subject(plugIn), "SPI in the middle": subject(plugIn, 2), "SPI at the ends": subject(plugIn, 1, 3)} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s.Relays(t, 3*time.Second)
		})
	}
}

func TestAgentsConverseOverPtys(t *testing.T) {
	t.Parallel()
	s := subject(onPty)
	s.RealTime = true
	s.Converses(t)
}

func TestAgentNoticesJammer(t *testing.T) {
	t.Parallel()
	subject(plugIn).NoticesJammer(t, 45*time.Second)
}

func TestAgentOutlastsFaults(t *testing.T) {
	t.Parallel()
	for _, f := range faults(t) {
		t.Run(f.Name, func(t *testing.T) {
			t.Parallel()
			subject(plugIn).Outlasts(t, f.Fault)
		})
	}
}
