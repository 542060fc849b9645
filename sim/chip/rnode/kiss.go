package rnode

import (
	"encoding/binary"

	"github.com/dipper-radio/dipper/hal/uart"
)

const (
	fend, fesc, tfend, tfesc = 0xC0, 0xDB, 0xDC, 0xDD

	unset       = 0xFF
	mtu         = 508
	queueBytes  = 6144
	queueFrames = 200
)

type parser struct {
	inFrame bool
	escaped bool
	frame   []byte // the command, then its data
}

// take acts on a setting when its last byte comes, and on data at the closing delimiter.
func (f *firmware) take(b byte) {
	p := &f.parser
	switch {
	case b == fend && p.inFrame && len(p.frame) > 0 && p.frame[0] == 0x00:
		f.enqueue(p.frame[1:])
		*p = parser{} // the next frame needs a delimiter of its own
	case b == fend:
		*p = parser{inFrame: true}
	case !p.inFrame || len(p.frame) > 1+mtu:
	case b == fesc && len(p.frame) > 0:
		p.escaped = true
	default:
		if p.escaped && b == tfend {
			b = fend
		} else if p.escaped && b == tfesc {
			b = fesc
		}
		p.escaped, p.frame = false, append(p.frame, b)
		f.obey(p.frame[0], p.frame[1:])
	}
}

func (f *firmware) enqueue(data []byte) {
	if len(data) > 0 && len(data) <= mtu && len(f.queue) < queueFrames && f.queued()+len(data) <= queueBytes {
		f.queue = append(f.queue, data)
	}
}

func (f *firmware) queued() (bytes int) {
	for _, frame := range f.queue {
		bytes += len(frame)
	}
	return bytes
}

func (f *firmware) obey(command byte, data []byte) {
	switch {
	case command == 0x01 && len(data) == 4:
		f.setNumber(command, &f.wanted.frequency, f.modem.frequency, data)
	case command == 0x02 && len(data) == 4:
		f.setNumber(command, &f.wanted.bandwidth, f.modem.bandwidth, data)
	case (command == 0x0B || command == 0x0C) && len(data) == 2:
		f.reply(command, data...)
	case len(data) == 1:
		f.obeyByte(command, data[0])
	}
}

// setNumber echoes the host's own number while the radio is off, and the modem's while it is on.
func (f *firmware) setNumber(command byte, wanted *uint32, actual uint32, data []byte) {
	if number := binary.BigEndian.Uint32(data); number != 0 {
		*wanted = number
	} else if f.online && !f.tnc {
		*wanted = actual
	}
	f.reply(command, binary.BigEndian.AppendUint32(nil, *wanted)...)
}

func (f *firmware) setByte(command byte, wanted *byte, value, least, most byte) {
	if value != unset {
		*wanted = min(max(value, least), most)
	}
	f.reply(command, *wanted)
}

func (f *firmware) obeyByte(command, value byte) {
	switch command {
	case 0x03:
		f.setByte(command, &f.wanted.power, value, 0, 17)
	case 0x04:
		f.setByte(command, &f.wanted.sf, value, 5, 12)
	case 0x05:
		f.setByte(command, &f.wanted.codingRate, value, 5, 8)
	case 0x06:
		if value == 0x00 {
			f.stopRadio()
		} else if value == 0x01 && !f.online {
			f.startRadio()
		}
		f.reply(command, flag(f.online))
	case 0x07:
		f.reply(command, flag(!f.wanted.complete()))
	case 0x08:
		if value == 0x73 {
			f.reply(command, 0x46)
		}
	case 0x09, 0x0E:
		f.reply(command, value)
	case 0x0F:
		f.reply(command, flag(len(f.queue) < queueFrames && f.queued() < queueBytes))
	case 0x50:
		f.reply(command, 1, f.variant.Minor)
	case 0x55:
		if value == 0xF8 {
			f.restart()
		}
	}
}

func flag(set bool) byte {
	if set {
		return 1
	}
	return 0
}

func (f *firmware) reply(command byte, data ...byte) {
	f.print(uart.AppendFrame(nil, append([]byte{command}, data...)))
}
