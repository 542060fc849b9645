package chip_test

import (
	"testing"
	"time"

	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/virtual"
	"github.com/dipper-radio/dipper/sim/chip"
	"github.com/dipper-radio/dipper/sim/chip/chiptest"
)

const (
	loraSettings  = "{chip: sx1276, modem: lora, sf: 7, bandwidth: 500kHz, region: US915, channels: [903MHz]}"
	fskSettings   = "{chip: sx1276, modem: fsk, bitrate: 50kbps, region: IN865, channels: [866MHz]}"
	nrf24Settings = "{chip: nrf24, bitrate: 250kbps, region: ISM2400, channels: [2476MHz]}"
)

// eachSPISubject runs a test on each modem, with all pins and with only those it must have.
func eachSPISubject(t *testing.T, test func(t *testing.T, s chiptest.Subject)) {
	for name, settings := range map[string]string{"lora": loraSettings, "fsk": fskSettings, "nrf24": nrf24Settings} {
		for wiring, bare := range map[string]bool{"wired": false, "bare": true} {
			t.Run(name+" "+wiring, func(t *testing.T) {
				t.Parallel()
				test(t, chiptest.Subject{
					Radio: settings, Recovery: 2 * time.Second,
					Attach: func(t *testing.T, port virtual.Port, setup hal.Setup) chiptest.Device {
						model, open := spiRadio{setup, bare}.attach(t, port)
						return chiptest.Device{Open: open, Asleep: model.Asleep, Inject: func(f string) { model.Inject(chip.Fault(f)) }}
					},
				})
			})
		}
	}
}

func TestSPIAgentsRelay(t *testing.T) {
	eachSPISubject(t, func(t *testing.T, s chiptest.Subject) { s.Relays(t, 500*time.Millisecond) })
}

func TestSPIAgentNoticesJammer(t *testing.T) {
	eachSPISubject(t, func(t *testing.T, s chiptest.Subject) { s.NoticesJammer(t, 5*time.Second) })
}

func TestSPIAgentOutlastsFaults(t *testing.T) {
	eachSPISubject(t, func(t *testing.T, s chiptest.Subject) {
		faults := []chiptest.Fault{
			{Name: string(chip.LostEdges), Silent: true},
			{Name: string(chip.ImpossibleLength), Silent: true},
			{Name: string(chip.EndlessTransmit)},
			{Name: string(chip.SilentReset)},
			{Name: string(chip.ReadsZeros)},
			{Name: string(chip.ReadsOnes)},
			{Name: string(chip.Unplugged)},
			{Name: string(chip.Unplugged), AtStart: true},
		}
		if s.Radio == loraSettings {
			faults = append(faults, chiptest.Fault{Name: string(chip.NoCRC), Silent: true})
		}
		for _, fault := range faults {
			name := fault.Name
			if fault.AtStart {
				name += " at start"
			}
			t.Run(name, func(t *testing.T) { s.Outlasts(t, fault) })
		}
	})
}
