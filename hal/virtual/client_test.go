package virtual_test

import (
	"context"
	"errors"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dipper-radio/dipper/hal"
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
		channel := serveBench(t, newPipes(), virtual.Site{})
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

// faulty holds up each write, or swallows it as a dead link does.
type faulty struct {
	net.Conn
	delay *atomic.Int64
}

func (f faulty) Write(b []byte) (int, error) {
	if f.delay.Load() < 0 {
		return len(b), nil
	}
	time.Sleep(time.Duration(f.delay.Load()))
	return f.Conn.Write(b)
}

func faultyJoin(channel *benchChannel, node uint16) (virtual.Join, *atomic.Int64) {
	join, delay := channel.join(node), new(atomic.Int64)
	join.Dial = func(ctx context.Context, address string) (net.Conn, error) {
		conn, err := channel.dial(ctx, address)
		return faulty{conn, delay}, err
	}
	return join, delay
}

func TestTheChannelLearnsHowLateAPacketIs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		channel := serveBench(t, newPipes(), virtual.Site{})
		join, delay := faultyJoin(channel, 1)
		_, a := dialRadio(t, join)
		_, b := dialRadio(t, channel.join(2))
		synctest.Wait()
		delay.Store(int64(30 * time.Millisecond))
		heard(t, a, b, 1)
		delay.Store(0)
		channel.stop()
		if channel.lag != 30*time.Millisecond {
			t.Errorf("lag %v", channel.lag)
		}
	})
}

func TestAClientReturnsAfterALinkGoesDead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		channel := serveBench(t, newPipes(), virtual.Site{})
		join, delay := faultyJoin(channel, 1)
		client, a := dialRadio(t, join)
		_, b := dialRadio(t, channel.join(2))
		delay.Store(-1)
		time.Sleep(6 * time.Second)
		if level := client.Sense().Level; client.Connected() || level != loraSetup.Profile.NoiseFloor {
			t.Errorf("connected %v, at %v", client.Connected(), level)
		}
		delay.Store(0)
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
	<-channel.turnedAway
	channel.stop()
	if len(channel.ports) != 0 {
		t.Error("somebody was admitted")
	}
	if _, err := virtual.Dial(t.Context(), channel.join(1)); err == nil || !strings.Contains(err.Error(), "is running") {
		t.Errorf("with no channel: %v", err)
	}
}
