package rnode_test

import (
	"bytes"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/testenv"
	"github.com/dipper-radio/dipper/hal/virtual"
	"github.com/dipper-radio/dipper/sim/chip/rnode"
)

// converse sends a booted board raw bytes, and returns all that it says in the next seconds.
func converse(t *testing.T, port virtual.Port, wire string) string {
	board := plugIn(t, rnode.New(port, 1, rnode.Variant{}), hal.Setup{})
	time.Sleep(2 * time.Second)
	line, err := board.Dial()
	testenv.Must(t, err)
	time.AfterFunc(time.Duration(len(wire))*time.Millisecond+3*time.Second, board.Unplug)
	go func() { _, _ = io.WriteString(line, wire) }()
	said, _ := io.ReadAll(line)
	return string(said)
}

// start is 868.1 MHz, 125 kHz, 14 dBm, SF7 and on.
const start = "\xC0\x01\x33\xBE\x27\xA0\xC0\x02\x00\x01\xE8\x48\xC0\x03\x0E\xC0\x04\x07\xC0\x06\x01\xC0"

func lonePort() *virtual.BenchPort { return virtual.NewBench(hal.RNodeProfile(7, 125*hal.KHz)).Port() }

func TestModelAnswersAsTheFirmwareDoes(t *testing.T) {
	for name, c := range map[string]struct{ ask, answer string }{
		"before the closing delimiter": {"\xC0\x08\x73", "\xC0\x08\x46\xC0"},
		"nothing to a bare command":    {"\xC0\x50\xC0", ""},
		"nothing to data":              {"\xC0\x00hello\xC0", ""},
		"nothing to an unopened frame": {"\xC0\x00hello\xC0\x08\x73\xC0", ""},
		"its version":                  {"\xC0\x50\x00\xC0", "\xC0\x50\x01\x56\xC0"},
		"off without settings":         {"\xC0\x06\x01\xC0", "\xC0\x06\x00\xC0"},
		"the synthesiser's frequency":  {start + "\xC0\x01\x00\x00\x00\x00\xC0", "\xC0\x06\x01\xC0\xC0\x06\x01\xC0\xC0\x01\x33\xBE\x27\x87\xC0"},
	} {
		synctest.Test(t, func(t *testing.T) {
			if said := converse(t, lonePort(), c.ask); !strings.Contains(said, c.answer) || c.answer == "" && said != "" {
				t.Errorf("%s: it says %x", name, said)
			}
		})
	}
}

func TestModelSplitsLongFrames(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		port := lonePort()
		converse(t, port, start+"\xC0\x00"+strings.Repeat("a", 254)+"bc\xC0")
		if sent := port.Sent(); sent.Packets != 2 || sent.Last.Data[0]&0x0F != 1 || !bytes.Equal(sent.Last.Data[1:], []byte("bc")) {
			t.Errorf("sent %+v", sent)
		}
	})
}

func FuzzModel(f *testing.F) {
	f.Add("\xC0\x04\x05\xC0\x02\x00\x00\x00\x01\xC0\x06\x00\xC0\x06\x01\xC0\x00\xDB\xDC\xC0")
	f.Add("\xC0\x55\xF8")
	f.Fuzz(func(t *testing.T, wire string) {
		synctest.Test(t, func(t *testing.T) {
			port := lonePort()
			converse(t, port, start+wire)
			if last := port.Sent().Last; len(last.Data) > 255 || last.Power > 17 {
				t.Errorf("sent %+v", last)
			}
		})
	})
}
