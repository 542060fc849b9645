package frame

import (
	"encoding/binary"
	"time"
)

// Packet is the body of a data frame.
type Packet struct {
	ID     PacketID
	To     NodeID
	Port   Port
	Traced bool
	Life   time.Duration // left of its lifetime when it was sent

	// Trail runs from the origin to the node that last sent the packet. It is empty at the origin.
	Trail []Hop

	Note    []byte // the router's own field
	Payload []byte
}

// MaxHops is the longest way that a packet may take.
const MaxHops = 40

// PacketSize is the size of a packet with no trail, note or payload.
const PacketSize = 10

const (
	portMask   = 15
	tracedFlag = 16
	notedFlag  = 32
)

// Visits counts how often the packet has been at a node.
func (p *Packet) Visits(id NodeID) int {
	visits := 0
	for _, hop := range p.Trail {
		if hop.Node == id {
			visits++
		}
	}
	return visits
}

// Append writes the packet. The sender is not added to the trail: the frame's header names it.
func (p *Packet) Append(to []byte) []byte {
	to = binary.BigEndian.AppendUint32(AppendID(to, p.To), p.ID.Seq)
	to = binary.BigEndian.AppendUint16(to, packLife(p.Life))
	to = append(to, byte(p.Port&portMask)|flag(p.Traced, tracedFlag)|flag(len(p.Note) > 0, notedFlag), byte(len(p.Trail)))
	for _, hop := range p.Trail {
		if to = AppendID(to, hop.Node); p.Traced {
			to = append(to, byte(hop.Level))
		}
	}
	if len(p.Note) > 0 {
		to = append(append(to, byte(len(p.Note))), p.Note...)
	}
	return append(to, p.Payload...)
}

// Read fills the packet from a body, and ends its trail with the sender. It reuses the trail;
// the note and the payload point into the body.
func (p *Packet) Read(body []byte, sender Hop) error {
	r := Reader{Rest: body}
	p.To, p.ID.Seq, p.Life = r.ID(), r.Uint32(), unpackLife(r.Uint16())
	flags, hops := r.Byte(), int(r.Byte())
	p.Port, p.Traced = Port(flags&portMask), flags&tracedFlag != 0
	if hops >= MaxHops || p.To == Nobody {
		return ErrMalformed
	}
	p.Trail = p.Trail[:0]
	for range hops {
		hop := Hop{Node: r.ID()}
		if p.Traced {
			hop.Level = Level(r.Byte())
		}
		if !hop.Node.Valid() {
			return ErrMalformed
		}
		p.Trail = append(p.Trail, hop)
	}
	p.Trail = append(p.Trail, sender)
	p.ID.Origin, p.Note = p.Trail[0].Node, nil
	if flags&notedFlag != 0 {
		p.Note = r.Bytes(int(r.Byte()))
	}
	p.Payload = r.Rest
	return r.Err()
}

// A lifetime is rounded down: to 2 ms up to about a minute, and from there to seconds.
const (
	fineLife   = 2 * time.Millisecond
	coarseFlag = 1 << 15
)

func packLife(life time.Duration) uint16 {
	if life < coarseFlag*fineLife {
		return uint16(max(life, 0) / fineLife)
	}
	return coarseFlag | uint16(min(life/time.Second, coarseFlag-1))
}

func unpackLife(packed uint16) time.Duration {
	if packed&coarseFlag == 0 {
		return time.Duration(packed) * fineLife
	}
	return time.Duration(packed&^coarseFlag) * time.Second
}

// Ack is the body of an acknowledgement.
type Ack struct {
	Reply Reply
	Of    uint8  // the data frame's Reference
	Note  []byte // the router's own field, of up to MaxAckNote bytes
}

// MaxAckNote keeps a stamped acknowledgement within one nRF24 packet.
const MaxAckNote = 3

// Reply is what a node did with a packet.
type Reply uint8

// Only a Taken packet may be forgotten by its sender.
const (
	Taken   Reply = iota
	NoRoom        // try again later
	Refused       // try another way
)

// Reference tells a frame from the sender's other recent ones.
func Reference(counter uint32) uint8 { return uint8(counter & 63) }

// Append writes the acknowledgement.
func (a Ack) Append(to []byte) []byte { return append(append(to, byte(a.Reply)<<6|a.Of), a.Note...) }

// ReadAck reads an acknowledgement, whose note points into the body.
func ReadAck(body []byte) (Ack, error) {
	if len(body) == 0 || Reply(body[0]>>6) > Refused {
		return Ack{}, ErrMalformed
	}
	return Ack{Reply(body[0] >> 6), body[0] & 63, body[1:]}, nil
}
