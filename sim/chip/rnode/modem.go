package rnode

import (
	"encoding/binary"
	"math"
	"slices"
	"time"

	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/virtual"
)

const (
	singleMTU    = 254
	splitFlag    = 0x01
	levelOffset  = 157
	modemTimeout = 20 * time.Second
)

var bandwidths = []uint32{7_800, 10_400, 15_600, 20_800, 31_250, 41_700, 62_500, 125_000, 250_000, 500_000}

type settings struct {
	frequency, bandwidth  uint32
	power, sf, codingRate byte
}

func (s settings) complete() bool {
	return s.frequency != 0 && s.bandwidth != 0 && s.power != unset && s.sf != 0
}

// applied is what an SX1276 makes of the settings.
func (s settings) applied() settings {
	s.frequency = uint32(uint64(s.frequency) << 19 / 32e6 * 32e6 >> 19)
	index, _ := slices.BinarySearch(bandwidths, s.bandwidth)
	s.bandwidth = bandwidths[min(index, len(bandwidths)-1)]
	s.power, s.sf = max(s.power, 2), max(s.sf, 6)
	return s
}

func (s settings) symbol() time.Duration { return time.Second << s.sf / time.Duration(s.bandwidth) }

func (s settings) bitrate() float64 {
	return float64(s.sf) * 4 / float64(s.codingRate) / s.symbol().Seconds()
}

// beat is both the shortest preamble and the shortest slot.
func (s settings) beat() time.Duration {
	if s.bitrate() > 30e3 {
		return 6 * time.Millisecond
	}
	return 24 * time.Millisecond
}

func (s settings) slot() time.Duration {
	return min(max(12*s.symbol(), s.beat()), 100*time.Millisecond)
}

func (s settings) preamble() float64 {
	return max(18, math.Ceil(float64(s.beat())/float64(s.symbol())))
}

func (s settings) lowRate() bool { return s.symbol().Milliseconds() > 16 }

// airtime takes the preamble as nominal. A real SX127x board sends four symbols fewer.
func (s settings) airtime(size int) time.Duration {
	sf := float64(s.sf)
	blocks := math.Ceil((8*float64(size) - 4*sf + 44) / (4 * (sf - 2*float64(flag(s.lowRate())))))
	return time.Duration((s.preamble() + 4.25 + 8 + max(0, blocks)*float64(s.codingRate)) * float64(s.symbol()))
}

func (s settings) tuning() virtual.Tuning {
	return virtual.Tuning{
		Frequency: hal.Hertz(s.frequency),
		Waveform:  hal.Waveform{Modem: hal.LoRa, SF: int(s.sf), Bandwidth: hal.Hertz(s.bandwidth), LowRate: s.lowRate(), Sync: 0x12},
	}
}

func (f *firmware) startRadio() {
	if f.variant.Unprovisioned || !f.wanted.complete() {
		return
	}
	f.modem, f.online = f.wanted.applied(), true
	f.access, f.meter = access{}, meter{began: time.Now()}
	f.port.Listen(f.modem.tuning())
	if m := f.modem; !f.variant.AVR {
		f.reply(0x26, words(
			float64(m.symbol().Microseconds()), 1/m.symbol().Seconds(), m.preamble(),
			m.preamble()*m.symbol().Seconds()*1e3, float64(m.slot().Milliseconds()), float64(2*m.slot().Milliseconds()))...)
	}
	f.reply(0x06, 0x01)
	f.delay(blinkTime)
}

func (f *firmware) stopRadio() {
	f.modem, f.online = settings{}, false
	f.port.Listen(virtual.Tuning{})
}

func words(numbers ...float64) (data []byte) {
	for _, number := range numbers {
		data = binary.BigEndian.AppendUint16(data, uint16(int(number)))
	}
	return data
}

// transmit sends a frame in one packet, or in two that carry the same header.
func (f *firmware) transmit(frame []byte) {
	header := byte(f.random.Uint32())&0xF0 | flag(len(frame) > singleMTU)
	for piece := range slices.Chunk(frame, singleMTU) {
		if f.StuckTransmitter.Load() {
			f.giveUp()
		}
		if f.ctx.Err() != nil {
			return
		}
		airtime := f.modem.airtime(1 + len(piece))
		f.port.Send(virtual.Packet{
			Tuning: f.modem.tuning(), Power: hal.DBm(f.modem.power), Airtime: airtime,
			Data: append([]byte{header}, piece...),
		})
		f.delay(airtime)
		f.meter.spend(airtime)
	}
}

// giveUp waits for the modem while it is stuck, and restarts the board if that lasts too long.
func (f *firmware) giveUp() {
	for began := time.Now(); f.StuckTransmitter.Load() && f.ctx.Err() == nil; f.delay(100 * time.Millisecond) {
		if time.Since(began) > modemTimeout {
			f.reply(0x90, 0x06)
			f.reply(0x90, 0x02)
			f.restart()
		}
	}
}

func (f *firmware) receive(a virtual.Arrival) {
	if !f.online || a.Damaged || len(a.Data) == 0 {
		return
	}
	header, frame, held := a.Data[0], a.Data[1:], f.half
	f.half = nil
	if header&splitFlag != 0 {
		if held == nil || held[0]>>4 != header>>4 {
			f.half = a.Data
			return
		}
		frame = append(held[1:], frame...)
	}
	level := float64(a.Level)
	if a.SNR >= 0 {
		// The chip's register counts 15 for every 16 dB. The firmware corrects that in the wrong order.
		level = 1.066 * (math.Round((level+levelOffset)*15/16) - levelOffset)
	}
	f.reply(0x23, levelByte(level))
	f.reply(0x24, byte(int8(min(max(4*a.SNR, math.MinInt8), math.MaxInt8))))
	f.reply(0x00, frame...)
}

func levelByte(level float64) byte { return byte(int(math.Round(level)) + levelOffset) }
