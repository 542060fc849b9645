package virtual_test

import (
	"errors"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/testenv"
	"github.com/dipper-radio/dipper/hal/virtual"
)

func dialRadio(t *testing.T, join virtual.Join) (*virtual.Client, hal.Radio) {
	t.Helper()
	client, err := virtual.Dial(t.Context(), join)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = client.Close() })
	return client, virtual.NewRadio(client, loraSetup)
}

// heard sends a frame, and returns all that then reaches another radio.
func heard(t *testing.T, from, to hal.Radio, frame ...byte) (all []hal.Reception) {
	t.Helper()
	time.Sleep(10 * time.Millisecond)
	if err := from.Transmit(t.Context(), frame); err != nil {
		t.Fatal(err)
	}
	for {
		rx, came, err := to.Receive(50 * time.Millisecond)
		if err != nil {
			t.Fatal(err)
		}
		if !came {
			return all
		}
		all = append(all, rx)
	}
}

func TestFramesAndLevelsCrossTheWire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		channel := serveBench(t, testenv.NewPipes(), virtual.Site{})
		_, a := dialRadio(t, channel.join(1))
		_, b := dialRadio(t, channel.join(2))
		if rx := heard(t, a, b, 'h', 'i'); len(rx) != 1 || string(rx[0].Frame) != "hi" || rx[0].Level != -56 {
			t.Errorf("heard %+v", rx)
		}
		channel.port(2).Jam(-40)
		if rx := heard(t, a, b, 1); len(rx) != 0 {
			t.Errorf("heard %+v through a jammer", rx)
		}
		if reading, _ := b.Sense(); reading.Level < -40.1 || reading.Level > -39.9 {
			t.Errorf("sensed %v", reading.Level)
		}
	})
}

func TestWhatIsSentJustBeforeLeavingReachesTheChannel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const visits = 20
		channel := serveBench(t, testenv.NewPipes(), virtual.Site{})
		for range visits {
			client, _ := dialRadio(t, channel.join(1))
			tuning := virtual.Tuning{Frequency: loraSetup.Channel, Waveform: loraSetup.Profile.Waveform()}
			client.Send(virtual.Packet{Tuning: tuning, Airtime: time.Millisecond, Data: []byte("bye")})
			_ = client.Close()
			time.Sleep(time.Second)
		}
		if sent := channel.port(1).Sent().Packets; sent != visits {
			t.Errorf("%d of %d packets went on the air", sent, visits)
		}
	})
}

func TestAForecastPlaysOnWhileTheLinkStalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		channel := serveBench(t, testenv.NewPipes(), virtual.Site{})
		channel.forecast = []virtual.Step{{Level: -60}, {After: 10 * time.Millisecond, Level: -80}, {After: 20 * time.Millisecond, Level: -70}}
		_, radio := dialRadio(t, channel.join(1))
		time.Sleep(5 * time.Millisecond)
		channel.line.Dead.Store(true)
		for _, level := range []hal.DBm{-60, -80, -70, -70} {
			senses(t, radio, level)
			time.Sleep(10 * time.Millisecond)
		}
	})
}

func TestTheChannelLearnsHowLateAPacketIs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		channel := serveBench(t, testenv.NewPipes(), virtual.Site{})
		channel.line.Delay = 15 * time.Millisecond
		_, a := dialRadio(t, channel.join(1))
		_, b := dialRadio(t, channel.join(2))
		heard(t, a, b, 1)
		channel.stop()
		if channel.lag != 30*time.Millisecond {
			t.Errorf("lag %v", channel.lag)
		}
	})
}

func TestAClientReturnsAfterALinkGoesDead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		channel := serveBench(t, testenv.NewPipes(), virtual.Site{})
		join, line := channel.join(1), &testenv.Line{To: channel.line.To}
		join.Dial = line.Dial
		client, a := dialRadio(t, join)
		_, b := dialRadio(t, channel.join(2))
		line.Dead.Store(true)
		time.Sleep(6 * time.Second)
		if level := client.Sense().Level; client.Connected() || level != loraSetup.Profile.NoiseFloor {
			t.Errorf("connected %v, at %v", client.Connected(), level)
		}
		line.Dead.Store(false)
		time.Sleep(11 * time.Second)
		if len(heard(t, b, a, 1)) != 1 || len(heard(t, a, b, 1)) != 1 {
			t.Error("the client did not return")
		}
	})
}

func TestOnlyKnownHoldersOfTheKeyJoin(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	channel := serveBench(t, listener, virtual.Site{})
	stranger := channel.join(1)
	stranger.Key[0]++
	for want, join := range map[string]virtual.Join{"different network key": stranger, "no such node": channel.join(10)} {
		_, err := virtual.Dial(t.Context(), join)
		if _, final := errors.AsType[*hal.SetupError](err); !final || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if err := <-channel.turnedAway; err == nil {
		t.Error("the channel gave no reason")
	}
	channel.stop()
	if len(channel.ports) != 0 {
		t.Error("somebody was admitted")
	}
	if _, err := virtual.Dial(t.Context(), channel.join(1)); err == nil || !strings.Contains(err.Error(), "is running") {
		t.Errorf("with no channel: %v", err)
	}
}
