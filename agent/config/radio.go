package config

import (
	"time"

	"github.com/dipper-radio/dipper/hal"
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

	Power         hal.DBm     `yaml:"power" range:"-60dBm..60dBm"` // unknown: the most that chip and region allow
	AmplifierGain hal.DB      `yaml:"amplifier_gain" range:"0dB..60dB"`
	AntennaGain   hal.DB      `yaml:"antenna_gain" range:"-60dB..60dB"`
	Region        string      `yaml:"region"`
	Channels      []hal.Hertz `yaml:"channels,required" range:"1MHz..100GHz"`

	// The ideal chip's own keys.
	FrameTime  time.Duration `yaml:"frame_time" range:"1us..10s"`
	NoiseFloor hal.DBm       `yaml:"noise_floor" range:"-174dBm..0dBm"`
	MinSINR    hal.DB        `yaml:"min_sinr" range:"-40dB..60dB"`
}

// SetDefaults marks the levels as not given, since zero is a level like any other.
func (r *Radio) SetDefaults() {
	*r = Radio{Power: hal.UnknownLevel(), NoiseFloor: hal.UnknownLevel(), MinSINR: hal.UnknownSNR()}
}
