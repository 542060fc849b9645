package energy_test

import (
	"math"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/dipper-radio/dipper/agent/energy"
	"github.com/dipper-radio/dipper/hal"
)

func TestModelsGiveThePublishedFigures(t *testing.T) {
	for name, c := range map[string][2]hal.Joules{
		"64 bytes over 25 m":     {energy.ToSend(64, 25), 57.6e-6},
		"64 bytes received":      {energy.ToReceive(64), 25.6e-6},
		"an SX127x at 20 dBm":    {energy.SX127x.At(20).Over(time.Second, time.Second), 0.396},
		"an nRF24 at -3 dBm":     {energy.NRF24.At(-3).Over(time.Second, time.Second), 3.3 * 0.01015},
		"an nRF24 and a Pi idle": {energy.NRF24.At(0).Plus(500).Over(10*time.Second, 0), 5 + 33*0.0131},
	} {
		if math.Abs(float64(c[0]/c[1])-1) > 1e-6 {
			t.Errorf("%s: got %v, want %v", name, c[0], c[1])
		}
	}
	if full, low, empty := energy.After(9, 0), energy.After(4.999, 5), energy.After(6, 5); full.Charge() != 255 || low.Charge() != 1 || empty.Charge() != 0 {
		t.Errorf("charges of %v, %v and %v", full, low, empty)
	}
}

func TestGaugeReadsTheSystemsOwnBattery(t *testing.T) {
	const none = -1
	for attributes, want := range map[string]float64{
		"":                                 none,
		"AC/type=Mains AC/online=1":        none,
		"B/type=Battery B/capacity=25":     0.75,
		"B/type=Battery B/capacity=broken": none,
		"B/type=Battery B/capacity=25 B/present=0":                                none,
		"hid/type=Battery hid/scope=Device hid/capacity=5":                        none,
		"B/type=Battery B/capacity=25 AC/type=Mains AC/online=1":                  0,
		"B/type=Battery B/capacity=25 AC/type=USB AC/online=0":                    0.75,
		"B/type=Battery B/capacity=49 B/charge_now=1000 B/charge_full=2000":       0.5,
		"A/type=Battery A/energy_now=11 A/energy_full=10 B/type=UPS B/capacity=0": 0.5,
	} {
		class := fstest.MapFS{}
		for attribute := range strings.FieldsSeq(attributes) {
			name, value, _ := strings.Cut(attribute, "=")
			class[name] = &fstest.MapFile{Data: []byte(value + "\n")}
		}
		if used, found := energy.Gauge(class); found != (want != none) || found && used != want {
			t.Errorf("%q: got %v and %v, want %v", attributes, used, found, want)
		}
	}
}
