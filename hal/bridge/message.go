package bridge

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/dipper-radio/dipper/hal"
)

// LinkVersion is the version of the serial protocol, which docs/radios/nrf5.md describes.
const LinkVersion = 1

type kind byte

const (
	kindIdentify kind = 0x01
	kindListen   kind = 0x02
	kindSend     kind = 0x03
	kindSense    kind = 0x04
	kindSleep    kind = 0x05
	kindBooted   kind = 0x40
	kindHeard    kind = 0x41
	kindReply    kind = 0x80 // added to the kind of the request
)

type message struct {
	kind kind
	tag  byte
	body []byte
}

func (m message) encode() []byte {
	frame := append(make([]byte, 0, 2+len(m.body)+crc32.Size), byte(m.kind), m.tag)
	frame = append(frame, m.body...)
	return binary.LittleEndian.AppendUint32(frame, crc32.ChecksumIEEE(frame))
}

func decode(frame []byte) (message, bool) {
	end := len(frame) - crc32.Size
	if end < 2 || crc32.ChecksumIEEE(frame[:end]) != binary.LittleEndian.Uint32(frame[end:]) {
		return message{}, false
	}
	return message{kind(frame[0]), frame[1], frame[2:end]}, true
}

// status is the first byte of every reply.
type status byte

const (
	statusOK status = iota
	statusBadRequest
	statusBadChannel
	statusBadRate
	statusBadPower
	statusAsleep
	statusNoCrystal
	statusRadioStuck
)

func (s status) err() error {
	switch s {
	case statusOK:
		return nil
	case statusBadRequest:
		return errors.New("the bridge did not understand a request")
	case statusBadChannel:
		return errChannel
	case statusBadRate:
		return errRate
	case statusBadPower:
		return &hal.SetupError{Setting: "power", Problem: "an nRF5 cannot transmit below -20dBm", Remedy: "set radio.power to -20dBm or more"}
	case statusAsleep:
		return errors.New("the bridge has lost its settings")
	case statusNoCrystal:
		return errors.New("the bridge's crystal does not start; check that the firmware is the one for this board")
	case statusRadioStuck:
		return errors.New("the bridge answers, but its radio does not")
	default:
		return fmt.Errorf("the bridge reports the unknown error %d", s)
	}
}

var (
	errChannel = &hal.SetupError{
		Setting: "channels",
		Problem: "an nRF5 bridge tunes to whole megahertz from 2401MHz to 2483MHz",
		Remedy:  "choose such channels",
	}
	errRate = &hal.SetupError{
		Setting: "bitrate",
		Problem: "an nRF5 bridge runs at 1Mbps, and only the micro:bit v1 and nRF52 DK also at 250kbps",
		Remedy:  "set radio.bitrate to 1Mbps on every node",
	}
)
