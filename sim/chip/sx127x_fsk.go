package chip

import (
	"slices"
	"time"

	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/virtual"
)

// The FSK page, and the shared registers that only FSK uses.
const (
	fskBitrate        = 0x02
	fskFdev           = 0x04
	fskRxConfig       = 0x0D
	fskRssi           = 0x11
	fskRxBw           = 0x12
	fskPreambleDetect = 0x1F
	fskPreamble       = 0x25
	fskSyncConfig     = 0x27
	fskSyncValue      = 0x28
	fskConfig1        = 0x30
	fskConfig2        = 0x31
	fskMaxLength      = 0x32
	fskFifoThresh     = 0x35
	fskImageCal       = 0x3B
	fskIrq1           = 0x3E
	fskIrq2           = 0x3F

	fskFIFOSize = 64
)

type fskModem struct {
	chip *SX127x
	reg  [sxLastPage + 1]byte
	fifo []byte

	overrun, sent, ready, crcOK bool
	halted                      bool // after a packet, for want of automatic restart
	calibratingUntil            time.Time
}

// newFSKModem has the values that silicon holds after reset, not those that the datasheet recommends.
func newFSKModem(c *SX127x) fskModem {
	return fskModem{chip: c, reg: [...]byte{
		fskRxConfig: 0x08, fskRxBw: 0x15, 0x13: 0x0B, fskPreambleDetect: 0x40, fskPreamble + 1: 0x03,
		fskSyncConfig: 0x93, fskSyncValue: 0x55, 0x55, 0x55, 0x55, 0x55, 0x55, 0x55, 0x55,
		fskConfig1: 0x90, fskConfig2: 0x40, fskMaxLength: 0x40, fskFifoThresh: 0x1F, fskImageCal: 0x82, sxLastPage: 0,
	}}
}

func (m *fskModem) read(now time.Time, address byte) byte {
	switch address {
	case sxFIFO:
		return m.pop(now)
	case fskRssi:
		reading, valid := m.chip.sense(now)
		return flag(valid, saturated(-2*float64(reading.Level)))
	case fskImageCal:
		return m.reg[address] | flag(now.Before(m.calibratingUntil), 0x20)
	case fskIrq1:
		return 0x80 | flag(m.ready || m.underWay(), 0x03)
	case fskIrq2:
		n := len(m.fifo)
		return flag(n == fskFIFOSize, 0x80) | flag(n == 0, 0x40) | flag(m.overThreshold(), 0x20) |
			flag(m.overrun, 0x10) | flag(m.sent, 0x08) | flag(m.ready, 0x04) | flag(m.crcOK, 0x02)
	default:
		return m.reg[address]
	}
}

func (m *fskModem) underWay() bool {
	return m.chip.mode() == sxRX && !m.ready && m.chip.port.Sense().Receiving
}

func (m *fskModem) overThreshold() bool { return len(m.fifo) > int(bits(m.reg[fskFifoThresh], 5, 0)) }

func (m *fskModem) pop(now time.Time) (v byte) {
	if len(m.fifo) > 0 {
		v, m.fifo = m.fifo[0], m.fifo[1:]
	}
	if len(m.fifo) == 0 {
		m.empty(now)
	}
	return v
}

// empty clears the FIFO, which also restarts a receiver that was holding a packet.
func (m *fskModem) empty(now time.Time) {
	if m.ready {
		m.chip.rxSince, m.halted = now, bits(m.reg[fskSyncConfig], 7, 6) == 0
	}
	m.fifo, m.overrun, m.ready, m.crcOK = nil, false, false, false
}

func (m *fskModem) write(now time.Time, address, v byte) {
	switch address {
	case sxFIFO:
		if m.overrun = m.overrun || len(m.fifo) == fskFIFOSize; !m.overrun {
			m.fifo = append(m.fifo, v)
		}
	case fskIrq2:
		if bit(v, 4) { // the other flags cannot be written
			m.empty(now)
		}
	case fskImageCal:
		m.reg[address] = v &^ 0x60
		if bit(v, 6) && m.chip.mode() == sxStandby && !m.chip.isLoRa() {
			m.chip.calibrated, m.calibratingUntil = m.chip.frequency, now.Add(10*time.Millisecond)
		}
	case fskRssi, fskIrq1:
	default:
		m.chip.configuring(address)
		m.reg[address] = v
	}
}

func (m *fskModem) changeMode(from, to byte) {
	if time.Now().Before(m.calibratingUntil) {
		m.chip.misuse("standby is left during image calibration")
	}
	if from == sxTX || to == sxRX || to == sxSleep {
		m.empty(m.chip.rxSince)
		m.sent, m.halted = false, false
	}
}

func (m *fskModem) bitrate() hal.Bitrate {
	return sxCrystal / hal.Bitrate(max(1, word(m.chip.shared[fskBitrate:])))
}

func (m *fskModem) syncBytes() int {
	return int(flag(bit(m.reg[fskSyncConfig], 4), 1+bits(m.reg[fskSyncConfig], 2, 0)))
}

func (m *fskModem) waveform() hal.Waveform {
	w := hal.Waveform{Modem: hal.FSK, Bitrate: m.bitrate()}
	for _, b := range m.reg[fskSyncValue:][:m.syncBytes()] {
		w.Sync = w.Sync<<8 | uint64(b)
	}
	// Dipper's format: variable length, whitening and the CCITT CRC, in packet mode, without OOK.
	const format, keepBad = 0xD0, 0x08
	w.Variant = uint32(m.reg[fskConfig1]&^keepBad^format) | uint32(m.reg[fskConfig2]^0x40)<<8 |
		uint32(bits(m.chip.shared[sxOpMode], 6, 5))<<16
	return w
}

func (m *fskModem) bytes(n int) time.Duration {
	return 8 * time.Duration(n*word(m.chip.shared[fskBitrate:])) * time.Second / sxCrystal
}

// afterPreamble counts the bytes of sync word, length, payload and CRC.
func (m *fskModem) afterPreamble(length int) int {
	return m.syncBytes() + 1 + length + int(flag(bit(m.reg[fskConfig1], 4), 2))
}

func (m *fskModem) outgoing() ([]byte, time.Duration) {
	starts := bit(m.reg[fskFifoThresh], 7) || m.overThreshold()
	if !starts || len(m.fifo) == 0 || int(m.fifo[0]) >= len(m.fifo) {
		return nil, 0 // it waits, keyed, for more bytes
	}
	data := slices.Clone(m.fifo[1:][:m.fifo[0]])
	m.fifo = nil
	return data, m.bytes(word(m.reg[fskPreamble:]) + m.afterPreamble(len(data)))
}

// finishTX leaves the transmitter keyed.
func (m *fskModem) finishTX() { m.sent = true }

// demodulates reports whether the receiver starts on a preamble and its filter passes the signal.
func (m *fskModem) demodulates() bool {
	mantissa, exponent := int64(bits(m.reg[fskRxBw], 4, 3)), bits(m.reg[fskRxBw], 2, 0)
	filter := sxCrystal / ((16 + 4*mantissa) << (exponent + 2))
	deviation := int64(word(m.chip.shared[fskFdev:])) * sxCrystal >> 19
	const slop = 1.01
	return bits(m.reg[fskRxConfig], 2, 0) == 6 && bit(m.reg[fskPreambleDetect], 7) &&
		slop*float64(filter) >= float64(deviation+int64(m.bitrate())/2)
}

func (m *fskModem) receive(now time.Time, a virtual.Arrival) {
	detector := 1 + int(bits(m.reg[fskPreambleDetect], 6, 5))
	missed := now.Sub(m.chip.rxSince) < m.bytes(detector+m.afterPreamble(len(a.Data)))
	dropped := len(a.Data) > int(m.reg[fskMaxLength]) || a.Damaged && !bit(m.reg[fskConfig1], 3)
	if m.ready || m.halted || missed || dropped || !m.demodulates() {
		return
	}
	if a.Damaged {
		a.Data = garbled(a.Data)
	}
	m.fifo = append([]byte{byte(len(a.Data))}, a.Data...)
	if m.chip.fault == ImpossibleLength {
		m.fifo[0] = flag(len(a.Data)%2 == 0, 0xFF)
	}
	if m.overrun = len(m.fifo) > fskFIFOSize; m.overrun {
		m.fifo = m.fifo[:fskFIFOSize]
		return
	}
	m.ready, m.crcOK = true, !a.Damaged
}

func (m *fskModem) dio0(mapping byte) bool { return mapping == 0 && (m.ready || m.sent) }

// word reads a register pair, most significant byte first.
func word(pair []byte) int { return int(pair[0])<<8 | int(pair[1]) }
