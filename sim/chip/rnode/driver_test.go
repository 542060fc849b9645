package rnode_test

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/radiotest"
	"github.com/dipper-radio/dipper/hal/testenv"
	"github.com/dipper-radio/dipper/hal/virtual"
	"github.com/dipper-radio/dipper/sim/chip/rnode"
)

// opened returns a driver on a board that is alone on a bench.
func opened(t *testing.T, setup hal.Setup, variant rnode.Variant) (hal.Radio, *virtual.BenchPort) {
	t.Helper()
	port := virtual.NewBench(setup.Profile).Port()
	radio, err := plugIn(t, rnode.New(port, 1, variant), setup).open()
	testenv.Must(t, err)
	t.Cleanup(func() { radio.Close() })
	return radio, port
}

func listen(t *testing.T, radio hal.Radio, d time.Duration) {
	t.Helper()
	_, _, err := radio.Receive(d)
	testenv.Must(t, err)
}

func TestJammingIsNoFaultAndLeavesNoBurstBehind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		radio, port := opened(t, usualSetup(), rnode.Variant{})
		for range 20 { // airtime that will leave the reports during the jamming
			testenv.Must(t, radio.Transmit(t.Context(), radiotest.Frame(100)))
		}
		port.Jam(-50)
		for range 200 {
			testenv.Must(t, radio.Transmit(t.Context(), radiotest.Frame(100)))
		}
		port.StopJam()
		listen(t, radio, time.Minute)
		if late := port.Sent().Packets - 20; late > 4 {
			t.Errorf("%d frames went out after the jamming", late)
		}
	})
}

// The evidence of a transmission is indirect, and the device's back-off widens under load.
func TestEveryFrameIsOnTheAirWhenTransmitReturns(t *testing.T) {
	for name, c := range map[string]struct {
		variant rnode.Variant
		pause   time.Duration
	}{
		"saturated":          {rnode.Variant{}, 0},
		"once in each bin":   {rnode.Variant{}, 7300 * time.Millisecond},
		"firmware 1.79":      {rnode.Variant{Minor: 79}, time.Second},
		"AVR, which is mute": {rnode.Variant{AVR: true}, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			radio, port := opened(t, usualSetup(), c.variant)
			for i := range 100 {
				testenv.Must(t, radio.Transmit(t.Context(), radiotest.Frame(200)))
				if sent := port.Sent().Packets; sent != i+1 {
					t.Fatalf("%s: %d of %d frames were sent", name, sent, i+1)
				}
				listen(t, radio, c.pause)
			}
		})
	}
}

// At SF12 the device ignores the line for longer than the driver otherwise waits for an answer.
func TestSlowFramesMatchTheProfile(t *testing.T) {
	for _, c := range []struct {
		sf        int
		bandwidth hal.Hertz
		lowRate   bool
	}{{12, 125 * hal.KHz, true}, {11, 125 * hal.KHz, false}, {12, 250 * hal.KHz, false}, {10, 62_500, false}} {
		synctest.Test(t, func(t *testing.T) {
			setup := usualSetup()
			setup.Profile = hal.RNodeProfile(c.sf, c.bandwidth)
			radio, port := opened(t, setup, rnode.Variant{})
			testenv.Must(t, radio.Transmit(t.Context(), radiotest.Frame(hal.MaxFrame)))
			listen(t, radio, 10*time.Second)
			got := port.Sent().Last
			if w := got.Tuning.Waveform; w != setup.Profile.Waveform() || w.LowRate != c.lowRate || got.Airtime != setup.Profile.Airtime(hal.MaxFrame) {
				t.Errorf("%+v: sent %+v for %v", c, w, got.Airtime)
			}
		})
	}
}

func TestPowerIsWhatTheBoardCanDo(t *testing.T) {
	for asked, want := range map[hal.DBm]hal.DBm{2: 2, 13.9: 13, 20: 17} {
		synctest.Test(t, func(t *testing.T) {
			setup := usualSetup()
			setup.Power = asked
			radio, port := opened(t, setup, rnode.Variant{})
			testenv.Must(t, radio.Transmit(t.Context(), radiotest.Frame(10)))
			if sent, stated := port.Sent().Last.Power, radio.Capabilities().Power; sent != want || stated != want {
				t.Errorf("asked for %v, it states %v and sends with %v", asked, stated, sent)
			}
		})
	}
}

func TestMistakesNameTheirSettingAndLeaveTheRadioOff(t *testing.T) {
	for name, c := range map[string]struct {
		variant rnode.Variant
		change  func(*hal.Setup)
		setting string
	}{
		"unprovisioned":     {rnode.Variant{Unprovisioned: true}, func(*hal.Setup) {}, "serial"},
		"old firmware":      {rnode.Variant{Minor: 51, TNC: true}, func(*hal.Setup) {}, "serial"},
		"too little power":  {rnode.Variant{TNC: true}, func(s *hal.Setup) { s.Power = 1 }, "power"},
		"no such bandwidth": {rnode.Variant{}, func(s *hal.Setup) { s.Profile.Bandwidth = 200 * hal.KHz }, "bandwidth"},
		"another profile":   {rnode.Variant{}, func(s *hal.Setup) { s.Profile.RNode = false }, "profile"},
	} {
		synctest.Test(t, func(t *testing.T) {
			setup := usualSetup()
			c.change(&setup)
			port := virtual.NewBench(setup.Profile).Port()
			_, err := plugIn(t, rnode.New(port, 1, c.variant), setup).open()
			if mistake, ok := errors.AsType[*hal.SetupError](err); !ok || mistake.Setting != c.setting {
				t.Errorf("%s: got %v", name, err)
			}
			if port.Tuning() != (virtual.Tuning{}) {
				t.Errorf("%s: the radio is on", name)
			}
		})
	}
}
