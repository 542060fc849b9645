package sx127x

import (
	"time"

	"github.com/dipper-radio/dipper/hal"
)

// crystalError is how far apart two modules' carriers may be: 16 ppm each at 928 MHz.
const crystalError = 30 * hal.KHz

// fsk never streams: a packet fits the FIFO whole, so a late host cannot spoil one.
type fsk struct {
	*Radio
	level hal.DBm // of the packet under way, if it was caught; the chip does not keep it
}

func (m *fsk) configure() {
	const (
		gaussianHalf    = 0x49 // BT 0.5, and a ramp of 40 µs
		afcAGCPreamble  = 0x1E // correct frequency and gain when a preamble comes
		average8        = 0x02
		twoBytePreamble = 0xAA
		restartAndSync  = 0x50
		format          = 0xD8 // variable length, whitening, CRC; keep damaged packets, to count them
		packetMode      = 0x40
		startOnFirst    = 0x8F
	)
	rate := hal.Hertz(m.setup.Profile.Bitrate)
	sync := threeBytes(hal.FSKSyncWord)
	m.write16(fskBitrate, uint16((crystal+rate/2)/rate))
	m.write16(fskDeviation, uint16(steps(rate/2)))
	m.write(regPARamp, gaussianHalf)
	m.write(fskRXConfig, afcAGCPreamble)
	m.write(fskRSSIConfig, average8)
	m.write(fskRXBandwidth, filterFor(rate))
	m.write(fskAFCBandwidth, filterFor(rate+crystalError))
	m.write(fskPreambleDetect, twoBytePreamble)
	m.write16(fskPreamble, hal.FSKPreambleBytes)
	m.write(fskSyncConfig, restartAndSync|(hal.FSKSyncBytes-1))
	m.write(fskSyncValue, sync[:]...)
	m.write(fskPacketConfig1, format)
	m.write(fskPacketConfig2, packetMode)
	m.write(fskMaxPayload, hal.FSKPacket)
	m.write(fskFIFOThreshold, startOnFirst)
	m.write(regDIOMapping, 0) // DIO0 is PayloadReady or PacketSent
}

// filterFor returns the code of the narrowest filter that passes so much on each side, or the widest.
func filterFor(side hal.Hertz) byte {
	for exponent := 7; exponent >= 1; exponent-- {
		for mantissa := 2; mantissa >= 0; mantissa-- {
			if crystal/hal.Hertz((16+4*mantissa)<<(exponent+2)) >= side {
				return byte(mantissa<<3 | exponent)
			}
		}
	}
	return 0x01
}

func (*fsk) lastRegister() byte { return fskIRQFlags2 }

func (m *fsk) load(packet []byte) {
	m.write(fskIRQFlags2, fskOverrun) // the start of an abandoned packet may be left
	m.write(regFIFO, byte(len(packet)))
	m.write(regFIFO, packet...)
}

func (*fsk) sent(regs *snapshot) bool { return regs[fskIRQFlags2]&fskPacketSent != 0 }

func (m *fsk) prepareRX() {
	m.write(fskIRQFlags2, fskOverrun)
	m.level = hal.UnknownLevel()
}

func (m *fsk) collect(regs *snapshot) {
	flags := regs[fskIRQFlags2]
	if flags&fskPayloadReady == 0 {
		m.noteLevel(regs)
		return
	}
	var buffer [hal.FSKPacket]byte
	var packet []byte
	if n := m.read(regFIFO); flags&fskCRCOK != 0 && n <= hal.FSKPacket {
		packet = buffer[:n]
	}
	if after := m.readFIFO(packet); after[fskIRQFlags2]&fskPayloadReady != 0 {
		packet = nil // its length was wrong, or it is unread
		m.write(fskIRQFlags2, fskOverrun)
	}
	m.link.Accept(&m.setup.Profile, packet, m.level, hal.UnknownSNR())
	if !m.link.MidFrame(&m.setup.Profile) {
		m.level = hal.UnknownLevel()
	}
}

// pace catches each full packet under way, because the chip is deaf from its end until it is read.
func (m *fsk) pace(regs *snapshot) time.Duration {
	p := &m.setup.Profile
	if underWay(regs) {
		return m.link.Pace(p, hal.FragmentGap/2)
	}
	return m.link.Pace(p, min(p.PacketTime(hal.FSKPacket)/2, hal.HostSlack/2))
}

func (m *fsk) reading(regs *snapshot) hal.Reading {
	m.noteLevel(regs)
	return hal.Reading{Level: fskLevel(regs), Receiving: underWay(regs) || m.link.MidFrame(&m.setup.Profile)}
}

func (m *fsk) noteLevel(regs *snapshot) {
	if underWay(regs) {
		m.level = fskLevel(regs)
	}
}

func fskLevel(regs *snapshot) hal.DBm { return hal.DBm(regs[fskRSSI]) / -2 }

func underWay(regs *snapshot) bool {
	return regs[fskIRQFlags1]&fskSyncMatch != 0 && regs[fskIRQFlags2]&fskPayloadReady == 0
}
