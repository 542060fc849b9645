//go:build unicorn

package nrf5

import (
	"math"
	"math/bits"
	"slices"
	"time"

	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/virtual"
)

const (
	radioTXEn, radioRXEn, radioStart, radioDisable, radioRSSIStart = 0x000, 0x004, 0x008, 0x010, 0x014

	radioReady, radioAddress, radioEnd, radioDisabled, radioRSSIEnd = 0x100, 0x104, 0x10C, 0x110, 0x11C

	radioCRCStatus   = 0x400
	radioPacketPtr   = 0x504
	radioFrequency   = 0x508
	radioTXPower     = 0x50C
	radioMode        = 0x510
	radioPCNF0       = 0x514
	radioPCNF1       = 0x518
	radioBase0       = 0x51C
	radioPrefix0     = 0x524
	radioTXAddress   = 0x52C
	radioRXAddresses = 0x530
	radioCRCConfig   = 0x534
	radioCRCPoly     = 0x538
	radioCRCInit     = 0x53C
	radioRSSISample  = 0x548
	radioPower       = 0xFFC

	readyStarts, endDisables, addressSamples = 1 << 0, 1 << 1, 1 << 4

	rampTime    = 140 * time.Microsecond
	disableTime = 6 * time.Microsecond
	sampleTime  = 9 * time.Microsecond
	packetSize  = 32
)

type radioState int

const (
	disabled radioState = iota
	rxRamp
	rxIdle
	receiving
	txRamp
	txIdle
	transmitting
	disabling
)

type radio struct {
	block
	off    bool
	state  radioState
	tuning virtual.Tuning // taken when the ramp begins
	buffer uint32         // taken at START
	locked bool           // on to a packet that has not ended
}

func (m *machine) resetRadio() {
	m.radio = radio{}
	m.cancel(radioSteps)
	m.cancel(levelSampled)
}

func (m *machine) readRadio(offset uint32) uint32 {
	// A port cannot announce the start of a packet, so ask it when the firmware wants to know.
	if r := &m.radio; offset == radioAddress && r.state == receiving && !r.locked {
		if reading := m.port.Sense(); reading.Receiving {
			m.lockOn(reading.Level)
		}
	}
	return m.radio.get(offset)
}

func (m *machine) writeRadio(offset, value uint32) {
	switch r := &m.radio; {
	case offset == radioPower && value == 0:
		m.resetRadio()
		r.off = true
	case offset == radioPower:
		r.off = false
	case !r.off && r.set(offset, value):
		m.radioTask(offset)
	}
}

func (m *machine) radioTask(task uint32) {
	switch r := &m.radio; {
	case task == radioRXEn && r.state == disabled:
		m.ramp(rxRamp)
	case task == radioTXEn && r.state == disabled:
		m.ramp(txRamp)
	case task == radioStart && r.state == rxIdle:
		r.state, r.buffer = receiving, r.get(radioPacketPtr)
	case task == radioStart && r.state == txIdle:
		m.transmit()
	case task == radioDisable:
		r.state, r.locked = disabling, false
		m.after(radioSteps, disableTime)
	case task == radioRSSIStart && r.state == receiving:
		m.syncPort()
		m.sample(m.port.Sense().Level)
	case task == radioRSSIStart: // nothing is measured, and RSSIEND never comes
	default:
		m.offence("radio task %#x in state %d", task, r.state)
	}
}

func (m *machine) ramp(state radioState) {
	if !m.clock.raised(clockStarted) {
		m.offence("the radio runs without its crystal")
	}
	m.radio.state, m.radio.tuning = state, m.decodeTuning()
	m.after(radioSteps, rampTime)
}

// decodeTuning describes the packets as an nRF24 would need to be set up to match them.
func (m *machine) decodeTuning() virtual.Tuning {
	r := &m.radio
	address := uint64(bits.Reverse32(r.get(radioBase0)))<<8 | uint64(bits.Reverse8(byte(r.get(radioPrefix0))))
	waveform := hal.Waveform{Modem: hal.ShockBurst, Bitrate: hal.Mbps, Sync: address}
	if mode := r.get(radioMode); mode == 2 && !m.kind.late {
		waveform.Bitrate = 250 * hal.Kbps
	} else if mode != 0 {
		m.offence("radio mode %d", mode)
	}
	if r.get(radioPCNF0) != 0 || r.get(radioPCNF1) != 0x0104_2020 || r.get(radioTXAddress) != 0 || r.get(radioRXAddresses)&1 == 0 ||
		r.get(radioCRCConfig) != 2 || r.get(radioCRCPoly) != 0x11021 || r.get(radioCRCInit) != 0xFFFF {
		waveform.Variant = 1
	}
	return virtual.Tuning{Frequency: hal.Hertz(2400+r.get(radioFrequency)) * hal.MHz, Waveform: waveform}
}

func (m *machine) stepRadio() {
	switch r := &m.radio; r.state {
	case rxRamp, txRamp:
		r.state++
		r.raise(radioReady)
		m.follow(readyStarts, radioStart)
	case receiving:
		m.packetArrives(virtual.Arrival{Damaged: true}) // the packet that it locked on to has faded
	case transmitting:
		r.raise(radioAddress)
		m.endPacket(txIdle)
	case disabling:
		r.state = disabled
		r.raise(radioDisabled)
	}
	if m.radio.state == txIdle {
		m.offence("the transmitter idles, which sends a bare carrier")
	}
}

func (m *machine) follow(short, task uint32) {
	if m.radio.get(shorts)&short != 0 {
		m.radioTask(task)
	}
}

func (m *machine) endPacket(idle radioState) {
	m.radio.state, m.radio.locked = idle, false
	m.cancel(radioSteps)
	m.radio.raise(radioEnd)
	m.follow(endDisables, radioDisable)
}

// airtime covers the preamble, five bytes of address, the payload and the CRC.
func (r *radio) airtime() time.Duration {
	return 8 * (1 + 5 + packetSize + 2) * time.Second / time.Duration(r.tuning.Waveform.Bitrate)
}

func (m *machine) transmit() {
	r := &m.radio
	r.state = transmitting
	power := int8(r.get(radioTXPower))
	if !slices.Contains([]int8{4, 0, -4, -8, -12, -16, -20}, power) && (!m.kind.late || power < 2 || power > 8) {
		m.offence("the chip has no power of %d dBm", power)
	}
	if f := r.tuning.Frequency; f < 2401*hal.MHz || f > 2483*hal.MHz {
		m.offence("a transmission on %v is outside the band", f)
	}
	data := make([]byte, packetSize)
	if pointer := r.get(radioPacketPtr); pointer < ramBase || m.cpu.read(pointer, data) != nil {
		m.offence("the packet at %#x is not in RAM", pointer)
	}
	if m.StuckTransmitter.Load() {
		return
	}
	// The packet starts now on the host's clock too, however late that is. Catching up afterwards
	// would squeeze the gap before the next.
	if lag := time.Since(m.origin) - m.now; lag > 0 {
		m.origin = m.origin.Add(lag)
	}
	m.port.Send(virtual.Packet{Tuning: r.tuning, Power: hal.DBm(power), Airtime: r.airtime(), Data: data})
	m.after(radioSteps, r.airtime())
}

func (m *machine) lockOn(level hal.DBm) {
	r := &m.radio
	r.locked = true
	r.raise(radioAddress)
	if r.get(shorts)&addressSamples != 0 {
		m.sample(level)
	}
	const lateHost = 50 * time.Millisecond
	m.after(radioSteps, r.airtime()+lateHost)
}

func (m *machine) sample(level hal.DBm) {
	m.radio.set(radioRSSISample, uint32(min(max(math.Round(-float64(level)), 0), 127)))
	m.after(levelSampled, sampleTime)
}

func (m *machine) packetArrives(a virtual.Arrival) {
	r := &m.radio
	if r.state != receiving {
		return
	}
	if !r.locked {
		m.lockOn(a.Level)
	}
	if !m.idle(levelSampled) { // the sample began with the packet, not now
		m.cancel(levelSampled)
		r.raise(radioRSSIEnd)
	}
	data := make([]byte, packetSize)
	copy(data, a.Data)
	r.set(radioCRCStatus, 1)
	if a.Damaged || len(a.Data) != packetSize {
		data[packetSize/2] ^= 0x10
		r.set(radioCRCStatus, 0)
	}
	if r.buffer < ramBase || m.cpu.write(r.buffer, data) != nil {
		m.offence("the buffer at %#x is not in RAM", r.buffer)
	}
	m.endPacket(rxIdle)
}

// syncPort runs between slices, so the microseconds from END to START leave no gap in listening.
func (m *machine) syncPort() {
	var tuning virtual.Tuning
	if m.radio.state == receiving || m.radio.state == rxIdle {
		tuning = m.radio.tuning
	}
	if tuning != m.listening {
		m.listening = tuning
		m.port.Listen(tuning)
	}
}
