// Package nrf24 drives a Nordic nRF24L01+ over SPI. It uses only what clones and nRF5 chips have
// too: fixed 32-byte packets to one shared address, without the chip's own acknowledgements.
// The interrupt pin is optional.
package nrf24

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"periph.io/x/conn/v3/gpio"

	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/spibus"
)

// Radio is an opened chip.
type Radio struct {
	link  *spibus.Link
	setup hal.Setup

	levelFrom time.Time // when the power detector starts to work
	detector  detector
	busyUntil time.Time // a restart of the receiver before then might cut a packet
}

// detector says what the chip's one bit of level is worth. It sticks after a packet, and cannot be
// trusted to fall by itself; only a restart of the receiver frees it.
type detector uint8

const (
	free detector = iota
	readHigh
	latchedByPacket
)

var _ hal.Radio = (*Radio)(nil)

// New brings the chip on a bus up from any state, and leaves it listening.
// The radio owns the bus, and closes it on failure too.
func New(bus spibus.Bus, setup hal.Setup) (*Radio, error) {
	if err := Check(setup); err != nil {
		return nil, errors.Join(err, bus.Port.Close())
	}
	link, err := spibus.Connect(bus, gpio.FallingEdge)
	if err != nil {
		return nil, err
	}
	r := &Radio{link: link, setup: setup}
	r.configure()
	r.write(regConfig, configRX)
	time.Sleep(powerUp)
	r.listen()
	time.Sleep(levelValid)
	if r.verify(configRX); link.Err() != nil {
		return nil, errors.Join(link.Err(), r.Close())
	}
	return r, nil
}

// configure writes every register that matters, because the chip has no reset.
func (r *Radio) configure() {
	const fiveBytes, pipe0 = 0x03, 0x01
	address := binary.LittleEndian.AppendUint64(nil, hal.ShockBurstAddress)[:5]
	rfSetup := powerCode(r.setup.Power) << 1
	if r.setup.Profile.Bitrate < hal.Mbps {
		rfSetup |= rfSetup250kbps
	}
	r.write(regConfig, configOff)
	r.write(regAddressWidth, fiveBytes)
	r.write(regTXAddress, address...)
	// Nor has it a version register.
	if got := r.link.Read(regTXAddress, len(address))[1:]; !bytes.Equal(got, address) {
		r.link.Fail(fmt.Errorf("no nRF24 answers on %v (it reads %X, not %X); check the wiring and the 3.3 V supply", r.link, got, address))
	}
	r.write(regRXAddress, address...)
	r.write(regPipes, pipe0)
	r.write(regPayloadWidth, hal.ShockBurstPacket)
	for _, reg := range []byte{regAutoAck, regRetries, regDynamicPipes, regFeature} {
		r.write(reg, 0)
	}
	r.writeChannel()
	r.write(regRFSetup, rfSetup)
	got := r.read(regRFSetup) &^ rfSetupUnused
	if r.verify(configOff); got != rfSetup {
		r.link.Fail(&hal.SetupError{Setting: "bitrate", Problem: "the chip is an nRF24L01 without the plus, which lacks 250kbps", Remedy: "set radio.bitrate to 1Mbps on every node"})
	}
	r.link.Write(cmdFlushTX)
	r.link.Write(cmdFlushRX)
	r.write(regStatus, statusAllFlags)
}

// Capabilities implements [hal.Radio].
func (r *Radio) Capabilities() hal.Capabilities { return Capabilities(r.setup) }

// Tune implements [hal.Radio].
func (r *Radio) Tune(channel hal.Hertz) error {
	if err := checkChannel(channel); err != nil {
		return err
	}
	r.standby()
	r.setup.Channel = channel
	r.writeChannel()
	r.listen()
	return r.link.Err()
}

// Transmit implements [hal.Radio].
func (r *Radio) Transmit(ctx context.Context, frame []byte) error {
	return r.setup.Profile.SendFrame(ctx, frame, func(packet []byte) error {
		if err := r.link.Turnaround(ctx); err != nil {
			return err
		}
		var padded [hal.ShockBurstPacket]byte
		copy(padded[:], packet)
		r.standby()
		r.write(regConfig, configTX)
		// With one payload loaded the chip rests by itself, long before its limit of 4 ms on the air.
		r.link.Write(cmdWritePayload, padded[:]...)
		r.link.Enable(gpio.High)
		cancelled := r.link.AwaitSent(ctx, settling+r.setup.Profile.PacketTime(len(padded)), func() bool {
			return r.verify(configTX)&statusSent != 0
		})
		r.link.Enable(gpio.Low)
		r.link.Write(cmdFlushTX)
		r.write(regStatus, statusSent)
		r.write(regConfig, configRX)
		r.listen()
		return errors.Join(r.link.Err(), cancelled)
	})
}

// Receive implements [hal.Radio].
func (r *Radio) Receive(wait time.Duration) (hal.Reception, bool, error) {
	return r.link.Receive(wait, func() time.Duration {
		r.collect()
		return r.link.Pace(&r.setup.Profile, fifoDepth*r.packetPeriod()-time.Millisecond)
	})
}

// Sense implements [hal.Radio]. It restarts the receiver only to free the detector, and only when
// no packet is likely, so that sampling a quiet or a friendly channel costs no frames.
func (r *Radio) Sense() (hal.Reading, error) {
	r.collect()
	reading := hal.Reading{Level: hal.UnknownLevel(), Receiving: r.link.MidFrame(&r.setup.Profile)}
	if r.detector != free && !reading.Receiving && !time.Now().Before(r.busyUntil) {
		r.link.Enable(gpio.Low)
		r.listen()
	}
	if r.detector == latchedByPacket {
		return reading, r.link.Err()
	}
	time.Sleep(time.Until(r.levelFrom))
	high := r.read(regPowerSeen)&1 != 0
	if r.verify(configRX); r.link.Err() != nil {
		return reading, r.link.Err()
	}
	reading.Level = r.setup.Profile.NoiseFloor
	if high {
		reading.Level = Threshold
	}
	if high && r.detector == free {
		r.detector, r.busyUntil = readHigh, time.Now().Add(r.packetPeriod())
	}
	return reading, nil
}

// Close implements [hal.Radio].
func (r *Radio) Close() error {
	return r.link.Close(func() {
		r.link.Enable(gpio.Low)
		r.write(regConfig, configOff)
	})
}

// packetPeriod runs from one packet of a frame to the next.
func (r *Radio) packetPeriod() time.Duration {
	return settling + r.setup.Profile.PacketTime(hal.ShockBurstPacket) + hal.FragmentGap
}

// collect empties the receive FIFO. One flag may stand for three payloads, so it goes by the FIFO's state.
func (r *Radio) collect() {
	for range 2 * fifoDepth {
		empty := r.read(regFIFOStatus)&fifoRXEmpty != 0
		if status := r.verify(configRX); empty && status&statusReceived == 0 {
			return
		}
		if !empty {
			packet := [hal.ShockBurstPacket]byte(r.link.Read(cmdReadPayload, hal.ShockBurstPacket)[1:])
			r.verify(configRX)
			r.link.Accept(&r.setup.Profile, packet[:], hal.UnknownLevel(), hal.UnknownSNR())
			r.detector, r.busyUntil = latchedByPacket, time.Now().Add(r.packetPeriod()+hal.FragmentGap)
		}
		r.write(regStatus, statusReceived)
	}
}

func (r *Radio) standby() {
	r.link.Enable(gpio.Low)
	r.collect()
}

func (r *Radio) listen() {
	r.link.Enable(gpio.High)
	r.detector, r.levelFrom = free, time.Now().Add(levelValid)
}

// verify makes a dead bus or a chip that has reset a fault, so that neither passes for a level or
// a packet. It returns the status register.
func (r *Radio) verify(config byte) (status byte) {
	reply := r.link.Read(regConfig, 1)
	switch got := reply[1]; got {
	case config:
	case 0x00, 0xFF:
		r.link.Fail(fmt.Errorf("the nRF24 on %v reads all %02X; check its wiring and supply", r.link, got))
	default:
		r.link.Fail(errors.New("the nRF24 has lost its settings, as after a dip in its supply"))
	}
	return reply[0]
}

func (r *Radio) writeChannel()                { r.write(regChannel, byte((r.setup.Channel-firstChannel)/hal.MHz)) }
func (r *Radio) write(reg byte, data ...byte) { r.link.Write(cmdWriteRegister|reg, data...) }
func (r *Radio) read(reg byte) byte           { return r.link.Read(reg, 1)[1] }
