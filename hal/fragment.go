package hal

import (
	"encoding/binary"
	"hash/crc32"
	"iter"
)

// FragmentHeader is the size of what precedes each piece of a frame on a radio with small
// packets: the frame's length (8 bits), a check of the whole frame (12) and the piece's index (4).
const FragmentHeader = 3

// Fragments cuts a frame into packets of at most size bytes. Each is valid until the next.
func Fragments(frame []byte, size int) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		var buf [FSKPacket]byte
		buf[0] = byte(len(frame))
		label := frameCheck(frame)
		for rest := frame; len(rest) > 0; label++ {
			binary.BigEndian.PutUint16(buf[1:], label)
			n := copy(buf[FragmentHeader:size], rest)
			if !yield(buf[:FragmentHeader+n]) {
				return
			}
			rest = rest[n:]
		}
	}
}

func frameCheck(frame []byte) uint16 { return uint16(crc32.ChecksumIEEE(frame)) << 4 }

// Reassembler puts fragments together again. Its zero value is ready.
type Reassembler struct {
	frame  [MaxFrame]byte
	single [FSKPacket]byte // a frame of one packet may arrive between the packets of another
	length int             // zero when no frame is under way
	filled int
	next   uint16
}

// Add takes the next packet, which may be padded, from a radio whose packets hold size bytes.
// It returns a frame, valid until the next call, when the packet completes one, and reports
// damage when a frame has lost a piece or fails its check.
func (r *Reassembler) Add(packet []byte, size int) (frame []byte, damaged bool) {
	if len(packet) <= FragmentHeader || len(packet) > size || packet[0] == 0 || packet[0] > MaxFrame {
		return nil, true
	}
	length, label, piece := int(packet[0]), binary.BigEndian.Uint16(packet[1:]), packet[FragmentHeader:]
	first := label&0xF == 0
	switch {
	case first && length <= len(piece):
		return checked(r.single[:copy(r.single[:], piece[:length])], label)
	case first:
		damaged = r.length > 0
		r.length, r.filled = length, 0
	case length != r.length || label != r.next:
		// A piece with no beginning. Only the last one counts, so that a frame is damaged once.
		last := (int(label&0xF)+1)*(size-FragmentHeader) >= length
		if last && length == r.length && label>>4 == r.next>>4 {
			r.length = 0
		}
		return nil, last
	}
	r.filled += copy(r.frame[r.filled:length], piece)
	r.next = label + 1
	if r.filled < length {
		return nil, damaged
	}
	r.length = 0
	return checked(r.frame[:length], label)
}

func checked(frame []byte, label uint16) (_ []byte, damaged bool) {
	if frameCheck(frame) != label&^0xF {
		return nil, true
	}
	return frame, false
}
