package chip

import (
	"math"
	"time"

	"periph.io/x/conn/v3/gpio"

	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/spibus"
	"github.com/dipper-radio/dipper/hal/virtual"
)

// SX127x is an SX1276 in a HopeRF-style module, which connects only the PA_BOOST output.
// It has LoRa with an explicit header, and FSK packets that fit the FIFO.
type SX127x struct {
	device

	shared    [0x80]byte
	lora      loraModem
	fsk       fskModem
	frequency hal.Hertz // latched by a write to 08
	onAir     hal.Hertz // taken over on entry to TX or RX

	held       bool // in reset
	heldSince  time.Time
	readyAt    time.Time // SPI works
	crystalAt  time.Time // the FIFO works
	rxSince    time.Time
	txEnd      time.Time // zero unless a packet is on the air
	calibrated hal.Hertz // where the image rejection was last calibrated
}

// Addresses that both modems share.
const (
	sxFIFO      = 0x00
	sxOpMode    = 0x01
	sxFrf       = 0x06
	sxPaConfig  = 0x09
	sxOcp       = 0x0B
	sxFirstPage = 0x0D
	sxLastPage  = 0x3F
	sxDioMap    = 0x40
	sxVersion   = 0x42
	sxTcxo      = 0x4B
	sxPaDac     = 0x4D
)

// Modes.
const (
	sxSleep   = 0
	sxStandby = 1
	sxTX      = 3
	sxRX      = 5
)

const sxCrystal = 32_000_000

// sxModem is one of the two register pages, with the modem behind it.
type sxModem interface {
	read(now time.Time, address byte) byte
	write(now time.Time, address, v byte)
	changeMode(from, to byte)
	waveform() hal.Waveform
	// outgoing takes the packet to send, if there is one.
	outgoing() (data []byte, airtime time.Duration)
	finishTX()
	receive(now time.Time, a virtual.Arrival)
	dio0(mapping byte) bool
}

// NewSX127x powers a chip on a port.
func NewSX127x(port virtual.Port) *SX127x {
	c := &SX127x{}
	c.start("SX127x", port, c, gpio.RisingEdge)
	c.readyAt = time.Time{} // it has been on since the host booted
	return c
}

// Claim opens the chip's SPI device, with reset and DIO0 wired.
func (c *SX127x) Claim() (spibus.Bus, error) {
	return spibus.Bus{
		Port:      &spiPort{device: &c.device},
		Reset:     controlPin{gpio.INVALID, &c.device},
		Interrupt: &interruptPin{PinIn: gpio.INVALID, device: &c.device},
	}, nil
}

func (c *SX127x) powerOn(now time.Time) {
	c.shared = [0x80]byte{
		sxOpMode: 0x09, 0x02: 0x1A, 0x03: 0x0B, 0x05: 0x52, sxFrf: 0x6C, 0x07: 0x80,
		sxPaConfig: 0x4F, 0x0A: 0x09, sxOcp: 0x2B, 0x0C: 0x20, sxVersion: 0x12, sxTcxo: 0x09, sxPaDac: 0x84,
	}
	c.lora, c.fsk = newLoRaModem(c), newFSKModem(c)
	c.frequency, c.calibrated = 434*hal.MHz, 434*hal.MHz
	c.readyAt, c.txEnd = now.Add(5*time.Millisecond), time.Time{}
	c.tune(now, virtual.Tuning{})
}

func (c *SX127x) control(now time.Time, level gpio.Level) {
	switch {
	case level == gpio.Low && !c.held:
		c.held, c.heldSince = true, now
	case level == gpio.High && c.held:
		c.held = false
		if now.Sub(c.heldSince) < 100*time.Microsecond {
			c.misuse("reset is held for less than 100 µs")
			return
		}
		c.powerOn(now)
	}
}

func (c *SX127x) mode() byte   { return bits(c.shared[sxOpMode], 2, 0) }
func (c *SX127x) isLoRa() bool { return bit(c.shared[sxOpMode], 7) }
func (c *SX127x) asleep() bool { return c.mode() == sxSleep }

func (c *SX127x) modem() sxModem {
	if c.isLoRa() {
		return &c.lora
	}
	return &c.fsk
}

// page returns the modem that owns an address, or nil for a shared one.
func (c *SX127x) page(address byte) sxModem {
	switch {
	case address == sxFIFO:
		return c.modem()
	case address < sxFirstPage || address > sxLastPage:
		return nil
	case bit(c.shared[sxOpMode], 6):
		return &c.fsk
	default:
		return c.modem()
	}
}

func (c *SX127x) transfer(now time.Time, w, r []byte) {
	if c.held || now.Before(c.readyAt) {
		return
	}
	address, writing := w[0]&0x7F, bit(w[0], 7)
	if address == sxFIFO && (c.asleep() || now.Before(c.crystalAt)) {
		c.misuse("the FIFO is used in sleep, or before the crystal has started")
		return
	}
	for i := 1; i < len(w); i++ {
		switch page := c.page(address); {
		case page != nil && writing:
			page.write(now, address, w[i])
		case page != nil:
			r[i] = page.read(now, address)
		case writing:
			c.write(now, address, w[i])
		default:
			r[i] = c.read(address)
		}
		if address != sxFIFO {
			address = (address + 1) & 0x7F
		}
	}
}

func (c *SX127x) read(address byte) byte {
	if address == sxOpMode && !c.isLoRa() && c.mode() == sxRX && !c.fsk.underWay() {
		return c.shared[address] - 1 // as silicon does while it waits for a preamble
	}
	return c.shared[address]
}

func (c *SX127x) write(now time.Time, address, v byte) {
	switch address {
	case sxOpMode:
		c.setOpMode(now, v)
	case sxVersion:
	case sxDioMap:
		c.shared[address] = v
	default:
		c.configuring(address)
		c.shared[address] = v
	}
	if address == sxFrf+2 {
		steps := int64(c.shared[sxFrf])<<16 | int64(c.shared[sxFrf+1])<<8 | int64(v)
		c.frequency = hal.Hertz(steps * sxCrystal >> 19)
	}
}

func (c *SX127x) configuring(address byte) {
	if c.mode() > sxStandby {
		c.misuse("register %02X is written outside sleep and standby", address)
	}
}

func (c *SX127x) setOpMode(now time.Time, v byte) {
	from, to := c.mode(), bits(v, 2, 0)
	if from != sxSleep && to != sxSleep {
		v = v&0x7F | c.shared[sxOpMode]&0x80
	}
	if from != to {
		c.modem().changeMode(from, to)
		c.txEnd = time.Time{}
	}
	c.shared[sxOpMode] = v
	if from == sxSleep {
		c.crystalAt = now.Add(250 * time.Microsecond)
	}
	switch {
	case from == to:
	case to == sxSleep:
		c.tune(now, virtual.Tuning{})
	case to == sxTX:
		c.onAir = c.frequency
		c.transmit(now)
	case to == sxRX:
		c.onAir, c.rxSince = c.frequency, now
		if highPort(c.onAir) != highPort(c.calibrated) {
			c.misuse("the receiver runs without image calibration for its band")
		}
		c.tune(now, virtual.Tuning{Frequency: c.onAir, Waveform: c.modem().waveform()})
	case to > sxRX:
		c.misuse("the model has no mode %d", to)
	}
}

func highPort(f hal.Hertz) bool { return f > 525*hal.MHz }

func (c *SX127x) transmit(now time.Time) {
	data, airtime := c.modem().outgoing()
	if len(data) == 0 || bit(c.shared[sxTcxo], 4) { // the module has a crystal, not a TCXO
		return
	}
	tuning := virtual.Tuning{Frequency: c.onAir, Waveform: c.modem().waveform()}
	c.port.Send(virtual.Packet{Tuning: tuning, Power: c.power(), Airtime: airtime, Data: data})
	if c.fault != EndlessTransmit {
		c.txEnd = now.Add(airtime)
	}
}

func (c *SX127x) power() hal.DBm {
	const unconnectedPin = 60
	config, ocp := c.shared[sxPaConfig], c.shared[sxOcp]
	n := hal.DBm(bits(config, 3, 0))
	switch {
	case !bit(config, 7):
		return 10.8 + 0.6*hal.DBm(bits(config, 6, 4)) - (15 - n) - unconnectedPin
	case c.shared[sxPaDac] != 0x87:
		return 2 + n
	case bit(ocp, 5) && bits(ocp, 4, 0) < 0x11:
		return min(5+n, 17) // the current limit holds it back
	default:
		return 5 + n
	}
}

func (c *SX127x) advance(now time.Time) time.Time {
	if !c.txEnd.IsZero() && !now.Before(c.txEnd) {
		c.txEnd = time.Time{}
		c.modem().finishTX()
	}
	return c.txEnd
}

func (c *SX127x) arrive(now time.Time, a virtual.Arrival) {
	if c.mode() == sxRX && len(a.Data) > 0 {
		c.modem().receive(now, a)
	}
}

func (c *SX127x) interrupting() bool { return c.modem().dio0(bits(c.shared[sxDioMap], 7, 6)) }

// sense reads the channel, which means something only once the receiver has run for a while.
func (c *SX127x) sense(now time.Time) (reading hal.Reading, valid bool) {
	if c.mode() != sxRX || now.Sub(c.rxSince) < 250*time.Microsecond {
		return hal.Reading{}, false
	}
	return c.port.Sense(), true
}

// saturated rounds a measurement into a register.
func saturated(v float64) byte { return byte(min(max(math.Round(v), 0), 255)) }
