package board

import (
	"fmt"
	"strings"

	"github.com/dipper-radio/dipper/hal"
)

// Pin is a GPIO line by its BCM number.
type Pin int

// NoPin is a signal that is not connected. GPIO0 itself belongs to a HAT's ID memory.
const NoPin Pin = 0

const firstPin, lastPin Pin = 2, 27

func (p Pin) String() string {
	if p == NoPin {
		return "none"
	}
	return fmt.Sprintf("GPIO%d", int(p))
}

// Wiring is how a radio is connected. Errors name its fields as the settings spi, chip_select,
// reset, interrupt, enable and serial.
type Wiring struct {
	SPI        string // such as /dev/spidev0.1
	ChipSelect Pin    // only where it is not the SPI device's own
	Reset      Pin    // SX127x; optional
	Interrupt  Pin    // DIO0 of an SX127x or IRQ of an nRF24; optional
	Enable     Pin    // CE of an nRF24

	Serial string // such as /dev/serial/by-id/…
}

// Check returns a [*hal.SetupError] for wiring with which a real chip cannot work.
func (w Wiring) Check(chip Chip) error {
	switch {
	case chip.OnSerial() && w.Serial == "":
		return mistake("serial", "the radio has no serial device", "set radio.serial to its entry in /dev/serial/by-id/")
	case chip.OnSerial():
		return nil
	case w.SPI == "":
		return mistake("spi", "the radio has no SPI device", "set radio.board to a preset, or radio.spi to a device such as /dev/spidev0.0")
	case chip == NRF24 && w.Enable == NoPin:
		return mistake("enable", "an nRF24 cannot work without its CE pin", "set radio.enable to the BCM number of the GPIO that CE is wired to")
	}
	return w.checkPins()
}

func (w Wiring) checkPins() error {
	users := busPins(w.SPI)
	for _, use := range []struct {
		setting string
		pin     Pin
	}{{"chip_select", w.ChipSelect}, {"reset", w.Reset}, {"interrupt", w.Interrupt}, {"enable", w.Enable}} {
		switch user, taken := users[use.pin]; {
		case use.pin == NoPin:
			continue
		case use.pin < firstPin || use.pin > lastPin:
			return mistake(use.setting, fmt.Sprintf("the Pi's header has no free %v", use.pin),
				fmt.Sprintf("give a BCM number from %d to %d, not a header position", firstPin, lastPin))
		case taken && use.setting == "chip_select":
			return mistake(use.setting, fmt.Sprintf("%v already belongs to %s", use.pin, user),
				"leave radio.chip_select out: GPIO8 selects /dev/spidev0.0 and GPIO7 /dev/spidev0.1")
		case taken:
			return mistake(use.setting, fmt.Sprintf("%v is wanted by both radio.%s and %s", use.pin, use.setting, user),
				"give each signal a pin of its own")
		}
		users[use.pin] = "radio." + use.setting
	}
	return nil
}

// busPins returns the pins that the kernel holds while an SPI device exists.
func busPins(device string) map[Pin]string {
	var pins []Pin
	switch {
	case strings.HasPrefix(device, "/dev/spidev0."):
		pins = []Pin{7, 8, 9, 10, 11}
	case strings.HasPrefix(device, "/dev/spidev1."):
		pins = []Pin{18, 19, 20, 21}
	}
	users := map[Pin]string{}
	for _, pin := range pins {
		users[pin] = "the SPI bus"
	}
	return users
}

func mistake(setting, problem, remedy string) error {
	return &hal.SetupError{Setting: setting, Problem: problem, Remedy: remedy}
}
