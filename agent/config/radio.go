package config

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/board"
)

// Chip is a kind of radio.
type Chip string

// The chips that Dipper drives or simulates.
const (
	SX1276 Chip = "sx1276"
	SX1277 Chip = "sx1277"
	SX1278 Chip = "sx1278"
	NRF24  Chip = "nrf24"
	NRF5   Chip = "nrf5"
	RNode  Chip = "rnode"
	Ideal  Chip = "ideal"
)

// Radio is the "radio" section as the user wrote it. [Template] has what follows from it.
type Radio struct {
	Board string `yaml:"board"` // a preset for the chip and its wiring
	Chip  Chip   `yaml:"chip" oneof:"sx1276 sx1277 sx1278 nrf24 nrf5 rnode ideal"`

	Modem     hal.Modem   `yaml:"modem" oneof:"lora fsk"`
	SF        int         `yaml:"sf" range:"7..12"`
	Bandwidth hal.Hertz   `yaml:"bandwidth" range:"1kHz..1GHz"`
	Bitrate   hal.Bitrate `yaml:"bitrate" range:"100bps..1Gbps"`

	// Profile "rnode" makes an SX127x on SPI send as the RNode firmware does.
	Profile string `yaml:"profile" oneof:"dipper rnode"`

	// Slack is how late the network's slowest host may answer; zero leaves the profile's own.
	Slack time.Duration `yaml:"slack" range:"1us..10s"`

	Power         hal.DBm     `yaml:"power" range:"-60dBm..60dBm"`      // unknown: the chip's usual, within the region's limit
	AmplifierGain hal.DB      `yaml:"amplifier_gain" range:"0dB..60dB"` // unknown: the board's
	AntennaGain   hal.DB      `yaml:"antenna_gain" range:"-60dB..60dB"`
	Region        string      `yaml:"region"`
	Channels      []hal.Hertz `yaml:"channels,required" range:"1MHz..100GHz"`

	// Wiring, which overrides the board's.
	SPI        string `yaml:"spi"`
	ChipSelect *Pin   `yaml:"chip_select"`
	Reset      *Pin   `yaml:"reset"`
	Interrupt  *Pin   `yaml:"interrupt"`
	Enable     *Pin   `yaml:"enable"`
	Serial     string `yaml:"serial"`

	// The ideal chip's own keys.
	FrameTime  time.Duration `yaml:"frame_time" range:"1us..10s"`
	NoiseFloor hal.DBm       `yaml:"noise_floor" range:"-174dBm..0dBm"`
	MinSINR    hal.DB        `yaml:"min_sinr" range:"-40dB..60dB"`
}

// SetDefaults marks the levels as not given, since zero is a level like any other.
func (r *Radio) SetDefaults() {
	*r = Radio{Power: hal.UnknownLevel(), AmplifierGain: hal.UnknownSNR(), NoiseFloor: hal.UnknownLevel(), MinSINR: hal.UnknownSNR()}
}

// Pin is a GPIO line, written as 25, GPIO25 or none.
type Pin board.Pin

// MarshalText implements [encoding.TextMarshaler].
func (p Pin) MarshalText() ([]byte, error) { return []byte(board.Pin(p).String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (p *Pin) UnmarshalText(text []byte) error {
	name := strings.ToLower(string(text))
	number, err := strconv.ParseUint(strings.TrimPrefix(name, "gpio"), 10, 8)
	if err != nil && name != board.NoPin.String() {
		return fmt.Errorf("%.20q is not a pin; write its BCM number, like 25 or GPIO25, or none", text)
	}
	*p = Pin(number)
	return nil
}

func (p *Pin) or(preset board.Pin) board.Pin {
	if p == nil {
		return preset
	}
	return board.Pin(*p)
}

// hardware lays the user's keys over the board's preset.
func (r *Radio) hardware() (Chip, board.Board, error) {
	var b board.Board
	if r.Board != "" {
		var err error
		if b, err = board.Named(r.Board); err != nil {
			return "", b, err
		}
	}
	chip := cmp.Or(r.Chip, Chip(b.Chip))
	switch spec, known := chips[chip]; {
	case !known:
		return "", b, mistake("chip", "the radio has no chip", "set radio.board to a preset, or radio.chip to sx1276, nrf24, nrf5 or rnode")
	case r.Board != "" && spec.driver != b.Chip:
		return "", b, mistake("chip", fmt.Sprintf("the board %s carries an %s, not an %s", b.Name, b.Chip, chip), "remove radio.chip or radio.board")
	}
	b.Chip = chips[chip].driver
	if r.AmplifierGain.Known() {
		b.AmplifierGain = r.AmplifierGain
	}
	b.Wiring = board.Wiring{
		SPI:        cmp.Or(r.SPI, b.Wiring.SPI),
		ChipSelect: r.ChipSelect.or(b.Wiring.ChipSelect),
		Reset:      r.Reset.or(b.Wiring.Reset),
		Interrupt:  r.Interrupt.or(b.Wiring.Interrupt),
		Enable:     r.Enable.or(b.Wiring.Enable),
		Serial:     r.Serial,
	}
	return chip, b, nil
}

func mistake(setting, problem, remedy string) error {
	return &hal.SetupError{Setting: setting, Problem: problem, Remedy: remedy}
}
