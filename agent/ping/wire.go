package ping

import (
	"encoding/binary"
	"math"

	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/hal"
)

// A packet's first byte, whose high half is the format's version. The id of the probe follows.
const (
	requestKind = 0x10 // then padding
	replyKind   = 0x11 // then the position, the number of hops and as many of them as fit
)

const (
	requestHeader = 5
	replyHeader   = requestHeader + 9
	hopSize       = 3
)

var wire = binary.BigEndian

// reply is what the far end saw of a request.
type reply struct {
	id       uint32
	position *hal.Position
	hops     int
	trail    []frame.Hop // the first of the hops
}

func encodeRequest(id uint32, size int) []byte {
	return append(wire.AppendUint32([]byte{requestKind}, id), make([]byte, max(0, size-requestHeader))...)
}

func decodeRequest(b []byte) (id uint32, ok bool) {
	if len(b) < requestHeader || b[0] != requestKind {
		return 0, false
	}
	return wire.Uint32(b[1:]), true
}

func (r reply) encode(room int) []byte {
	x, y := math.NaN(), math.NaN()
	if r.position != nil {
		x, y = float64(r.position.X), float64(r.position.Y)
	}
	b := wire.AppendUint32([]byte{replyKind}, r.id)
	b = wire.AppendUint32(b, math.Float32bits(float32(x)))
	b = wire.AppendUint32(b, math.Float32bits(float32(y)))
	b = append(b, byte(r.hops))
	for _, hop := range r.trail {
		if len(b)+hopSize <= room {
			b = append(wire.AppendUint16(b, uint16(hop.Node)), byte(hop.Level))
		}
	}
	return b
}

func decodeReply(b []byte) (r reply, ok bool) {
	if len(b) < replyHeader || b[0] != replyKind {
		return reply{}, false
	}
	r = reply{id: wire.Uint32(b[1:]), hops: int(b[replyHeader-1])}
	x, y := float64(math.Float32frombits(wire.Uint32(b[5:]))), float64(math.Float32frombits(wire.Uint32(b[9:])))
	if !math.IsNaN(x+y) && !math.IsInf(x+y, 0) {
		r.position = &hal.Position{X: hal.Meters(x), Y: hal.Meters(y)}
	}
	for b = b[replyHeader:]; len(b) >= hopSize; b = b[hopSize:] {
		r.trail = append(r.trail, frame.Hop{Node: frame.NodeID(wire.Uint16(b)), Level: frame.Level(b[2])})
	}
	return r, len(b) == 0 && len(r.trail) <= r.hops
}
