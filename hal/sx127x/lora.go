package sx127x

import (
	"slices"
	"time"

	"github.com/dipper-radio/dipper/hal"
)

const loraFIFOSize = 256

type lora struct{ *Radio }

func (m lora) configure() {
	const (
		crcOn   = 0x04
		agcOn   = 0x04
		lowRate = 0x08
	)
	p := &m.setup.Profile
	bandwidth := firstBandwidthCode + slices.Index(Bandwidths, p.Bandwidth)
	config3 := byte(agcOn)
	if p.LowRate {
		config3 |= lowRate
	}
	m.write(regPARamp, 0x09) // 40 µs
	m.write(loraConfig1, byte(bandwidth<<4|(p.CodingRate-4)<<1))
	m.write(loraConfig2, byte(p.SF<<4|crcOn))
	m.write(loraConfig3, config3)
	m.write16(loraPreamble, uint16(p.Preamble))
	m.write(loraSyncWord, hal.LoRaSyncWord)

	// Without a reset pin these hold whatever the last program left.
	m.write(loraTXBase, 0)
	m.write(loraRXBase, 0)
	m.write(loraIRQMask, 0)
	m.write(loraMaxPayload, 0xFF)
	m.write(loraHopPeriod, 0)
	m.write(loraDetectLevel, 0x0A)
	m.write(loraInvertIQ, 0x27)
	m.write(loraInvertIQ2, 0x1D)
	m.applyErrata()
}

// applyErrata mends the sensitivity at 500 kHz, and spurious reception below it.
func (m lora) applyErrata() {
	const detectSF7Up, automaticIF = 0x43, 0x80
	if m.setup.Profile.Bandwidth < 500*hal.KHz {
		m.write(loraHighBandwidth1, 0x03)
		m.write(loraDetectOptimize, detectSF7Up)
		m.write16(loraIFFrequency, 0x4000)
		return
	}
	trim := byte(0x7F)
	if highBand(m.setup.Channel) {
		trim = 0x64
	}
	m.write(loraHighBandwidth1, 0x02)
	m.write(loraHighBandwidth2, trim)
	m.write(loraDetectOptimize, detectSF7Up|automaticIF)
}

func (lora) lastRegister() byte { return loraHopChannel }

func (m lora) load(packet []byte) {
	m.write(loraFIFOPointer, 0)
	m.write(regFIFO, packet...)
	m.write(loraPayloadLength, byte(len(packet)))
	m.write(regDIOMapping, dio0TXDone)
}

func (lora) sent(regs *snapshot) bool { return regs[loraIRQFlags]&loraTXDone != 0 }

func (m lora) prepareRX() {
	m.write(loraIRQFlags, 0xFF) // nothing is waiting: standby has collected it
	m.write(regDIOMapping, dio0RXDone)
}

func (m lora) collect(regs *snapshot) {
	flags := regs[loraIRQFlags]
	if flags&loraRXDone == 0 {
		return
	}
	m.write(loraIRQFlags, flags)
	var buffer [loraFIFOSize]byte
	var packet []byte
	// Noise can pass for a header that announces no CRC, and the chip then reports no error.
	if flags&loraCRCError == 0 && regs[loraHopChannel]&loraHasCRC != 0 {
		packet = buffer[:regs[loraPacketLength]]
		m.write(loraFIFOPointer, regs[loraPacketStart])
		after := m.readFIFO(packet)
		if after[loraIRQFlags]&loraRXDone != 0 && len(packet)+int(after[loraPacketLength]) > loraFIFOSize {
			packet = nil // the next one has wrapped round over it
		}
	}
	snr := hal.DB(int8(regs[loraPacketSNR])) / 4
	level := m.level(float64(regs[loraPacketRSSI]) * 16 / 15)
	if snr < 0 {
		level = m.level(float64(regs[loraPacketRSSI])).Plus(snr)
	}
	m.link.Accept(&m.setup.Profile, packet, level, snr)
}

// pace looks at least once in the shortest packet's time, because the chip describes only its last.
func (m lora) pace(*snapshot) time.Duration {
	return m.link.Pace(&m.setup.Profile, min(m.setup.Profile.PacketTime(1), hal.HostSlack/2))
}

func (m lora) reading(regs *snapshot) hal.Reading {
	return hal.Reading{Level: m.level(float64(regs[loraRSSI])), Receiving: regs[loraModemStatus]&loraLocked != 0}
}

func (m lora) level(register float64) hal.DBm {
	if highBand(m.setup.Channel) {
		return hal.DBm(register - 157)
	}
	return hal.DBm(register - 164)
}
