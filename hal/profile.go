package hal

import (
	"math"
	"time"
)

// Modem is a way of putting bits on the air.
type Modem string

// The modems that Dipper knows.
const (
	LoRa       Modem = "lora"
	FSK        Modem = "fsk"        // SX127x packet mode
	ShockBurst Modem = "shockburst" // nRF24 and nRF5: fixed 32-byte packets, no control field
	Ideal      Modem = "ideal"      // simulation only
)

// HostSlack is how late a Linux process may be in answering a frame.
const HostSlack = 20 * time.Millisecond

// Profile is how a network uses the air. Drivers, the MAC and the simulator all derive their
// timing from it, so every node of a network needs the same one.
type Profile struct {
	Modem     Modem
	Bandwidth Hertz   // occupied by one channel
	Bitrate   Bitrate // of every modem but LoRa

	SF         int  // LoRa spreading factor
	CodingRate int  // LoRa: 5 to 8, for 4/5 to 4/8
	Preamble   int  // LoRa symbols
	LowRate    bool // LoRa low data rate optimisation

	// RNode follows the stock RNode firmware: one header byte before each frame, and a radio that
	// does its own CSMA and never says when it has sent.
	RNode bool

	FrameTime time.Duration // Ideal: every frame lasts this long, whatever its size

	NoiseFloor DBm // of the receiver on a silent channel
	MinSINR    DB  // that a frame needs over noise and jamming
	Capture    DB  // that a frame needs over other frames of the same modulation

	// Slack is how late the slowest host may answer. Timeouts include it.
	Slack time.Duration
}

// Packet layouts that drivers must program.
const (
	LoRaSyncWord     = 0x12
	FSKPreambleBytes = 5
	FSKSyncBytes     = 3
	FSKSyncWord      = 0x2DD4B6
	FSKPacket        = 63 // what the SX127x's FIFO holds beside the length byte
	ShockBurstPacket = 32
	// ShockBurstAddress is shared by all nodes. It neither continues the preamble nor reads the
	// same with its bits reversed.
	ShockBurstAddress = 0xD1993E72C6
)

// FragmentGap separates the packets of one frame, so that a host can empty a small FIFO in time.
const FragmentGap = 2 * time.Millisecond

// LoRaProfile is LoRa with an explicit header, a CRC and coding rate 4/5.
func LoRaProfile(sf int, bandwidth Hertz) Profile {
	p := Profile{
		Modem: LoRa, SF: sf, Bandwidth: bandwidth, CodingRate: 5, Preamble: 8,
		NoiseFloor: thermalFloor(bandwidth), MinSINR: DB(10 - 2.5*float64(sf)), Capture: 6,
		Slack: HostSlack,
	}
	p.LowRate = p.SymbolTime() > 16*time.Millisecond
	return p
}

// RNodeProfile is LoRa as the stock RNode firmware sends it.
func RNodeProfile(sf int, bandwidth Hertz) Profile {
	p := LoRaProfile(sf, bandwidth)
	p.RNode = true
	symbol := p.SymbolTime()
	// The firmware truncates the symbol time before it applies Semtech's rule.
	p.LowRate = symbol.Truncate(time.Millisecond) > 16*time.Millisecond
	p.Preamble = max(18, int((p.rnodeBeat()+symbol-1)/symbol))
	return p
}

// FSKProfile is GFSK with a deviation of half the bit rate.
func FSKProfile(rate Bitrate) Profile {
	bandwidth := 2 * Hertz(rate)
	return Profile{
		Modem: FSK, Bitrate: rate, Bandwidth: bandwidth,
		NoiseFloor: thermalFloor(bandwidth), MinSINR: 12, Capture: 9, Slack: HostSlack,
	}
}

// ShockBurstProfile is the packet format that nRF24L01+ chips, their clones and nRF5 chips share,
// at 250 kb/s or 1 Mb/s.
func ShockBurstProfile(rate Bitrate) Profile {
	sensitivity, ratio := DBm(-85), DB(9)
	if rate < Mbps {
		sensitivity, ratio = -94, 12
	}
	return Profile{
		Modem: ShockBurst, Bitrate: rate, Bandwidth: MHz,
		NoiseFloor: sensitivity.Plus(-ratio), MinSINR: ratio, Capture: ratio, Slack: HostSlack,
	}
}

// IdealProfile is a radio with no host to wait for. Give it either a rate or a frame time.
func IdealProfile(rate Bitrate, frameTime time.Duration, floor DBm, minSINR DB) Profile {
	return Profile{
		Modem: Ideal, Bitrate: rate, FrameTime: frameTime,
		NoiseFloor: floor, MinSINR: minSINR, Capture: minSINR,
	}
}

// thermalFloor assumes a noise figure of 6 dB.
func thermalFloor(bandwidth Hertz) DBm {
	return DBm(-174 + 10*math.Log10(float64(bandwidth)) + 6)
}

// Sensitivity is the weakest frame that a silent channel lets through.
func (p *Profile) Sensitivity() DBm { return p.NoiseFloor.Plus(p.MinSINR) }

// PacketSize is the most that one packet holds, or zero if any frame fits one.
func (p *Profile) PacketSize() int {
	switch p.Modem {
	case FSK:
		return FSKPacket
	case ShockBurst:
		return ShockBurstPacket
	default:
		return 0
	}
}

// Waveform is what a receiver must have in common with a transmitter, beside the frequency.
type Waveform struct {
	Modem     Modem
	SF        int
	Bandwidth Hertz // LoRa only
	LowRate   bool
	Bitrate   Bitrate
	Sync      uint64 // the sync word or address
	Variant   uint32 // nonzero for any other departure from Dipper's packet format
}

// Waveform is what a chip model derives from registers set up for this profile.
func (p *Profile) Waveform() Waveform {
	switch p.Modem {
	case LoRa:
		return Waveform{Modem: LoRa, SF: p.SF, Bandwidth: p.Bandwidth, LowRate: p.LowRate, Sync: LoRaSyncWord}
	case FSK:
		const clock = 32 * Mbps // the chip divides it by a whole number
		return Waveform{Modem: FSK, Bitrate: clock / ((clock + p.Bitrate/2) / p.Bitrate), Sync: FSKSyncWord}
	case ShockBurst:
		return Waveform{Modem: ShockBurst, Bitrate: p.Bitrate, Sync: ShockBurstAddress}
	default:
		return Waveform{Modem: p.Modem, Bitrate: p.Bitrate}
	}
}
