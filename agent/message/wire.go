package message

import (
	"encoding/binary"
	"slices"
)

// kind is the first byte of a packet. Its high half is the format's version.
type kind uint8

const (
	fragment kind = 0x10 + iota // id, index, count, data
	question                    // a fragment that asks for an answer
	receipt                     // id, and a bit for each fragment that has arrived
	accepted                    // id: the whole message is in the inbox
	refused                     // id: the inbox was full, and this id will never be accepted
)

const (
	answerHeader   = 5
	fragmentHeader = answerHeader + 2
	maxFragments   = 255
)

// packet is a part of a message, or an answer about one.
type packet struct {
	kind         kind
	id           uint32
	index, count uint8
	data         []byte
}

func (k kind) carriesData() bool { return k == fragment || k == question }

func (p packet) encode() []byte {
	b := binary.BigEndian.AppendUint32([]byte{byte(p.kind)}, p.id)
	if p.kind.carriesData() {
		b = append(b, p.index, p.count)
	}
	return append(b, p.data...)
}

func decode(b []byte) (p packet, ok bool) {
	if len(b) < answerHeader || kind(b[0]) < fragment || kind(b[0]) > refused {
		return packet{}, false
	}
	p = packet{kind: kind(b[0]), id: binary.BigEndian.Uint32(b[1:]), data: b[answerHeader:]}
	if !p.kind.carriesData() {
		return p, true
	}
	if len(b) < fragmentHeader {
		return packet{}, false
	}
	p.index, p.count, p.data = p.data[0], p.data[1], p.data[2:]
	return p, p.index < p.count
}

// split cuts a message into at least one fragment.
func split(data []byte, payload int) [][]byte {
	if len(data) == 0 {
		return [][]byte{nil}
	}
	return slices.Collect(slices.Chunk(data, payload-fragmentHeader))
}

// bitmap has one bit for each fragment.
type bitmap []byte

func newBitmap(fragments int) bitmap { return make(bitmap, (fragments+7)/8) }

func (b bitmap) has(i int) bool { return i/8 < len(b) && b[i/8]&(1<<(i%8)) != 0 }
func (b bitmap) set(i int)      { b[i/8] |= 1 << (i % 8) }

// missing lists the unset bits among the first n.
func (b bitmap) missing(n int) (indices []int) {
	for i := range n {
		if !b.has(i) {
			indices = append(indices, i)
		}
	}
	return indices
}
