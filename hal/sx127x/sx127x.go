// Package sx127x drives a Semtech SX1276, SX1277 or SX1278 (HopeRF RFM95 to RFM98) over SPI,
// with LoRa or FSK. The reset and interrupt pins are optional.
package sx127x

import (
	"context"
	"errors"
	"fmt"
	"time"

	"periph.io/x/conn/v3/gpio"

	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/spibus"
)

// Radio is an opened chip.
type Radio struct {
	link      *spibus.Link
	setup     hal.Setup
	modem     modem
	modemBit  byte
	settledAt time.Time
}

var _ hal.Radio = (*Radio)(nil)

// modem is what differs between the chip's two halves.
type modem interface {
	// configure writes, in standby, every register that the modem depends on.
	configure()
	// lastRegister is the highest that a snapshot must reach.
	lastRegister() byte

	// load prepares a transmission in standby, and sent tells when it is over.
	load(packet []byte)
	sent(*snapshot) bool

	// prepareRX precedes each entry to receive mode.
	prepareRX()
	// collect hands a waiting packet to the link.
	collect(*snapshot)
	// pace says how soon to collect again.
	pace(*snapshot) time.Duration
	reading(*snapshot) hal.Reading
}

// New brings the chip on a bus up from any state, and leaves it listening.
// The radio owns the bus, and closes it on failure too.
func New(bus spibus.Bus, setup hal.Setup) (*Radio, error) {
	if err := Check(setup); err != nil {
		return nil, errors.Join(err, bus.Port.Close())
	}
	link, err := spibus.Connect(bus, gpio.RisingEdge)
	if err != nil {
		return nil, err
	}
	r := &Radio{link: link, setup: setup}
	r.modem, r.modemBit = &fsk{Radio: r, level: hal.UnknownLevel()}, modemFSK
	if setup.Profile.Modem == hal.LoRa {
		r.modem, r.modemBit = lora{r}, modemLoRa
	}
	r.reset()
	if err := r.identify(); err != nil {
		// Another kind of chip must not be written to, but one that is only mute may be transmitting.
		if _, foreign := errors.AsType[*hal.SetupError](err); foreign {
			return nil, errors.Join(err, link.Close(func() {}))
		}
		return nil, errors.Join(err, r.Close())
	}
	r.configure()
	r.listen()
	time.Sleep(settling)
	if r.listening(); link.Err() != nil {
		return nil, errors.Join(link.Err(), r.Close())
	}
	return r, nil
}

func (r *Radio) reset() { r.link.Reset(time.Millisecond, 10*time.Millisecond) }

func (r *Radio) identify() error {
	version := r.read(regVersion)
	switch {
	case r.link.Err() != nil:
		return r.link.Err()
	case version >= 0x11 && version <= 0x13:
		return nil
	case version == 0x22:
		return &hal.SetupError{Setting: "chip", Problem: fmt.Sprintf("the chip on %v is an SX1272 or SX1273", r.link), Remedy: "use an SX1276, SX1277 or SX1278"}
	default:
		return fmt.Errorf("no SX127x answers on %v (its version reads %02X, not 12); check radio.board, the wiring and the supply", r.link, version)
	}
}

func (r *Radio) configure() {
	const (
		paBoost      = 0x80
		normalPA     = 0x84
		limit120mA   = 0x2F
		gainAndBoost = 0x23
	)
	r.wakeAs(modemFSK)
	r.write(regPAConfig, 0)
	r.writeFrequency()
	r.calibrateImage()
	r.wakeAs(r.modemBit)
	r.write(regPAConfig, paBoost|byte(r.Capabilities().Power-MinPower))
	r.write(regPADAC, normalPA)
	r.write(regOverCurrent, limit120mA)
	r.write(regLNA, gainAndBoost)
	r.modem.configure()
}

// wakeAs passes through sleep, the only mode in which the modem can change, to standby.
func (r *Radio) wakeAs(modemBit byte) {
	r.write(regOpMode, r.read(regOpMode)&modemLoRa|modeSleep)
	r.write(regOpMode, modemBit|modeSleep)
	r.write(regOpMode, modemBit|modeStandby)
	time.Sleep(time.Millisecond) // the crystal starts
}

// calibrateImage repeats at our frequency what the chip does by itself only at 434 MHz.
func (r *Radio) calibrateImage() {
	const manual, attempts = 0x02, 20
	r.write(fskImageCal, manual|fskCalStart)
	for range attempts {
		time.Sleep(5 * time.Millisecond)
		if r.read(fskImageCal)&fskCalRunning == 0 {
			return
		}
	}
	r.link.Fail(errors.New("the SX127x did not finish calibrating"))
}

// Capabilities implements [hal.Radio].
func (r *Radio) Capabilities() hal.Capabilities { return Capabilities(r.setup) }

// Tune implements [hal.Radio].
func (r *Radio) Tune(channel hal.Hertz) error {
	if err := checkChannel(channel); err != nil {
		return err
	}
	r.standby()
	otherPort := highBand(channel) != highBand(r.setup.Channel)
	r.setup.Channel = channel
	if otherPort {
		r.configure()
	}
	r.writeFrequency()
	r.listen()
	return r.link.Err()
}

// Transmit implements [hal.Radio].
func (r *Radio) Transmit(ctx context.Context, frame []byte) error {
	return r.setup.Profile.SendFrame(ctx, frame, func(packet []byte) error {
		if err := r.link.Turnaround(ctx); err != nil {
			return err
		}
		r.standby()
		r.modem.load(packet)
		r.setMode(modeTX)
		cancelled := r.link.AwaitSent(ctx, r.setup.Profile.PacketTime(len(packet)), func() bool {
			regs := r.snapshot()
			return r.modem.sent(&regs)
		})
		r.setMode(modeStandby) // an FSK transmitter stays keyed until told
		r.listen()
		return errors.Join(r.link.Err(), cancelled)
	})
}

// Receive implements [hal.Radio].
func (r *Radio) Receive(wait time.Duration) (hal.Reception, bool, error) {
	return r.link.Receive(wait, func() time.Duration {
		regs, _ := r.listening()
		r.modem.collect(&regs)
		return r.modem.pace(&regs)
	})
}

// Sense implements [hal.Radio].
func (r *Radio) Sense() (hal.Reading, error) {
	regs, settled := r.listening()
	if !settled || r.link.Err() != nil {
		return hal.Reading{Level: hal.UnknownLevel()}, r.link.Err()
	}
	return r.modem.reading(&regs), nil
}

// Close implements [hal.Radio].
func (r *Radio) Close() error {
	return r.link.Close(func() {
		r.setMode(modeSleep)
		if r.read(regOpMode)&modeMask != modeSleep || r.identify() != nil {
			r.reset() // the one way left to silence a transmitter
			r.setMode(modeSleep)
		}
	})
}

// standby stops receiving, and saves a packet that the next steps would overwrite.
func (r *Radio) standby() {
	r.listening()
	r.setMode(modeStandby)
	regs := r.snapshot()
	r.modem.collect(&regs)
}

func (r *Radio) listen() {
	r.modem.prepareRX()
	r.setMode(modeRX)
	r.settledAt = time.Now().Add(settling)
}

// snapshot reads the registers in one burst, together with some whose value is known. A dead bus
// or a chip that has reset is thus a fault, and never passes for a level or a packet.
func (r *Radio) snapshot() (regs snapshot) {
	copy(regs[:], r.link.Read(regOpMode, int(r.modem.lastRegister())))
	frequency := [3]byte(regs[regFrequency:])
	switch {
	case frequency == [3]byte{} || frequency == [3]byte{0xFF, 0xFF, 0xFF}:
		r.link.Fail(fmt.Errorf("the SX127x on %v reads all %02X; check its wiring and supply", r.link, frequency[0]))
	case frequency != threeBytes(steps(r.setup.Channel)) || regs[regOpMode]&modemLoRa != r.modemBit:
		r.link.Fail(errors.New("the SX127x has lost its settings, as after a dip in its supply"))
	}
	return regs
}

// listening is a snapshot of a chip that should be in receive mode.
func (r *Radio) listening() (regs snapshot, settled bool) {
	settled = !time.Now().Before(r.settledAt)
	regs = r.snapshot()
	if mode := regs[regOpMode] & modeMask; settled && mode != modeRX && mode != modeSynthRX {
		r.link.Fail(fmt.Errorf("the SX127x has left receive mode for mode %d", mode))
	}
	return regs, settled
}

func (r *Radio) writeFrequency() {
	value := threeBytes(steps(r.setup.Channel))
	r.write(regFrequency, value[:]...)
}

func (r *Radio) setMode(mode byte)            { r.write(regOpMode, r.modemBit|mode) }
func (r *Radio) write(reg byte, data ...byte) { r.link.Write(writeBit|reg, data...) }
func (r *Radio) write16(reg byte, v uint16)   { r.write(reg, byte(v>>8), byte(v)) }
func (r *Radio) read(reg byte) byte           { return r.link.Read(reg, 1)[1] }

// readFIFO fills a packet, and then makes sure that the bus still worked.
func (r *Radio) readFIFO(packet []byte) snapshot {
	copy(packet, r.link.Read(regFIFO, len(packet))[1:])
	return r.snapshot()
}
