package board_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/board"
)

func TestPresetsAreSoundlyWired(t *testing.T) {
	for _, name := range board.Names() {
		b, err := board.Named(strings.ToUpper(name))
		if err != nil {
			t.Fatal(err)
		}
		if err := b.Wiring.Check(b.Chip); (err != nil) != b.Chip.OnSerial() {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestBoardOfAnotherChipIsExplained(t *testing.T) {
	if _, err := board.Named("waveshare-sx1262"); err == nil || !strings.Contains(err.Error(), "SX126x") {
		t.Errorf("got %v", err)
	}
}

func TestMistakesInWiring(t *testing.T) {
	const spi = "/dev/spidev0.0"
	for _, c := range []struct {
		chip   board.Chip
		wiring board.Wiring
		blames string
	}{
		{board.SX1276, board.Wiring{}, "spi"},
		{board.RNode, board.Wiring{SPI: spi}, "serial"},
		{board.NRF24, board.Wiring{SPI: spi}, "enable"},
		{board.NRF24, board.Wiring{SPI: spi, Enable: 8}, "enable"}, // CE is not the Pi's CE0
		{board.SX1276, board.Wiring{SPI: spi, Reset: 22, Interrupt: 22}, "interrupt"},
		{board.SX1276, board.Wiring{SPI: spi, ChipSelect: 7}, "chip_select"},
		{board.SX1276, board.Wiring{SPI: spi, Reset: 40}, "reset"},
		{board.SX1276, board.Wiring{SPI: "/dev/spidev1.0", Reset: 20}, "reset"},
	} {
		if err, ok := errors.AsType[*hal.SetupError](c.wiring.Check(c.chip)); !ok || err.Setting != c.blames {
			t.Errorf("%+v gave %v", c, err)
		}
	}
}
