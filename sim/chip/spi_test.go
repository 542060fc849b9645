package chip_test

import (
	"testing"

	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/nrf24"
	"github.com/dipper-radio/dipper/hal/radiotest"
	"github.com/dipper-radio/dipper/hal/spibus"
	"github.com/dipper-radio/dipper/hal/sx127x"
	"github.com/dipper-radio/dipper/hal/virtual"
	"github.com/dipper-radio/dipper/sim/chip"
)

// spiModel is what both SPI models offer.
type spiModel interface {
	Claim() (spibus.Bus, error)
	Inject(chip.Fault)
	Misuses() []string
	Asleep() bool
	Transfers() int
}

// spiRadio is a driver on its model.
type spiRadio struct {
	setup hal.Setup
	bare  bool // neither reset nor interrupt is wired
}

var spiRadios = map[string]spiRadio{
	"lora":           {setup: hal.Setup{Profile: hal.LoRaProfile(7, 500*hal.KHz), Channel: 903 * hal.MHz, Power: 14}},
	"lora bare":      {hal.Setup{Profile: hal.LoRaProfile(7, 125*hal.KHz), Channel: 869_525 * hal.KHz, Power: 20}, true},
	"lora sf12 433":  {setup: hal.Setup{Profile: hal.LoRaProfile(12, 500*hal.KHz), Channel: 433_920 * hal.KHz, Power: 2.5}},
	"rnode profile":  {setup: hal.Setup{Profile: hal.RNodeProfile(7, 250*hal.KHz), Channel: 868_300 * hal.KHz, Power: 14}},
	"fsk":            {setup: hal.Setup{Profile: hal.FSKProfile(50 * hal.Kbps), Channel: 869_525 * hal.KHz, Power: 14}},
	"fsk bare":       {hal.Setup{Profile: hal.FSKProfile(115_200), Channel: 869_525 * hal.KHz, Power: 14}, true},
	"nrf24":          {setup: hal.Setup{Profile: hal.ShockBurstProfile(250 * hal.Kbps), Channel: 2476 * hal.MHz, Power: 0}},
	"nrf24 1M, bare": {hal.Setup{Profile: hal.ShockBurstProfile(hal.Mbps), Channel: 2402 * hal.MHz, Power: -5}, true},
}

func (s spiRadio) newModel(port virtual.Port) spiModel {
	if s.setup.Profile.Modem == hal.ShockBurst {
		return chip.NewNRF24(port)
	}
	return chip.NewSX127x(port)
}

// attach puts the model on a port. The test fails if the driver misuses it.
func (s spiRadio) attach(t *testing.T, port virtual.Port) (spiModel, hal.Opener) {
	model := s.newModel(port)
	t.Cleanup(func() {
		for _, misuse := range model.Misuses() {
			t.Error("misuse:", misuse)
		}
	})
	return model, s.opener(model)
}

func (s spiRadio) opener(model spiModel) hal.Opener {
	claim := func() (spibus.Bus, error) {
		bus, err := model.Claim()
		if s.bare {
			bus.Reset, bus.Interrupt = nil, nil
		}
		return bus, err
	}
	if s.setup.Profile.Modem == hal.ShockBurst {
		return spibus.Opener(claim, nrf24.New, s.setup)
	}
	return spibus.Opener(claim, sx127x.New, s.setup)
}

func TestSPIContract(t *testing.T) {
	for name, s := range spiRadios {
		t.Run(name, func(t *testing.T) {
			radiotest.Run(t, radiotest.Subject{
				Setup: s.setup,
				Attach: func(t *testing.T, port virtual.Port, _ hal.Setup) hal.Opener {
					_, open := s.attach(t, port)
					return open
				},
			})
		})
	}
}
