package chip

import (
	"math"
	"time"

	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/virtual"
)

// The LoRa page.
const (
	loraAddrPtr     = 0x0D
	loraTxBase      = 0x0E
	loraRxBase      = 0x0F
	loraRxCurrent   = 0x10
	loraIrqMask     = 0x11
	loraIrq         = 0x12
	loraRxBytes     = 0x13
	loraModemStat   = 0x18
	loraPktSnr      = 0x19
	loraPktRssi     = 0x1A
	loraRssi        = 0x1B
	loraHopChannel  = 0x1C
	loraConfig1     = 0x1D
	loraConfig2     = 0x1E
	loraPreamble    = 0x20
	loraLength      = 0x22
	loraMaxLength   = 0x23
	loraConfig3     = 0x26
	loraDetect      = 0x31
	loraInvertIQ    = 0x33
	loraSyncWord    = 0x39
	loraInvertIQ2   = 0x3B
	loraRxDone      = 0x40
	loraCrcError    = 0x20
	loraValidHeader = 0x10
	loraTxDone      = 0x08
)

var loraBandwidths = [16]hal.Hertz{7_800, 10_400, 15_600, 20_800, 31_250, 41_700, 62_500, 125_000, 250_000, 500_000}

type loraModem struct {
	chip   *SX127x
	reg    [sxLastPage + 1]byte
	fifo   [256]byte
	rxNext byte // packets are stored one after another
}

func newLoRaModem(c *SX127x) loraModem {
	return loraModem{chip: c, reg: [...]byte{
		loraTxBase: 0x80, loraConfig1: 0x72, loraConfig2: 0x70, 0x1F: 0x64, loraPreamble + 1: 0x08,
		loraLength: 0x01, loraMaxLength: 0xFF, loraDetect: 0xC3, loraInvertIQ: 0x27, 0x36: 0x03, 0x37: 0x0A,
		loraSyncWord: 0x12, loraInvertIQ2: 0x1D, sxLastPage: 0,
	}}
}

func (m *loraModem) read(now time.Time, address byte) byte {
	switch address {
	case sxFIFO:
		m.reg[loraAddrPtr]++
		return m.fifo[m.reg[loraAddrPtr]-1]
	case loraModemStat:
		reading, _ := m.chip.sense(now)
		return flag(reading.Receiving, 0x0B) | flag(!reading.Receiving, 0x10)
	case loraRssi:
		reading, valid := m.chip.sense(now)
		return flag(valid, saturated(m.overOffset(reading.Level)))
	default:
		return m.reg[address]
	}
}

func (m *loraModem) write(_ time.Time, address, v byte) {
	switch {
	case address == sxFIFO:
		if m.chip.mode() != sxStandby {
			m.chip.misuse("the LoRa FIFO is filled outside standby")
			return
		}
		m.fifo[m.reg[loraAddrPtr]] = v
		m.reg[loraAddrPtr]++
	case address == loraIrq:
		m.reg[address] &^= v
	case address == loraAddrPtr || address == loraIrqMask:
		m.reg[address] = v
	case address == loraRxCurrent || address >= loraRxBytes && address <= loraHopChannel: // read-only
	default:
		m.chip.configuring(address)
		m.reg[address] = v
	}
}

func (m *loraModem) changeMode(_, to byte) {
	switch to {
	case sxSleep:
		clear(m.fifo[:])
	case sxRX:
		m.rxNext = m.reg[loraRxBase]
		if !m.errataApplied() {
			m.chip.misuse("the LoRa receiver runs without the errata's settings for its bandwidth")
		}
	}
}

func (m *loraModem) errataApplied() bool {
	switch bandwidth := m.waveform().Bandwidth; {
	case bandwidth < 62_500:
		return false // these also need a frequency offset, which the model lacks
	case bandwidth < 500_000:
		return m.reg[0x36] == 0x03 && !bit(m.reg[loraDetect], 7) && m.reg[0x2F] == 0x40 && m.reg[0x30] == 0
	case highPort(m.chip.frequency):
		return m.reg[0x36] == 0x02 && bit(m.reg[loraDetect], 7) && m.reg[0x3A] == 0x64
	default:
		return m.reg[0x36] == 0x02 && bit(m.reg[loraDetect], 7) && m.reg[0x3A] == 0x7F
	}
}

func (m *loraModem) waveform() hal.Waveform {
	// Bit 6 inverts the receiver, but it is a zero in bit 0 that inverts the transmitter.
	inverted := bit(m.reg[loraInvertIQ], 6) || m.reg[loraInvertIQ2] != 0x1D
	if m.chip.mode() == sxTX {
		inverted = !bit(m.reg[loraInvertIQ], 0)
	}
	return hal.Waveform{
		Modem:     hal.LoRa,
		SF:        int(bits(m.reg[loraConfig2], 7, 4)),
		Bandwidth: loraBandwidths[bits(m.reg[loraConfig1], 7, 4)],
		LowRate:   bit(m.reg[loraConfig3], 3),
		Sync:      uint64(m.reg[loraSyncWord]),
		Variant:   uint32(flag(inverted, 2) | bits(m.reg[loraConfig1], 0, 0)),
	}
}

// symbols returns the time of so many chirps.
func (m *loraModem) symbols(n float64) time.Duration {
	w := m.waveform()
	return time.Duration(math.Round(n * math.Ldexp(float64(time.Second), w.SF) / float64(w.Bandwidth)))
}

// afterPreamble is the length in symbols of all that follows the programmed preamble.
func (m *loraModem) afterPreamble(length int) float64 {
	sf, de := float64(bits(m.reg[loraConfig2], 7, 4)), float64(bits(m.reg[loraConfig3], 3, 3))
	crc, implicit := float64(bits(m.reg[loraConfig2], 2, 2)), float64(bits(m.reg[loraConfig1], 0, 0))
	blocks := math.Ceil((8*float64(length) - 4*sf + 28 + 16*crc - 20*implicit) / (4 * (sf - 2*de)))
	return 4.25 + 8 + max(0, blocks)*float64(4+bits(m.reg[loraConfig1], 3, 1))
}

func (m *loraModem) outgoing() ([]byte, time.Duration) {
	data := make([]byte, m.reg[loraLength])
	for i := range data {
		data[i] = m.fifo[m.reg[loraTxBase]+byte(i)]
	}
	preamble := float64(m.reg[loraPreamble])*256 + float64(m.reg[loraPreamble+1])
	return data, m.symbols(preamble + m.afterPreamble(len(data)))
}

func (m *loraModem) finishTX() {
	m.raise(loraTxDone)
	m.chip.shared[sxOpMode] = m.chip.shared[sxOpMode]&^0x07 | sxStandby
}

func (m *loraModem) receive(now time.Time, a virtual.Arrival) {
	const lockSymbols = 6 // of the preamble that the receiver must hear
	heard := now.Sub(m.chip.rxSince)
	if heard < m.symbols(lockSymbols+m.afterPreamble(len(a.Data))) || len(a.Data) > int(m.reg[loraMaxLength]) {
		return
	}
	unchecked := m.chip.fault == NoCRC
	if a.Damaged || unchecked {
		a.Data = garbled(a.Data)
	}
	m.reg[loraRxCurrent], m.reg[loraRxBytes] = m.rxNext, byte(len(a.Data))
	if m.chip.fault == ImpossibleLength {
		m.reg[loraRxBytes] = flag(len(a.Data)%2 == 0, 0xFF)
	}
	for _, b := range a.Data {
		m.fifo[m.rxNext] = b
		m.rxNext++
	}
	snr := min(max(float64(a.SNR), -32), 10)
	rssi := m.overOffset(a.Level) * 15 / 16
	if snr < 0 {
		rssi = m.overOffset(a.Level) - snr
	}
	m.reg[loraPktSnr], m.reg[loraPktRssi] = byte(int8(math.Floor(4*snr))), saturated(rssi)
	m.reg[loraHopChannel] = flag(!unchecked, 0x40)
	m.raise(loraRxDone | loraValidHeader | flag(a.Damaged && !unchecked, loraCrcError))
}

func (m *loraModem) overOffset(level hal.DBm) float64 {
	if highPort(m.chip.onAir) {
		return float64(level) + 157
	}
	return float64(level) + 164
}

func (m *loraModem) raise(flags byte) { m.reg[loraIrq] |= flags &^ m.reg[loraIrqMask] }

func (m *loraModem) dio0(mapping byte) bool {
	return m.reg[loraIrq]&[4]byte{loraRxDone, loraTxDone}[mapping] != 0
}
