package uart_test

import (
	"bytes"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/creack/pty"
	"go.uber.org/goleak"

	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/uart"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func decodeAll(wire []byte) (frames []string) {
	var decoder uart.Decoder
	for _, b := range wire {
		if frame := decoder.Add(b); frame != nil {
			frames = append(frames, string(frame))
		}
	}
	return frames
}

func TestDecoderDropsWhatIsNoFrame(t *testing.T) {
	for name, wire := range map[string]string{
		"text before the first delimiter": "boot\r\n",
		"empty frames":                    "\xC0\xC0\xC0",
		"a wrong escape":                  "\xC0a\xDBb\xC0",
		"an unfinished escape":            "\xC0a\xDB\xC0",
		"an overlong frame":               "\xC0" + strings.Repeat("a", uart.MaxFrame+1) + "\xC0",
	} {
		if got := decodeAll([]byte(wire + "\xC0\xDB\xDC\xDB\xDD\xC0")); !slices.Equal(got, []string{"\xC0\xDB"}) {
			t.Errorf("after %s: %q", name, got)
		}
	}
}

func FuzzDecoder(f *testing.F) {
	f.Add([]byte("\xC0\xDB"), []byte("\xC0\xDB\xDC\xDD"))
	f.Add([]byte("rst:0x1\r\n"), bytes.Repeat([]byte{0xC0}, uart.MaxFrame))
	f.Fuzz(func(t *testing.T, noise, frame []byte) {
		got := decodeAll(uart.AppendFrame(slices.Clone(noise), frame))
		if len(frame) > 0 && len(frame) <= uart.MaxFrame && (len(got) == 0 || got[len(got)-1] != string(frame)) {
			t.Errorf("noise %x cost the frame %x that followed: %x", noise, frame, got)
		}
	})
}

// collect returns a line that gathers frames.
func collect(t *testing.T, dial uart.Dialer) (*uart.Line, *[]string) {
	t.Helper()
	frames := new([]string)
	line, err := uart.Connect(dial, uart.Device{
		Handle: func(frame []byte) error {
			*frames = append(*frames, string(frame))
			return nil
		},
		Check:   func() error { return nil },
		Silence: 100 * time.Millisecond,
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { line.Close() })
	return line, frames
}

func TestFrameInterruptedBySilenceIsDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host, device := net.Pipe()
		line, frames := collect(t, func() (io.ReadWriteCloser, error) { return host, nil })
		go func() {
			_, _ = io.WriteString(device, "\xC0half a fr")
			time.Sleep(time.Second)
			_, _ = io.WriteString(device, "boot text\xC0whole\xC0")
			device.Close()
		}()
		err := line.Idle(time.Minute)
		if !slices.Equal(*frames, []string{"whole"}) || !errors.Is(err, io.EOF) {
			t.Errorf("got %q, then %v", *frames, err)
		}
	})
}

func TestDeviceThatReadsNothingHangsNeitherSendNorClose(t *testing.T) {
	master, slave, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer master.Close()
	defer slave.Close()
	line, _ := collect(t, uart.Path(slave.Name()).Dial)
	for err == nil {
		err = line.Send(make([]byte, uart.MaxFrame))
	}
	if !strings.Contains(err.Error(), "accepts no data") {
		t.Errorf("sending ends with %v", err)
	}
	if err := line.Close(); err != nil {
		t.Error(err)
	}
}

func TestOnlyAWrongKindOfFileIsFinal(t *testing.T) {
	path := filepath.Join(t.TempDir(), "ttyUSB0")
	_, err := uart.Path(path).Dial()
	if _, final := errors.AsType[*hal.SetupError](err); err == nil || final || !strings.Contains(err.Error(), "plug the board in") {
		t.Errorf("an absent device gives %v", err)
	}
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	_, err = uart.Path(path).Dial()
	if _, final := errors.AsType[*hal.SetupError](err); !final {
		t.Errorf("a plain file gives %v", err)
	}
}
