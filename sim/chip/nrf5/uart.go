//go:build unicorn

package nrf5

import "time"

const (
	uartStartRX = 0x000
	uartStartTX = 0x008
	uartRXReady = 0x108
	uartTXReady = 0x11C
	uartEnable  = 0x500
	uartTXPin   = 0x50C
	uartRXPin   = 0x514
	uartRXData  = 0x518
	uartTXData  = 0x51C
	uartBaud    = 0x524

	uartFIFO = 6
	byteTime = time.Second / 11520
	usbFrame = time.Millisecond
)

type uart struct {
	block
	receives, transmits bool

	wire, fifo []byte // from the host: still to arrive, and waiting to be read
	usb        []byte // to the host, waiting for the converter's next turn
}

// connected reports whether a pin carries bytes that the USB converter understands.
func (u *uart) connected(pinSelect, pin uint32) bool {
	return u.get(uartEnable) == 4 && u.get(uartBaud) == 0x01D7_E000 && u.get(pinSelect) == pin
}

func (m *machine) readUART(offset uint32) uint32 {
	u := &m.uart
	if offset != uartRXData {
		return u.get(offset)
	}
	if len(u.fifo) == 0 {
		m.offence("read from the empty UART")
		return 0
	}
	b := u.fifo[0]
	if u.fifo = u.fifo[1:]; len(u.fifo) > 0 {
		u.raise(uartRXReady)
	}
	return uint32(b)
}

func (m *machine) writeUART(offset, value uint32) {
	u := &m.uart
	switch task := u.set(offset, value); {
	case task && offset == uartStartRX:
		u.receives = true
	case task && offset == uartStartTX:
		u.transmits = true
	case task:
		m.offence("the UART task %#x is not modelled", offset)
	case offset == uartTXData && !m.idle(byteLeaves):
		m.offence("a byte was written over the one being sent")
	case offset == uartTXData && u.transmits:
		m.after(byteLeaves, byteTime)
	}
}

func (m *machine) hostSends(chunk []byte) {
	if m.uart.wire = append(m.uart.wire, chunk...); len(chunk) > 0 && m.idle(byteArrives) {
		m.after(byteArrives, byteTime)
	}
}

func (m *machine) receiveByte() {
	u := &m.uart
	switch {
	case !u.receives || !u.connected(uartRXPin, m.kind.rxPin):
	case len(u.fifo) < uartFIFO:
		if u.fifo = append(u.fifo, u.wire[0]); len(u.fifo) == 1 {
			u.raise(uartRXReady)
		}
	case !m.Hang.Load():
		m.offence("the UART overran")
	}
	if u.wire = u.wire[1:]; len(u.wire) > 0 {
		m.after(byteArrives, byteTime)
	}
}

func (m *machine) finishByte() {
	u := &m.uart
	u.raise(uartTXReady)
	if u.connected(uartTXPin, m.kind.txPin) {
		if u.usb = append(u.usb, byte(u.get(uartTXData))); m.idle(usbFlushes) {
			m.after(usbFlushes, usbFrame)
		}
	}
}

func (m *machine) flush() {
	m.line.ToHost(m.uart.usb)
	m.uart.usb = nil
}
