package sx127x

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/dipper-radio/dipper/hal"
)

// The range of the PA_BOOST pin, which is the only output that common modules connect.
// The chip can reach 20 dBm, but is rated for that only 1% of the time.
const (
	MinPower hal.DBm = 2
	MaxPower hal.DBm = 17
)

// The range of FSK with a deviation of half the bit rate.
const (
	MinBitrate hal.Bitrate = 1200
	MaxBitrate             = 250 * hal.Kbps
)

const crystal = 32 * hal.MHz

// settling is how long after entering receive mode the chip's mode and level mean nothing.
const settling = time.Millisecond

// Bandwidths lists those of LoRa from code 6 on. Narrower ones need a steadier crystal than modules have.
var Bandwidths = []hal.Hertz{62_500, 125 * hal.KHz, 250 * hal.KHz, 500 * hal.KHz}

const firstBandwidthCode = 6

// Capabilities is what the radio offers with a setup that passes [Check].
func Capabilities(s hal.Setup) hal.Capabilities {
	power := min(hal.DBm(math.Floor(float64(s.Power))), MaxPower)
	return hal.Capabilities{Power: power, LevelEvery: time.Millisecond, Retune: settling}
}

// Check returns a [*hal.SetupError] for a setup that the chip cannot follow.
func Check(s hal.Setup) error {
	mistake := func(setting, value, remedy string) error {
		return &hal.SetupError{Setting: setting, Problem: fmt.Sprintf("an SX127x cannot work with %s %s", setting, value), Remedy: remedy}
	}
	switch p := s.Profile; {
	case p.Modem != hal.LoRa && p.Modem != hal.FSK:
		return mistake("modem", string(p.Modem), "use lora or fsk")
	case p.Modem == hal.LoRa && (p.SF < 7 || p.SF > 12):
		return mistake("sf", strconv.Itoa(p.SF), "use 7 to 12")
	case p.Modem == hal.LoRa && !slices.Contains(Bandwidths, p.Bandwidth):
		return mistake("bandwidth", p.Bandwidth.String(), fmt.Sprintf("use one of %v", Bandwidths))
	case p.Modem == hal.FSK && (p.Bitrate < MinBitrate || p.Bitrate > MaxBitrate):
		return mistake("bitrate", p.Bitrate.String(), fmt.Sprintf("use %v to %v", MinBitrate, MaxBitrate))
	case !(s.Power >= MinPower):
		return mistake("power", s.Power.String(), fmt.Sprintf("use %v to %v", MinPower, MaxPower))
	}
	return checkChannel(s.Channel)
}

func checkChannel(f hal.Hertz) error {
	within := func(low, high hal.Hertz) bool { return f >= low*hal.MHz && f <= high*hal.MHz }
	if within(137, 175) || within(410, 525) || within(862, 1020) {
		return nil
	}
	return &hal.SetupError{
		Setting: "channels",
		Problem: fmt.Sprintf("an SX127x cannot tune to %v", f),
		Remedy:  "choose a channel in the module's band, within 137-175, 410-525 or 862-1020 MHz",
	}
}

// highBand reports whether a frequency uses the chip's HF port.
func highBand(f hal.Hertz) bool { return f > 525*hal.MHz }

// steps converts a frequency to the synthesiser's unit of about 61 Hz.
func steps(f hal.Hertz) uint32 { return uint32((f<<19 + crystal/2) / crystal) }

func threeBytes(v uint32) [3]byte { return [3]byte{byte(v >> 16), byte(v >> 8), byte(v)} }
