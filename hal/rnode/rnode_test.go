package rnode

import (
	"bytes"
	"io"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/uart"
)

// These tests pin the driver to bytes from the firmware's protocol. Those with a whole device are
// in sim/chip/rnode.

// hearing returns a listening driver whose device sends the bytes and ignores its host.
func hearing(t *testing.T, wire string) *radio {
	host, device := net.Pipe()
	r := &radio{setup: hal.Setup{Profile: hal.RNodeProfile(7, 125*hal.KHz)}, answers: map[command]int64{}, listening: true, reading: nothingNew()}
	r.line, _ = uart.Connect(func() (io.ReadWriteCloser, error) { return host, nil }, uart.Device{Handle: r.handle, Check: r.check})
	t.Cleanup(func() { r.Close() })
	go func() { _, _ = io.Copy(io.Discard, device) }()
	go func() { _, _ = io.WriteString(device, wire) }()
	synctest.Wait()
	return r
}

func TestFrequencyIsEscaped(t *testing.T) {
	if got := uart.AppendFrame(nil, cmdFrequency.with(915e6)); string(got) != "\xC0\x01\x36\x89\xCA\xDB\xDC\xC0" {
		t.Errorf("915 MHz is sent as %x", got)
	}
}

func TestLevelAndSNRBelongToTheNextFrameOnly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := hearing(t, "\xC0\x23\x39\xC0\xC0\x24\xEC\xC0\xC0\x00hello\xC0\xC0\x00noise\xC0")
		if got, _, err := r.Receive(time.Second); string(got.Frame) != "hello" || got.Level != -100 || got.SNR != -5 {
			t.Errorf("got %+v, %v", got, err)
		}
		if got, ok, _ := r.Receive(time.Second); ok {
			t.Errorf("data with no level gave %+v", got)
		}
	})
}

func TestChannelReports(t *testing.T) {
	const head = "\xC0\x25\x00\x10\x00\x01\x00\x20\x00\x02"
	unknown := hal.Reading{Level: hal.UnknownLevel()}
	for name, c := range map[string]struct {
		wire string
		want hal.Reading
	}{
		"1.79 has no level":            {head + "\xC0", unknown},
		"1.80":                         {head + "\x2F\x2E\xC0", hal.Reading{Level: -110}},
		"quiet":                        {head + "\x2F\x2E\xFF\xC0", hal.Reading{Level: -110}},
		"interference":                 {head + "\x61\x2E\x61\xC0", hal.Reading{Level: -60}},
		"a packet":                     {head + "\x61\x2E\xFF\xC0", hal.Reading{Level: -60, Receiving: true}},
		"floor not yet measured":       {head + "\x2F\x79\x2F\xC0", hal.Reading{Level: -110}},
		"text that begins with a 0x25": {"\xC0% battery\r\n\xC0", unknown},
	} {
		synctest.Test(t, func(t *testing.T) {
			r := hearing(t, c.wire)
			got, err := r.Sense()
			if err != nil || got != c.want && (got.Level.Known() || c.want.Level.Known()) {
				t.Errorf("%s: got %+v, %v", name, got, err)
			}
			if again, _ := r.Sense(); again.Level.Known() {
				t.Errorf("%s: the level is given twice", name)
			}
		})
	}
}

func FuzzDevice(f *testing.F) {
	f.Add("\xC0\x23\x39\xC0\xC0\x24\xEC\xC0\xC0\x00" + string(bytes.Repeat([]byte{1}, 508)) + "\xC0")
	f.Add("\xC0\x23\x39\xC0\xC0\x24\xEC\xC0\xC0\x00\xC0\xC0\x28\x04\x2D\xFF\xC0\xC0\x25\x00\xC0\xC0\x55\xF8\xC0")
	f.Fuzz(func(t *testing.T, wire string) {
		synctest.Test(t, func(t *testing.T) {
			r, began := hearing(t, wire), time.Now()
			for got, ok, _ := r.Receive(0); ok; got, ok, _ = r.Receive(0) {
				if got.Damaged != (hal.CheckFrame(got.Frame) != nil) {
					t.Errorf("received %+v", got)
				}
			}
			_ = r.Transmit(t.Context(), []byte("hello"))
			if took := time.Since(began); took > 2*time.Second {
				t.Errorf("the device held the driver up for %v", took)
			}
		})
	})
}
