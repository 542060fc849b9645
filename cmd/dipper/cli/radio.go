package cli

import (
	"context"
	"fmt"
	"math/rand/v2"

	"github.com/dipper-radio/dipper/agent/config"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/board"
	"github.com/dipper-radio/dipper/hal/bridge"
	"github.com/dipper-radio/dipper/hal/nrf24"
	"github.com/dipper-radio/dipper/hal/rnode"
	"github.com/dipper-radio/dipper/hal/spibus"
	"github.com/dipper-radio/dipper/hal/sx127x"
	"github.com/dipper-radio/dipper/hal/uart"
	"github.com/dipper-radio/dipper/hal/virtual"
	"github.com/dipper-radio/dipper/sim/chip"
	"github.com/dipper-radio/dipper/sim/chip/cable"
	rnodemodel "github.com/dipper-radio/dipper/sim/chip/rnode"
)

// radioOpener returns what opens a node's radio: its driver on the real device or, only if the
// node says that it is emulated, on a model of the chip that joins the simulated channel.
// Call release once the radio is closed.
func radioOpener(ctx context.Context, node *config.Node, t *config.Template, key frame.Key) (open hal.Opener, release func(), err error) {
	if !node.Emulated {
		open, err = realRadio(t)
		return open, func() {}, err
	}
	client, err := virtual.Dial(ctx, virtual.Join{Address: node.Air, Key: key, Node: uint16(node.ID)})
	if err != nil {
		return nil, nil, err
	}
	open, stop, err := emulatedRadio(t, client)
	if err != nil {
		_ = client.Close() // the first error says more
		return nil, nil, err
	}
	return open, func() {
		stop()
		_ = client.Close() // nothing is left to send
	}, nil
}

func realRadio(t *config.Template) (hal.Opener, error) {
	wiring := t.Board.Wiring
	claim := func() (spibus.Bus, error) { return spibus.Open(wiring) }
	var open hal.Opener
	switch t.Board.Chip {
	case board.SX1276:
		open = spibus.Opener(claim, sx127x.New, t.Setup())
	case board.NRF24:
		open = spibus.Opener(claim, nrf24.New, t.Setup())
	case board.NRF5:
		open = bridge.Opener(uart.Path(wiring.Serial).Dial, t.Setup())
	case board.RNode:
		open = rnode.Opener(uart.Path(wiring.Serial).Dial, t.Setup())
	default:
		return nil, &hal.SetupError{
			Setting: "chip", Problem: fmt.Sprintf("the %s radio exists only in simulation", t.Chip),
			Remedy: "set radio.board to the board that this node has",
		}
	}
	return open, wiring.Check(t.Board.Chip)
}

// emulatedRadio puts a model on a port. It outlives each opening, as a chip does, until stop.
func emulatedRadio(t *config.Template, port virtual.Port) (open hal.Opener, stop func(), err error) {
	switch t.Board.Chip {
	case board.SX1276:
		return spibus.Opener(chip.NewSX127x(port).Claim, sx127x.New, t.Setup()), func() {}, nil
	case board.NRF24:
		return spibus.Opener(chip.NewNRF24(port).Claim, nrf24.New, t.Setup()), func() {}, nil
	case board.RNode:
		usb := cable.New(rnodemodel.New(port, rand.Uint64(), rnodemodel.Variant{}))
		return rnode.Opener(usb.Dial, t.Setup()), usb.Unplug, usb.Plug()
	default:
		return nil, nil, &hal.SetupError{
			Setting: "chip", Problem: fmt.Sprintf("there is no model of the %s radio to emulate", t.Chip),
			Remedy: "emulate sx1276, nrf24 or rnode",
		}
	}
}

// openRadio opens a node's radio once, for a command that uses it without an agent.
func openRadio(ctx context.Context, node *config.Node, t *config.Template) (radio hal.Radio, release func(), err error) {
	var key frame.Key
	if node.Emulated {
		if key, err = config.ReadNetworkKey(string(node.KeyFile)); err != nil {
			return nil, nil, err
		}
	}
	open, releaseOpener, err := radioOpener(ctx, node, t, key)
	if err != nil {
		return nil, nil, err
	}
	if radio, err = open(); err != nil {
		releaseOpener()
		return nil, nil, err
	}
	return radio, func() {
		_ = radio.Close() // the command's own result matters more
		releaseOpener()
	}, nil
}
