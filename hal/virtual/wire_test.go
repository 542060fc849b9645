package virtual

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"net"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/dipper-radio/dipper/hal"
)

// checker is a channel that fails the test on anything that a medium could not take.
type checker struct {
	*testing.T
	turnedAway chan error
}

func (checker) Listen(Tuning)     {}
func (checker) Got(time.Duration) {}
func (checker) Left(error)        {}

func (c checker) TurnedAway(_ net.Addr, why error) { c.turnedAway <- why }

func (c checker) Admit(*Guest) (Antenna, error) {
	c.Error("a guest was admitted")
	return c, nil
}

func (c checker) Send(p Packet, _ time.Duration) {
	again, err := decodePacket(encodePacket(p))
	if err != nil || !reflect.DeepEqual(p, again) || p.Airtime <= 0 || !p.Power.Known() || len(p.Data) > maxPacket {
		c.Errorf("accepted %+v, which reads back as %+v (error %v)", p, again, err)
	}
}

func FuzzWire(f *testing.F) {
	profile := hal.LoRaProfile(7, 125*hal.KHz)
	tuning := Tuning{Frequency: 868 * hal.MHz, Waveform: profile.Waveform()}
	for k, body := range map[kind][]byte{
		kindListen:   pack(toWire(tuning), nil),
		kindSend:     encodePacket(Packet{Tuning: tuning, Power: 14, Airtime: time.Second, Data: []byte("hi")}),
		kindReading:  encodeReading(tuning.Frequency, hal.Reading{Level: -90}),
		kindForecast: encodeForecast(tuning.Frequency, []Step{{Level: -90}, {After: time.Millisecond, Level: -80}}),
		kindArrival:  encodeArrival(Arrival{Data: []byte("hi")}),
		kindSite:     []byte(`{"links_dbm":{"2":-90},"jammers":[{"channels_hz":[868000000],"covers":1,"dwell_ns":5,"period_ns":9}]}`),
	} {
		f.Add(message{kind: k, body: body}.appendTo(nil))
	}
	f.Fuzz(func(t *testing.T, stream []byte) {
		tee, client := NewTee(TeeOptions{Setup: hal.Setup{Profile: profile}}), newClient(Join{}, nil)
		client.onSite = tee.place
		client.Listen(tuning)
		for in := bufio.NewReader(bytes.NewReader(stream)); ; {
			m, err := readMessage(in)
			if err != nil {
				return
			}
			_, _ = relay(m, 0, checker{T: t}), client.handle(m)
			client.Sense()
			tee.jamming(exposure{tuning.Frequency, time.Now(), time.Now().Add(time.Second), 2})
		}
	})
}

func TestTheServerChecksKeyAndVersionItself(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	channel := checker{T: t, turnedAway: make(chan error)}
	go func() { _ = Serve(ctx, listener, [32]byte{1}, -100, channel) }()

	for want, key := range map[string][32]byte{"different network key": {2}, "speaks version 99": {1}} {
		config, err := trust(key)
		if err != nil {
			t.Fatal(err)
		}
		config.VerifyConnection = nil // a client that does not care whom it talks to
		conn, err := tls.Dial("tcp", listener.Addr().String(), config)
		if err != nil {
			t.Fatal(err)
		}
		_, _ = conn.Write(message{kind: kindHello, body: []byte(`{"version":99,"node":1}`)}.appendTo(nil))
		if why := <-channel.turnedAway; !strings.Contains(why.Error(), want) {
			t.Errorf("turned away for %q, want %q", why, want)
		}
		_ = conn.Close()
	}
}
