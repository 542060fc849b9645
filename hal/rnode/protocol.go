package rnode

import (
	"encoding/binary"

	"github.com/dipper-radio/dipper/hal"
)

// command is the first byte of a frame in either direction. None of these changes what the
// device stores.
type command byte

const (
	cmdData        command = 0x00
	cmdFrequency   command = 0x01
	cmdBandwidth   command = 0x02
	cmdPower       command = 0x03
	cmdSF          command = 0x04
	cmdCodingRate  command = 0x05
	cmdState       command = 0x06
	cmdDetect      command = 0x08
	cmdImplicit    command = 0x09
	cmdLeave       command = 0x0A
	cmdShortLimit  command = 0x0B
	cmdLongLimit   command = 0x0C
	cmdPromiscuous command = 0x0E
	cmdLevel       command = 0x23
	cmdSNR         command = 0x24
	cmdChannel     command = 0x25
	cmdContention  command = 0x28
	cmdVersion     command = 0x50
	cmdReset       command = 0x55
	cmdError       command = 0x90
)

// Arguments and answers.
const (
	off, on        = 0x00, 0x01
	query          = 0xFF // of one-byte settings; zero asks for a four-byte one
	detectRequest  = 0x73
	detectAnswer   = 0x46
	resetNotice    = 0xF8
	noInterference = 0xFF
	oldestVersion  = 1<<8 | 52
)

// width is the size of a command's number, or zero if it carries anything else.
func (c command) width() int {
	switch c {
	case cmdFrequency, cmdBandwidth:
		return 4
	case cmdShortLimit, cmdLongLimit, cmdVersion:
		return 2
	case cmdPower, cmdSF, cmdCodingRate, cmdState, cmdDetect, cmdImplicit, cmdLeave, cmdPromiscuous,
		cmdLevel, cmdSNR, cmdReset, cmdError:
		return 1
	default:
		return 0
	}
}

// with returns the frame that carries the command and its number.
func (c command) with(number int64) []byte {
	bytes := binary.BigEndian.AppendUint32(nil, uint32(number))
	return append([]byte{byte(c)}, bytes[4-c.width():]...)
}

func numberIn(data []byte) (number int64) {
	for _, b := range data {
		number = number<<8 | int64(b)
	}
	return number
}

func level(b byte) hal.DBm { return hal.DBm(b) - 157 }

func nothingNew() hal.Reading { return hal.Reading{Level: hal.UnknownLevel()} }

// channelReport is what ESP32 and nRF52 boards send every second and after transmitting.
type channelReport struct {
	airtime int64 // hundredths of a percent of the last 7.5 to 15 s
	reading hal.Reading
}

// parseChannelReport is strict, because the line has no checksum and text can pass for a frame.
func parseChannelReport(data []byte) (channelReport, bool) {
	const whole, interferenceMargin = 100_00, 11
	if n := len(data); n != 8 && n != 10 && n != 11 || numberIn(data[:2]) > whole || numberIn(data[2:4]) > whole {
		return channelReport{}, false
	}
	report := channelReport{numberIn(data[:2]), nothingNew()}
	if len(data) >= 10 {
		report.reading.Level = level(data[8])
	}
	if len(data) == 11 {
		if data[10] != noInterference && data[10] != data[8] {
			return channelReport{}, false
		}
		// The firmware calls every raised level interference unless the modem has a carrier.
		report.reading.Receiving = data[10] == noInterference && level(data[8]).Over(level(data[9])) > interferenceMargin
	}
	return report, true
}
