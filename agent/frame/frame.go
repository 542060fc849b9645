// Package frame is Dipper's wire format: what frames hold, and how they are sealed.
package frame

import (
	"encoding/binary"
	"errors"
)

// Version is the wire format's.
const Version = 1

// Kind is what a frame is for.
type Kind uint8

// The kinds of frame.
const (
	KindBeacon Kind = iota + 1
	KindUpdate      // a router's field alone, between beacons
	KindRTS
	KindCTS
	KindData
	KindAck
)

func (k Kind) String() string {
	return [...]string{"?", "beacon", "update", "rts", "cts", "data", "ack", "?"}[k&kindMask]
}

// The first byte holds the version (2 bits), the stamp's length in pairs of bytes (3) and the kind (3).
const (
	kindMask     = 7
	stampShift   = 3
	versionShift = 6

	headerSize = 9
	tagSize    = 12
)

// Overhead is what sealing adds to a stamp and a body.
func (k Kind) Overhead() int { return k.clearSize() + tagSize }

func (k Kind) clearSize() int {
	if k == KindBeacon {
		return headerSize + len(BootID{})
	}
	return headerSize
}

// ErrMalformed refuses bytes that are not in this version of the format.
var ErrMalformed = errors.New("not a Dipper frame of this version")

// Header is the part of a frame that is authenticated but not hidden.
type Header struct {
	Kind     Kind
	From, To NodeID
	Counter  uint32 // of the sender's frames in this boot, from 1
}

// ReadHeader reads a sealed frame's header, which nothing vouches for yet.
func ReadHeader(sealed []byte) (Header, error) {
	if len(sealed) < headerSize || sealed[0]>>versionShift != Version {
		return Header{}, ErrMalformed
	}
	h := Header{
		Kind:    Kind(sealed[0] & kindMask),
		From:    NodeID(binary.BigEndian.Uint16(sealed[1:])),
		To:      NodeID(binary.BigEndian.Uint16(sealed[3:])),
		Counter: binary.BigEndian.Uint32(sealed[5:]),
	}
	if h.Kind < KindBeacon || h.Kind > KindAck || !h.From.Valid() || len(sealed) < h.Kind.Overhead()+stampSize(sealed) {
		return Header{}, ErrMalformed
	}
	return h, nil
}

// Sender reads who a sealed frame claims to be from, for layers that know nothing else of frames.
func Sender(sealed []byte) (id uint16, ok bool) {
	h, err := ReadHeader(sealed)
	return uint16(h.From), err == nil
}

func stampSize(sealed []byte) int { return 2 * int(sealed[0]>>stampShift&7) }

// BootOf reads the boot id that follows a beacon's header.
func BootOf(beacon []byte) BootID { return BootID(beacon[headerSize:]) }

// Frame is an opened frame.
type Frame struct {
	Header
	Stamp []byte // from the sender's hopping: an even number of bytes, 14 at most
	Body  []byte
}
