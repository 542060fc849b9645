//go:build unicorn

package nrf5_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/bridge"
	"github.com/dipper-radio/dipper/hal/radiotest"
	"github.com/dipper-radio/dipper/hal/testenv"
	"github.com/dipper-radio/dipper/hal/uart"
	"github.com/dipper-radio/dipper/hal/virtual"
	"github.com/dipper-radio/dipper/sim/chip/cable"
	"github.com/dipper-radio/dipper/sim/chip/nrf5"
)

var boards = []string{"microbit-v1", "microbit-v2", "nrf52-dk", "nrf52840-dk"}

// rig is a flashed board on a cable. Any offence by its firmware fails the test.
type rig struct {
	*nrf5.Board
	*cable.Cable
	open hal.Opener
}

type attacher func(t *testing.T, board string, port virtual.Port, setup hal.Setup) rig

func flashed(t *testing.T, board string, port virtual.Port) *nrf5.Board {
	t.Helper()
	image, err := os.ReadFile(imagePath(t, board))
	testenv.Must(t, err)
	b, err := nrf5.New(board, string(image), port, func(err error) { t.Errorf("%s %v", board, err) })
	testenv.Must(t, err)
	return b
}

func plugIn(t *testing.T, board string, port virtual.Port, setup hal.Setup) rig {
	t.Helper()
	b := flashed(t, board, port)
	c := cable.New(b)
	testenv.Must(t, c.Plug())
	t.Cleanup(c.Unplug)
	return rig{b, c, bridge.Opener(c.Dial, setup)}
}

func onPty(t *testing.T, board string, port virtual.Port, setup hal.Setup) rig {
	t.Helper()
	b, path := flashed(t, board, port), filepath.Join(t.TempDir(), "ttyACM0")
	c := cable.OnPty(b, path)
	testenv.Must(t, c.Plug())
	t.Cleanup(c.Unplug)
	return rig{b, c, bridge.Opener(uart.Path(path).Dial, setup)}
}

func TestContract(t *testing.T) {
	t.Parallel()
	slow := hal.Setup{Profile: hal.ShockBurstProfile(250 * hal.Kbps), Channel: 2401 * hal.MHz, Power: 4}
	for name, c := range map[string]struct {
		board  string
		setup  hal.Setup
		attach attacher
		pty    bool
	}{
		"microbit-v1":          {"microbit-v1", usualSetup(), plugIn, false},
		"microbit-v2":          {"microbit-v2", usualSetup(), plugIn, false},
		"nrf52-dk at 250kbps":  {"nrf52-dk", slow, plugIn, false},
		"nrf52840-dk on a pty": {"nrf52840-dk", usualSetup(), onPty, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			imagePath(t, c.board)
			radiotest.Run(t, radiotest.Subject{
				Setup: c.setup, RealTime: c.pty,
				Attach: func(t *testing.T, port virtual.Port, setup hal.Setup) hal.Opener {
					return c.attach(t, c.board, port, setup).open
				},
			})
		})
	}
}
