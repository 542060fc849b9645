package frame

import "encoding/binary"

// Reader takes big-endian values off a body. Past the end it gives zeros, and remembers that.
type Reader struct {
	Rest  []byte
	Short bool
}

// Bytes takes n bytes, or none if there are fewer.
func (r *Reader) Bytes(n int) []byte {
	if n > len(r.Rest) {
		r.Rest, r.Short = nil, true
		return nil
	}
	taken := r.Rest[:n]
	r.Rest = r.Rest[n:]
	return taken
}

// Byte takes one byte.
func (r *Reader) Byte() byte {
	if b := r.Bytes(1); len(b) == 1 {
		return b[0]
	}
	return 0
}

// Uint16 takes two bytes.
func (r *Reader) Uint16() uint16 {
	if b := r.Bytes(2); len(b) == 2 {
		return binary.BigEndian.Uint16(b)
	}
	return 0
}

// Uint32 takes four bytes.
func (r *Reader) Uint32() uint32 {
	if b := r.Bytes(4); len(b) == 4 {
		return binary.BigEndian.Uint32(b)
	}
	return 0
}

// ID takes a node's id.
func (r *Reader) ID() NodeID { return NodeID(r.Uint16()) }

// Err is [ErrMalformed] if the body was too short.
func (r *Reader) Err() error {
	if r.Short {
		return ErrMalformed
	}
	return nil
}

// AppendID writes what [Reader.ID] reads.
func AppendID(b []byte, id NodeID) []byte { return binary.BigEndian.AppendUint16(b, uint16(id)) }

func flag(set bool, bit byte) byte {
	if set {
		return bit
	}
	return 0
}
