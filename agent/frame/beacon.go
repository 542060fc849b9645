package frame

import (
	"encoding/binary"
	"math"
	"time"

	"github.com/dipper-radio/dipper/hal"
)

// Beacon is what a node tells everyone in reach.
type Beacon struct {
	Status
	Seq    uint8         // counts beacons, so that missed ones show
	Period time.Duration // the next comes about this soon, at the latest

	Echoes  []Echo
	Links   []Link
	Partial bool // Links had room for the best only

	Routing []byte // the router's own field
	Defence []byte // the vampire defence's
}

// Status is a node's condition.
type Status struct {
	Jammed   bool
	Noise    Level
	Charge   Charge
	Located  bool
	Position hal.Position
}

// Charge is what is left of a battery, in 255ths.
type Charge uint8

// FullCharge is also what a node without a battery has.
const FullCharge Charge = 255

// Echo repeats the nonce of a neighbour's beacon, which proves to it that this beacon is fresh.
type Echo struct {
	To        NodeID
	Nonce     Nonce
	Challenge bool // the sender wants the same proof in return
}

// Link is one of the sender's neighbours, with how well frames come in from it and get out to it.
type Link struct {
	Node    NodeID
	In, Out Quality
}

// FindLink returns the link to a node, if it is listed.
func FindLink(links []Link, to NodeID) (link Link, listed bool) {
	for _, link := range links {
		if link.Node == to {
			return link, true
		}
	}
	return Link{}, false
}

// Sizes of a beacon's parts.
const (
	BeaconSize = 17 // with a position, but empty lists and fields
	EchoSize   = 6
	LinkSize   = 3
)

// Quality is the chance that a frame gets across, in 16 steps that are finest at both ends.
type Quality uint8

var chances = [16]float64{0, .02, .04, .07, .11, .17, .25, .35, .45, .55, .65, .75, .84, .91, .96, 1}

// QualityOf finds the nearest step.
func QualityOf(chance float64) Quality {
	q := Quality(len(chances) - 1)
	for q > 0 && chance < (chances[q-1]+chances[q])/2 {
		q--
	}
	return q
}

// Chance is the step's value.
func (q Quality) Chance() float64 { return chances[q&15] }

const (
	jammedFlag = 1 << iota
	locatedFlag
	partialFlag
)

// Append writes the beacon's body.
func (b *Beacon) Append(to []byte) []byte {
	to = append(to, flag(b.Jammed, jammedFlag)|flag(b.Located, locatedFlag)|flag(b.Partial, partialFlag),
		b.Seq, packPeriod(b.Period), byte(b.Noise), byte(b.Charge))
	if b.Located {
		to = binary.BigEndian.AppendUint32(to, math.Float32bits(float32(b.Position.X)))
		to = binary.BigEndian.AppendUint32(to, math.Float32bits(float32(b.Position.Y)))
	}
	to = append(to, byte(len(b.Echoes)))
	for _, echo := range b.Echoes {
		to = binary.BigEndian.AppendUint32(AppendID(to, echo.To), uint32(echo.Nonce)<<1|uint32(flag(echo.Challenge, 1)))
	}
	to = append(to, byte(len(b.Links)))
	for _, link := range b.Links {
		to = append(AppendID(to, link.Node), byte(link.In<<4|link.Out))
	}
	to = append(append(to, byte(len(b.Routing))), b.Routing...)
	return append(append(to, byte(len(b.Defence))), b.Defence...)
}

// Read fills the beacon from a body, reusing its lists. The fields point into the body.
func (b *Beacon) Read(body []byte) error {
	r := Reader{Rest: body}
	flags := r.Byte()
	b.Seq, b.Period, b.Partial = r.Byte(), unpackPeriod(r.Byte()), flags&partialFlag != 0
	b.Status = Status{Jammed: flags&jammedFlag != 0, Noise: Level(r.Byte()), Charge: Charge(r.Byte())}
	if flags&locatedFlag != 0 {
		x, y := float64(math.Float32frombits(r.Uint32())), float64(math.Float32frombits(r.Uint32()))
		if math.IsNaN(x+y) || math.IsInf(x+y, 0) {
			return ErrMalformed
		}
		b.Located, b.Position = true, hal.Position{X: hal.Meters(x), Y: hal.Meters(y)}
	}
	b.Echoes = b.Echoes[:0]
	for list := r.Bytes(EchoSize * int(r.Byte())); len(list) > 0; list = list[EchoSize:] {
		word := binary.BigEndian.Uint32(list[2:])
		b.Echoes = append(b.Echoes, Echo{NodeID(binary.BigEndian.Uint16(list)), Nonce(word >> 1), word&1 != 0})
	}
	b.Links = b.Links[:0]
	for list := r.Bytes(LinkSize * int(r.Byte())); len(list) > 0; list = list[LinkSize:] {
		b.Links = append(b.Links, Link{NodeID(binary.BigEndian.Uint16(list)), Quality(list[2] >> 4), Quality(list[2] & 15)})
	}
	b.Routing = r.Bytes(int(r.Byte()))
	b.Defence = r.Bytes(int(r.Byte()))
	return r.Err()
}

// A period is a tiny float, rounded up: 8 to 15 milliseconds, doubled up to 31 times.
func packPeriod(period time.Duration) byte {
	packed := byte(0)
	for packed < 248 && unpackPeriod(packed+8) < period {
		packed += 8
	}
	for packed < 255 && unpackPeriod(packed) < period {
		packed++
	}
	return packed
}

func unpackPeriod(packed byte) time.Duration {
	return time.Duration(8+packed&7) * time.Millisecond << (packed >> 3)
}
