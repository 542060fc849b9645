package rnode_test

import (
	"path/filepath"
	"testing"

	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/radiotest"
	driver "github.com/dipper-radio/dipper/hal/rnode"
	"github.com/dipper-radio/dipper/hal/testenv"
	"github.com/dipper-radio/dipper/hal/uart"
	"github.com/dipper-radio/dipper/hal/virtual"
	"github.com/dipper-radio/dipper/sim/chip/cable"
	"github.com/dipper-radio/dipper/sim/chip/rnode"
)

// usualSetup has a frequency whose bytes need escaping: 36 89 CA C0.
func usualSetup() hal.Setup {
	return hal.Setup{Profile: hal.RNodeProfile(7, 500*hal.KHz), Channel: 915 * hal.MHz, Power: 14}
}

// rig is a board on a cable.
type rig struct {
	*rnode.Board
	*cable.Cable
	open hal.Opener
}

func plugIn(t *testing.T, board *rnode.Board, setup hal.Setup) rig {
	t.Helper()
	c := cable.New(board)
	testenv.Must(t, c.Plug())
	t.Cleanup(c.Unplug)
	return rig{board, c, driver.Opener(c.Dial, setup)}
}

func onPty(t *testing.T, board *rnode.Board, setup hal.Setup) rig {
	t.Helper()
	path := filepath.Join(t.TempDir(), "ttyUSB0")
	c := cable.OnPty(board, path)
	testenv.Must(t, c.Plug())
	t.Cleanup(c.Unplug)
	return rig{board, c, driver.Opener(uart.Path(path).Dial, setup)}
}

func TestContract(t *testing.T) {
	t.Parallel()
	narrow := hal.Setup{Profile: hal.RNodeProfile(8, 250*hal.KHz), Channel: 868_100 * hal.KHz, Power: 17}
	for name, c := range map[string]struct {
		setup   hal.Setup
		variant rnode.Variant
	}{
		"SF7":                    {usualSetup(), rnode.Variant{}},
		"SF8 left in TNC mode":   {narrow, rnode.Variant{TNC: true}},
		"SF7 with firmware 1.80": {usualSetup(), rnode.Variant{Minor: 80}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			radiotest.Run(t, radiotest.Subject{Setup: c.setup, Attach: func(t *testing.T, port virtual.Port, setup hal.Setup) hal.Opener {
				return plugIn(t, rnode.New(port, 1, c.variant), setup).open
			}})
		})
	}
}
