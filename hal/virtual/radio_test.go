package virtual_test

import (
	"testing"

	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/radiotest"
	"github.com/dipper-radio/dipper/hal/virtual"
)

func TestRadioContract(t *testing.T) {
	for name, profile := range map[string]hal.Profile{
		"lora":       hal.LoRaProfile(7, 500*hal.KHz),
		"rnode":      hal.RNodeProfile(7, 125*hal.KHz),
		"fsk":        hal.FSKProfile(50 * hal.Kbps),
		"shockburst": hal.ShockBurstProfile(hal.Mbps),
	} {
		t.Run(name, func(t *testing.T) {
			radiotest.Run(t, radiotest.Subject{
				Setup: hal.Setup{Profile: profile, Channel: 915 * hal.MHz, Power: 0},
				Attach: func(_ *testing.T, port virtual.Port, setup hal.Setup) hal.Opener {
					return func() (hal.Radio, error) { return virtual.NewRadio(port, setup), nil }
				},
			})
		})
	}
}
