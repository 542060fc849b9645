package nrf24

import (
	"fmt"
	"time"

	"github.com/dipper-radio/dipper/hal"
)

// The chip's power comes in four steps.
const (
	MinPower  hal.DBm = -18
	MaxPower  hal.DBm = 0
	powerStep         = 6
)

// Threshold is the one level that the chip can compare the channel with.
const Threshold hal.DBm = -64

const firstChannel, lastChannel = 2400 * hal.MHz, 2525 * hal.MHz

// The chip's own delays.
const (
	powerUp    = 5 * time.Millisecond   // with the slowest crystal
	settling   = 130 * time.Microsecond // into receive or transmit mode
	levelValid = settling + 40*time.Microsecond
)

// Capabilities is what the radio offers with a setup that passes [Check].
func Capabilities(s hal.Setup) hal.Capabilities {
	return hal.Capabilities{
		Power:      MinPower + hal.DBm(powerCode(s.Power)*powerStep),
		LevelEvery: time.Millisecond, OneBit: true, Threshold: Threshold, Retune: levelValid,
	}
}

func powerCode(power hal.DBm) byte { return byte((min(power, MaxPower) - MinPower) / powerStep) }

// Check returns a [*hal.SetupError] for a setup that the chip cannot follow.
func Check(s hal.Setup) error {
	switch p := s.Profile; {
	case p.Modem != hal.ShockBurst:
		return &hal.SetupError{Setting: "modem", Problem: fmt.Sprintf("an nRF24 has no %s modem", p.Modem), Remedy: "leave radio.modem out"}
	case p.Bitrate != 250*hal.Kbps && p.Bitrate != hal.Mbps:
		return &hal.SetupError{Setting: "bitrate", Problem: fmt.Sprintf("an nRF24 cannot work at %v", p.Bitrate), Remedy: "use 250kbps or 1Mbps"}
	case !(s.Power >= MinPower):
		return &hal.SetupError{Setting: "power", Problem: fmt.Sprintf("an nRF24 cannot send with %v", s.Power), Remedy: "use -18dBm, -12dBm, -6dBm or 0dBm"}
	}
	return checkChannel(s.Channel)
}

func checkChannel(f hal.Hertz) error {
	if f < firstChannel || f > lastChannel || f%hal.MHz != 0 {
		return &hal.SetupError{
			Setting: "channels",
			Problem: fmt.Sprintf("an nRF24 cannot tune to %v", f),
			Remedy:  "choose a whole number of MHz, such as 2476MHz",
		}
	}
	return nil
}
