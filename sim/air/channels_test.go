package air_test

import (
	"testing"
	"time"

	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/virtual"
	"github.com/dipper-radio/dipper/sim/air"
)

// ramp is noise that is never the same twice.
type ramp struct{}

func (ramp) Power(at time.Duration, _ hal.Hertz) (hal.Milliwatts, time.Duration) {
	return hal.Milliwatts(at), at + 1
}

func TestASynthesisersStepChangesNoChannelsNoise(t *testing.T) {
	const nominal = 868_100 * hal.KHz
	m := air.New(air.Config{Profile: hal.LoRaProfile(7, 125*hal.KHz), Channels: []hal.Hertz{nominal}, Noise: ramp{}, NoiseSpan: time.Hour})
	a := m.Add(air.Site{Key: 1})
	m.Listen(a, virtual.Tuning{Frequency: nominal - 24})
	sensed, _, _ := m.Sense(a, time.Second)
	if forecast, _ := m.Background(a, time.Second, nominal); sensed != forecast {
		t.Errorf("it senses %v, and the forecast is %v", sensed, forecast)
	}
}
