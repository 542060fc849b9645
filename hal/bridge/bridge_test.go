package bridge

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/uart"
)

// These tests need a board that misbehaves. Those with the real firmware are in sim/chip/nrf5.

// openOnScript opens a board that answers every request with the same body. It returns the board's
// end of the line too.
func openOnScript(t *testing.T, body ...byte) (hal.Radio, io.Writer, error) {
	host, board := net.Pipe()
	t.Cleanup(func() { board.Close() })
	go func() {
		var decoder uart.Decoder
		for requests := bufio.NewReader(board); ; {
			b, err := requests.ReadByte()
			if err != nil {
				return
			}
			if m, ok := decode(decoder.Add(b)); ok && body != nil {
				_, _ = board.Write(uart.AppendFrame(nil, message{m.kind | kindReply, m.tag, body}.encode()))
			}
		}
	}()
	setup := hal.Setup{Profile: hal.ShockBurstProfile(hal.Mbps), Channel: 2476 * hal.MHz}
	radio, err := Opener(func() (io.ReadWriteCloser, error) { return host, nil }, setup)()
	return radio, board, err
}

func TestOpeningSomethingElse(t *testing.T) {
	for want, c := range map[string]struct {
		reply []byte
		final bool
	}{
		"speaks version 2":                  {[]byte{0, LinkVersion + 1}, true},
		"that the board runs Dipper's":      {nil, false},
		"a reply of 0 bytes where 1 belong": {[]byte{0}, false},
		"the unknown error 99":              {[]byte{99}, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			_, _, err := openOnScript(t, c.reply...)
			if _, final := errors.AsType[*hal.SetupError](err); err == nil || !strings.Contains(err.Error(), want) || final != c.final {
				t.Errorf("got %v (final: %v), want %q", err, final, want)
			}
		})
	}
}

func TestEveryFlippedBitIsCaught(t *testing.T) {
	frame := message{kindHeard, 0, bytes.Repeat([]byte{0x5A}, 34)}.encode()
	for bit := range 8 * len(frame) {
		damaged := bytes.Clone(frame)
		damaged[bit/8] ^= 1 << (bit % 8)
		if _, ok := decode(damaged); ok {
			t.Errorf("a flip of bit %d passes", bit)
		}
	}
}

// FuzzBoard gives an open driver noise, then a message of any content with a sound checksum.
func FuzzBoard(f *testing.F) {
	f.Add([]byte("\xC0\x41\x00\xC0"), byte(kindHeard), append([]byte{60, 1, 255}, make([]byte, 31)...))
	f.Add([]byte{}, byte(kindHeard), make([]byte, 300))
	f.Add([]byte{}, byte(kindSense|kindReply), []byte{})
	f.Fuzz(func(t *testing.T, noise []byte, k byte, body []byte) {
		synctest.Test(t, func(t *testing.T) {
			radio, board, err := openOnScript(t, 0, LinkVersion, 0)
			if err != nil {
				t.Fatal(err)
			}
			defer radio.Close()
			go func() { _, _ = board.Write(uart.AppendFrame(bytes.Clone(noise), message{kind(k), 0, body}.encode())) }()
			began := time.Now()
			got, _, _ := radio.Receive(time.Second)
			if got.Frame != nil && !bytes.Contains(body, got.Frame) || time.Since(began) > time.Second {
				t.Errorf("received %x after %v", got.Frame, time.Since(began))
			}
		})
	})
}
