// Package board says how radios are wired to a Raspberry Pi, and has presets for known boards.
package board

import (
	"fmt"
	"strings"

	"github.com/dipper-radio/dipper/hal"
)

// Chip names a driver.
type Chip string

// The chips that have a driver.
const (
	SX1276 Chip = "sx1276" // also the SX1277, SX1278 and HopeRF's RFM95 to RFM98
	NRF24  Chip = "nrf24"
	NRF5   Chip = "nrf5" // running firmware-bridge
	RNode  Chip = "rnode"
)

// OnSerial reports whether the chip is reached over a serial line and not SPI.
func (c Chip) OnSerial() bool { return c == NRF5 || c == RNode }

// Board is a preset. A serial board leaves its device to the user, because names differ by host.
type Board struct {
	Name    string
	Product string
	Chip    Chip
	Wiring  Wiring

	// AmplifierGain is what the board adds to the chip's output. Band rules count it.
	AmplifierGain hal.DB
}

// All lists the presets.
func All() []Board {
	const spi0, spi1 = "/dev/spidev0.0", "/dev/spidev0.1"
	return []Board{
		{"adafruit-rfm95-bonnet", "Adafruit LoRa Radio Bonnet (RFM95W or RFM96W)", SX1276, Wiring{SPI: spi1, Reset: 25, Interrupt: 22}, 0},
		{"dragino-lora-hat", "Dragino LoRa/GPS HAT", SX1276, Wiring{SPI: spi0, ChipSelect: 25, Reset: 17, Interrupt: 4}, 0},
		{"uputronics-ce0", "Uputronics LoRa board, module on CE0", SX1276, Wiring{SPI: spi0, Interrupt: 25}, 0},
		{"uputronics-ce1", "Uputronics LoRa board, module on CE1", SX1276, Wiring{SPI: spi1, Interrupt: 16}, 0},
		{"elecrow-rfm95", "Elecrow LoRa RFM95 IoT board", SX1276, Wiring{SPI: spi1, Reset: 22, Interrupt: 25}, 0},
		{"nrf24", "nRF24L01+ module", NRF24, Wiring{SPI: spi0, Enable: 22, Interrupt: 24}, 0},
		{"nrf24-pa-lna", "nRF24L01+ module with an amplifier", NRF24, Wiring{SPI: spi0, Enable: 22, Interrupt: 24}, 20},
		{"nrf24-beside-bonnet", "nRF24L01+ module on a Pi that also has an Adafruit Bonnet", NRF24, Wiring{SPI: spi0, Enable: 17, Interrupt: 27}, 0},
		{"microbit-v1", "BBC micro:bit v1 with firmware-bridge", NRF5, Wiring{}, 0},
		{"microbit-v2", "BBC micro:bit v2 with firmware-bridge", NRF5, Wiring{}, 0},
		{"nrf52-dk", "Nordic nRF52 DK with firmware-bridge", NRF5, Wiring{}, 0},
		{"nrf52840-dk", "Nordic nRF52840 DK with firmware-bridge", NRF5, Wiring{}, 0},
		{"rnode", "any board with stock RNode firmware", RNode, Wiring{}, 0},
	}
}

// Names lists the presets' names.
func Names() []string {
	var names []string
	for _, b := range All() {
		names = append(names, b.Name)
	}
	return names
}

// Named finds a preset, whatever the case of its name, or returns a [*hal.SetupError].
func Named(name string) (Board, error) {
	for _, b := range All() {
		if strings.EqualFold(b.Name, name) {
			return b, nil
		}
	}
	problem := fmt.Sprintf("there is no board %q", name)
	for _, maker := range []string{"waveshare", "meshadv", "rak", "sx126"} {
		if strings.Contains(strings.ToLower(name), maker) {
			problem += ", and Dipper has no SPI driver for SX126x or SX130x chips"
			break
		}
	}
	return Board{}, &hal.SetupError{Setting: "board", Problem: problem, Remedy: "choose one of " + strings.Join(Names(), ", ")}
}
