package route

import (
	"encoding/binary"
	"math"

	"github.com/dipper-radio/dipper/agent/frame"
)

// A distance vector's field is a tag for its measure, then a window and two lists. The sender has
// no route to any destination in the window that it does not list, so a lost retraction is made
// good when the window next passes, and only a silent neighbour's offers need a timer.

// metric is a cost as a 16-bit float. Metrics compare as integers, and serve hops and metres alike.
type metric uint16

const (
	unreachable metric = math.MaxUint16

	metricShift = 12              // drops all but 11 bits of a float32's mantissa
	metricBase  = (127 - 8) << 11 // metric 0 is 2^-8
)

// metricOf rounds up, so that costs rise strictly along a path.
func metricOf(cost float32) metric {
	return metric(min(max(int64(math.Float32bits(cost)>>metricShift)+1-metricBase, 0), int64(unreachable)))
}

func (m metric) cost() float32 {
	switch m {
	case 0:
		return 0
	case unreachable:
		return float32(math.Inf(1))
	default:
		return math.Float32frombits((uint32(m) + metricBase) << metricShift)
	}
}

// sequence is a destination's count of fresh starts. It wraps.
type sequence uint8

func (s sequence) newerThan(other sequence) bool { return int8(s-other) > 0 }

// offer is a node's way to a destination.
type offer struct {
	metric metric
	seq    sequence
	reach  uint8 // how many hops further the offer may spread
}

var noOffer = offer{metric: unreachable}

// request asks for an offer that is newer than seq, or for any at all.
type request struct {
	id    uint8        // random, to tell a new try from an echo of the last
	via   frame.NodeID // the neighbour that should pass it on, or everyone
	seq   sequence
	fresh bool  // only one newer than seq will do
	wide  bool  // it goes to everyone, whatever ways are known
	hops  uint8 // that it has come
	ttl   uint8 // that it may still go
}

const (
	fieldSize   = 6 // with empty lists
	offerSize   = 6
	requestSize = 8
	freshFlag   = 0x80
	wideFlag    = 0x40
)

// window is the destinations from first to last. It is empty if first is nobody.
type window struct{ first, last frame.NodeID }

func (w window) has(id frame.NodeID) bool {
	return w.first != frame.Nobody && w.first <= id && id <= w.last
}

func appendOffer(b []byte, to frame.NodeID, o offer) []byte {
	return append(binary.BigEndian.AppendUint16(frame.AppendID(b, to), uint16(o.metric)), byte(o.seq), o.reach)
}

func readOffer(b []byte) (frame.NodeID, offer) {
	return frame.NodeID(binary.BigEndian.Uint16(b)), offer{metric(binary.BigEndian.Uint16(b[2:])), sequence(b[4]), b[5]}
}

func appendRequest(b []byte, to frame.NodeID, r request) []byte {
	if r.fresh {
		r.ttl |= freshFlag
	}
	if r.wide {
		r.ttl |= wideFlag
	}
	return append(frame.AppendID(frame.AppendID(b, to), r.via), byte(r.seq), r.hops, r.ttl, r.id)
}

func readRequest(b []byte) (frame.NodeID, request) {
	return frame.NodeID(binary.BigEndian.Uint16(b)), request{
		via: frame.NodeID(binary.BigEndian.Uint16(b[2:])), seq: sequence(b[4]), fresh: b[6]&freshFlag != 0,
		wide: b[6]&wideFlag != 0, hops: min(b[5], frame.MaxHops), ttl: min(b[6]&^(freshFlag|wideFlag), frame.MaxHops), id: b[7],
	}
}
