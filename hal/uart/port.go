// Package uart is what radios on a serial line share: the port, SLIP framing (which KISS also
// uses) and waits that are all bounded.
package uart

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"go.bug.st/serial"

	"github.com/dipper-radio/dipper/hal"
)

const baud = 115200

// WireTime is how long n bytes take on the line.
func WireTime(n int) time.Duration { return 10 * time.Duration(n) * time.Second / baud }

// Dialer opens the port of a device, which may come and go.
type Dialer func() (io.ReadWriteCloser, error)

// Path names a serial device.
type Path string

// Dial is a [Dialer]. It sets 115200 baud, 8N1, and leaves the modem lines alone.
func (p Path) Dial() (io.ReadWriteCloser, error) {
	path := string(p)
	if info, err := os.Stat(path); err == nil && info.Mode()&fs.ModeCharDevice == 0 {
		return nil, &hal.SetupError{
			Setting: "serial",
			Problem: path + " is not a serial device",
			Remedy:  "set radio.serial to the board's entry in /dev/serial/by-id",
		}
	}
	opened, err := serial.Open(path, &serial.Mode{BaudRate: baud})
	if err != nil {
		// None of these is final: a board that was just plugged in is briefly root's, or being probed.
		return nil, fmt.Errorf("%s: %w%s", path, err, remedy(err))
	}
	return port{opened}, nil
}

func remedy(err error) string {
	var refusal *serial.PortError
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "; plug the board in, or set radio.serial to its entry in /dev/serial/by-id"
	case !errors.As(err, &refusal):
		return ""
	case refusal.Code() == serial.PermissionDenied:
		return "; add this user to the group dialout"
	case refusal.Code() == serial.PortBusy:
		return "; stop the program that holds it, such as another agent or ModemManager"
	default:
		return ""
	}
}

type port struct{ serial.Port }

// Close first discards unsent bytes. Otherwise a hung device would hold it up for half a minute,
// and a blocked write for ever.
func (p port) Close() error {
	_ = p.ResetOutputBuffer() // fails only if the device has gone, and its bytes with it
	return p.Port.Close()
}
