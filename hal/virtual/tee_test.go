package virtual_test

import (
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/testenv"
	"github.com/dipper-radio/dipper/hal/virtual"
)

// teed wraps a radio on the bench that stands in for the real air. A frame's first byte is its sender.
func teed(t *testing.T, air *virtual.BenchPort, join virtual.Join) (*virtual.Tee, hal.Radio) {
	t.Helper()
	tee := virtual.NewTee(virtual.TeeOptions{
		Setup: loraSetup, Join: join, Sender: func(frame []byte) (uint16, bool) { return uint16(frame[0]), true },
	})
	t.Cleanup(func() { _ = tee.Close() })
	radio, err := tee.Wrap(func() (hal.Radio, error) { return virtual.NewRadio(air, loraSetup), nil })()
	if err != nil {
		t.Fatal(err)
	}
	synctest.Wait()
	return tee, radio
}

func senses(t *testing.T, radio hal.Radio, want hal.DBm) {
	t.Helper()
	if reading, err := radio.Sense(); err != nil || math.Abs(float64(reading.Level-want)) > 0.1 {
		t.Errorf("sensed %v (error %v), want %v", reading.Level, err, want)
	}
}

func TestATeeIsOnBothAirs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		air := virtual.NewBench(loraSetup.Profile)
		channel := serveBench(t, testenv.NewPipes(), virtual.Site{})
		_, node := teed(t, air.Port(), channel.join(1))
		for _, port := range []virtual.Port{air.Port(), channel.port(2)} {
			peer := virtual.NewRadio(port, loraSetup)
			if out, back := heard(t, node, peer, 1), heard(t, peer, node, 2); len(out) != 1 || len(back) != 1 {
				t.Errorf("%d frames went out and %d came back", len(out), len(back))
			}
		}
	})
}

func TestGeometryAndTheChannelActOnRealFrames(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		air := virtual.NewBench(loraSetup.Profile)
		channel := serveBench(t, testenv.NewPipes(), virtual.Site{
			Links:   map[uint16]hal.DBm{2: -100, 3: -125},
			Jammers: []virtual.Jammer{{Level: -80, Start: 2 * time.Second, Stop: 4 * time.Second}},
		})
		_, node := teed(t, air.Port(), channel.join(1))
		peer := virtual.NewRadio(air.Port(), loraSetup)
		expect := func(what string, sender byte, frames int) []hal.Reception {
			t.Helper()
			rx := heard(t, peer, node, sender)
			if len(rx) != frames {
				t.Fatalf("%s: heard %+v", what, rx)
			}
			return rx
		}
		if rx := expect("in range", 2, 1)[0]; rx.Level != -100 || math.Abs(float64(rx.SNR-11)) > 0.1 {
			t.Errorf("heard at %v, %v", rx.Level, rx.SNR)
		}
		expect("out of range", 3, 0)
		expect("not in the scenario", 4, 1)

		channel.port(1).Jam(-90)
		expect("jammed on the channel", 2, 0)
		senses(t, node, -90)

		channel.stop()
		expect("cut off", 2, 1)
		expect("cut off and out of range", 3, 0)
		time.Sleep(2 * time.Second)
		expect("cut off and jammed", 2, 0)
		senses(t, node, -80)
		time.Sleep(2 * time.Second)
		expect("after the jammer", 2, 1)
	})
}

func TestVirtualJammersNeedNoChannelAndRadiateNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		air := virtual.NewBench(loraSetup.Profile)
		antenna := air.Port()
		tee, node := teed(t, antenna, virtual.Join{})
		peer := virtual.NewRadio(air.Port(), loraSetup)
		floor, here, other := loraSetup.Profile.NoiseFloor, loraSetup.Channel, 904*hal.MHz
		for name, c := range map[string]struct {
			jammer  virtual.Jammer
			heard   int
			damaged bool
			after   hal.DBm
		}{
			"strong":          {jammer: virtual.Jammer{Level: -40}, after: -40},
			"weak":            {jammer: virtual.Jammer{Level: -80}, heard: 1, after: -80},
			"another channel": {jammer: virtual.Jammer{Level: -40, Channels: []hal.Hertz{other}}, heard: 1, after: floor},
			"pulse in the frame": {
				jammer: virtual.Jammer{Level: -40, Start: 12 * time.Millisecond, Period: time.Second, On: time.Millisecond},
				heard:  1, damaged: true, after: floor,
			},
			"reactive": {
				jammer: virtual.Jammer{Level: -40, Reaction: &virtual.Reaction{Hears: []uint16{2}, Probability: 1}},
				heard:  1, damaged: true, after: floor,
			},
			"reactive, but deaf to the sender": {
				jammer: virtual.Jammer{Level: -40, Reaction: &virtual.Reaction{Hears: []uint16{3}, Probability: 1}},
				heard:  1, after: floor,
			},
			"reactive, but too slow": {
				jammer: virtual.Jammer{Level: -40, Reaction: &virtual.Reaction{Hears: []uint16{2}, Delay: time.Second, Probability: 1}},
				heard:  1, after: floor,
			},
			"sweep that comes later": {
				jammer: virtual.Jammer{Level: -40, Channels: []hal.Hertz{other, here}, Covers: 1, Dwell: 50 * time.Millisecond},
				heard:  1, after: -40,
			},
		} {
			t.Log(name)
			tee.SetJammers([]virtual.Jammer{c.jammer})
			if rx := heard(t, peer, node, 2); len(rx) != c.heard || c.heard > 0 && rx[0].Damaged != c.damaged {
				t.Errorf("heard %+v", rx)
			}
			senses(t, node, c.after)
			senses(t, peer, floor)
		}
		if sent := antenna.Sent(); sent.Packets != 0 {
			t.Errorf("the radio sent %+v", sent)
		}
	})
}
