package chip

import (
	"slices"
	"time"

	"periph.io/x/conn/v3/gpio"

	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/spibus"
	"github.com/dipper-radio/dipper/hal/virtual"
)

// NRF24 is an nRF24L01+. It receives on pipe 0 with a static length. Nothing acknowledges it, so a
// packet that asks for an acknowledgement ends in MAX_RT.
type NRF24 struct {
	device

	reg                  [0x20]byte
	rxAddress, txAddress [5]byte
	rx, tx               [][]byte
	enabled              bool

	readyAt   time.Time // SPI works
	crystalAt time.Time // standby is reached
	rxSince   time.Time // zero outside receive mode
	txStart   time.Time // zero unless the transmitter is settling
	txEnd     time.Time // zero unless a packet is on the air
	keyedAt   time.Time
	stuck     bool // in a transmission that never ends
	latched   bool // RPD
}

// Registers.
const (
	nrfConfig     = 0x00
	nrfEnAA       = 0x01
	nrfEnRxAddr   = 0x02
	nrfSetupAW    = 0x03
	nrfSetupRetr  = 0x04
	nrfRFCh       = 0x05
	nrfRFSetup    = 0x06
	nrfStatus     = 0x07
	nrfRPD        = 0x09
	nrfRxAddrP0   = 0x0A
	nrfTxAddr     = 0x10
	nrfRxPwP0     = 0x11
	nrfFIFOStatus = 0x17
	nrfDynPD      = 0x1C

	nrfRxDR  = 0x40
	nrfTxDS  = 0x20
	nrfMaxRT = 0x10
)

const (
	nrfFIFODepth = 3
	nrfSettling  = 130 * time.Microsecond
	nrfThreshold = -64
)

// NewNRF24 powers a chip on a port.
func NewNRF24(port virtual.Port) *NRF24 {
	c := &NRF24{}
	c.start("nRF24", port, c, gpio.FallingEdge)
	c.readyAt = time.Time{} // it has been on since the host booted
	return c
}

// Claim opens the chip's SPI device, with CE and IRQ wired.
func (c *NRF24) Claim() (spibus.Bus, error) {
	return spibus.Bus{
		Port:      &spiPort{device: &c.device},
		Enable:    controlPin{gpio.INVALID, &c.device},
		Interrupt: &interruptPin{PinIn: gpio.INVALID, device: &c.device},
	}, nil
}

func (c *NRF24) powerOn(now time.Time) {
	c.reg = [0x20]byte{nrfConfig: 0x08, nrfEnAA: 0x3F, nrfEnRxAddr: 0x03, nrfSetupAW: 0x03, nrfSetupRetr: 0x03, nrfRFCh: 0x02, nrfRFSetup: 0x0E}
	c.rxAddress = [5]byte{0xE7, 0xE7, 0xE7, 0xE7, 0xE7}
	c.txAddress, c.rx, c.tx = c.rxAddress, nil, nil
	c.readyAt = now.Add(100 * time.Millisecond)
	c.follow(now)
}

func (c *NRF24) asleep() bool { return !bit(c.reg[nrfConfig], 1) }

func (c *NRF24) interrupting() bool { return c.reg[nrfStatus]&^c.reg[nrfConfig]&0x70 != 0 }

func (c *NRF24) control(now time.Time, level gpio.Level) {
	c.enabled = bool(level)
	c.follow(now)
}

func (c *NRF24) transfer(now time.Time, w, r []byte) {
	if now.Before(c.readyAt) {
		return
	}
	r[0] = c.read(now, nrfStatus)[0]
	switch command := w[0]; {
	case command < 0x20:
		copy(r[1:], c.read(now, command))
	case command < 0x40 && len(w) > 1:
		c.write(now, command-0x20, w[1:])
	case command == 0x60 && len(c.rx) > 0:
		copy(r[1:], []byte{byte(len(c.rx[0]))})
	case command == 0x61 && len(c.rx) > 0:
		copy(r[1:], c.rx[0])
		c.rx = c.rx[1:]
	case command == 0xA0 && len(c.tx) < nrfFIFODepth && len(w) > 1:
		c.tx = append(c.tx, slices.Clone(w[1:min(len(w), 1+32)]))
	case command == 0xE1:
		c.tx = nil
	case command == 0xE2:
		c.rx = nil
	}
	c.follow(now)
}

func (c *NRF24) read(now time.Time, address byte) []byte {
	v := c.reg[address]
	switch address {
	case nrfRxAddrP0:
		return c.rxAddress[:]
	case nrfTxAddr:
		return c.txAddress[:]
	case nrfRFSetup:
		v |= 0x01 // unused, and set on some chips
	case nrfStatus:
		v |= flag(len(c.rx) == 0, 0x0E) | flag(len(c.tx) == nrfFIFODepth, 0x01)
	case nrfFIFOStatus:
		v = flag(len(c.tx) == nrfFIFODepth, 0x20) | flag(len(c.tx) == 0, 0x10) |
			flag(len(c.rx) == nrfFIFODepth, 0x02) | flag(len(c.rx) == 0, 0x01)
	case nrfRPD:
		c.samplePower(now)
		v = c.reg[address]
	}
	return []byte{v}
}

func (c *NRF24) samplePower(now time.Time) {
	if !c.latched && !c.rxSince.IsZero() {
		valid := now.Sub(c.rxSince) >= 40*time.Microsecond
		c.reg[nrfRPD] = flag(valid && c.port.Sense().Level > nrfThreshold, 1)
	}
}

func (c *NRF24) write(now time.Time, address byte, data []byte) {
	if address == nrfStatus {
		c.reg[address] &^= data[0] & 0x70
		return
	}
	if c.enabled && !c.asleep() || address >= 0x18 && address <= 0x1B {
		c.misuse("register %02X is reserved, or written while CE is high", address)
		return
	}
	switch address {
	case nrfRxAddrP0:
		copy(c.rxAddress[:], data)
	case nrfTxAddr:
		copy(c.txAddress[:], data)
	case nrfRPD, nrfFIFOStatus:
	default:
		if address == nrfConfig && c.asleep() {
			c.crystalAt = now.Add(4500 * time.Microsecond)
		}
		c.reg[address] = data[0]
	}
}

// follow moves to the state that the configuration, CE and the transmit FIFO call for.
func (c *NRF24) follow(now time.Time) {
	active := c.enabled && !c.asleep()
	if active && now.Before(c.crystalAt) {
		c.misuse("CE rises before the crystal has started")
		active = false
	}
	receiver := bit(c.reg[nrfConfig], 0)
	switch {
	case active && receiver && c.rxSince.IsZero():
		c.tune(now, c.tuned(c.rxAddress, int(c.reg[nrfRxPwP0])))
		c.rxSince, c.latched = now.Add(nrfSettling), false
	case !active || !receiver:
		c.samplePower(now)
		c.rxSince = time.Time{}
	}
	sending := !c.txStart.IsZero() || !c.txEnd.IsZero() || c.stuck
	switch {
	case c.asleep():
		c.txStart, c.txEnd, c.stuck = time.Time{}, time.Time{}, false
		c.tune(now, virtual.Tuning{})
	case active && !receiver && !sending && len(c.tx) > 0 && c.reg[nrfStatus]&nrfMaxRT == 0:
		c.txStart = now.Add(nrfSettling)
		c.keyedAt = c.txStart
	}
}

func (c *NRF24) addressBytes() int { return 2 + int(bits(c.reg[nrfSetupAW], 1, 0)) }

// enhanced reports whether packets carry the nine control bits.
func (c *NRF24) enhanced() bool { return c.reg[nrfEnAA] != 0 || bits(c.reg[nrfSetupRetr], 3, 0) != 0 }

func (c *NRF24) crcBytes() int {
	on := bit(c.reg[nrfConfig], 3) || c.reg[nrfEnAA] != 0
	return int(flag(on, 1+bits(c.reg[nrfConfig], 2, 2)))
}

func (c *NRF24) bitrate() hal.Bitrate {
	switch setup := c.reg[nrfRFSetup]; {
	case bit(setup, 5):
		return 250 * hal.Kbps
	case bit(setup, 3):
		return 2 * hal.Mbps
	default:
		return hal.Mbps
	}
}

func (c *NRF24) tuned(address [5]byte, length int) virtual.Tuning {
	w := hal.Waveform{Modem: hal.ShockBurst, Bitrate: c.bitrate()}
	for _, b := range slices.Backward(address[:c.addressBytes()]) {
		w.Sync = w.Sync<<8 | uint64(b)
	}
	// Dipper's format: 32 bytes and a two-byte CRC, with no control bits and no dynamic length.
	w.Variant = uint32(length^32) | uint32(c.crcBytes()^2)<<8 | uint32(flag(c.enhanced(), 0x80)|c.reg[nrfDynPD])<<16
	return virtual.Tuning{Frequency: (2400 + hal.Hertz(bits(c.reg[nrfRFCh], 6, 0))) * hal.MHz, Waveform: w}
}

func (c *NRF24) airtime(length int) time.Duration {
	n := 8*(1+c.addressBytes()+length+c.crcBytes()) + int(flag(c.enhanced(), 9))
	return time.Duration(n) * time.Second / time.Duration(c.bitrate())
}

func (c *NRF24) advance(now time.Time) time.Time {
	if !c.txEnd.IsZero() && !now.Before(c.txEnd) {
		c.finishPacket(now)
	}
	if !c.txStart.IsZero() && !now.Before(c.txStart) {
		c.sendPacket(now)
	}
	if c.txStart.IsZero() {
		return c.txEnd
	}
	return c.txStart
}

func (c *NRF24) sendPacket(now time.Time) {
	if c.txStart = (time.Time{}); len(c.tx) == 0 {
		return
	}
	data := c.tx[0]
	power := hal.DBm(6*int(bits(c.reg[nrfRFSetup], 2, 1)) - 18)
	c.port.Send(virtual.Packet{Tuning: c.tuned(c.txAddress, len(data)), Power: power, Airtime: c.airtime(len(data)), Data: data})
	if c.stuck = c.fault == EndlessTransmit; !c.stuck {
		c.txEnd = now.Add(c.airtime(len(data)))
	}
}

func (c *NRF24) finishPacket(now time.Time) {
	c.txEnd = time.Time{}
	if bit(c.reg[nrfEnAA], 0) {
		c.reg[nrfStatus] |= nrfMaxRT // and the payload stays
		return
	}
	c.reg[nrfStatus] |= nrfTxDS
	c.tx = c.tx[min(1, len(c.tx)):]
	if c.enabled && len(c.tx) > 0 {
		c.txStart = now
		if now.Add(c.airtime(len(c.tx[0]))).Sub(c.keyedAt) > 4*time.Millisecond {
			c.misuse("the transmitter stays on for more than 4 ms")
		}
	}
}

func (c *NRF24) arrive(now time.Time, a virtual.Arrival) {
	heard := !c.rxSince.IsZero() && now.Sub(c.rxSince) >= c.airtime(len(a.Data))
	if !heard || a.Damaged || !bit(c.reg[nrfEnRxAddr], 0) || len(a.Data) == 0 || len(a.Data) != int(c.reg[nrfRxPwP0]) {
		return
	}
	c.latched, c.reg[nrfRPD] = true, flag(a.Level > nrfThreshold, 1)
	if c.fault == ImpossibleLength {
		a.Data[0] = 0xFF // packets have one size, so the only length is the one inside
	}
	if len(c.rx) < nrfFIFODepth {
		c.rx = append(c.rx, a.Data)
		c.reg[nrfStatus] |= nrfRxDR
	}
}
