package route

import (
	"encoding/binary"
	"iter"

	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/neighbor"
)

// What a defence needs to check that neighbours route as they should.

// Measurer is a router whose packets go down a distance, hop by hop.
type Measurer interface {
	Distance(to frame.NodeID) float64

	// Claim is the distance that a neighbour last said it had, or infinite.
	Claim(by *neighbor.Neighbor, to frame.NodeID) float64
}

// SourceRouter is a router whose packets' note is the ids from the next hop to the destination.
// It finds a route of its own for a packet with no note.
type SourceRouter interface{ RoutesFromSource() }

// RoutesFromSource implements [SourceRouter].
func (*dsr) RoutesFromSource() {}

// Claim implements [Measurer].
func (v *Vector) Claim(by *neighbor.Neighbor, to frame.NodeID) float64 {
	return float64(v.offerOf(by, v.find(to)).metric.cost())
}

// Offer is one destination's entry, within a [Vector]'s field.
type Offer []byte

// To is the destination.
func (o Offer) To() frame.NodeID { return frame.NodeID(binary.BigEndian.Uint16(o)) }

// Cost is the sender's distance, and infinite if it has no route.
func (o Offer) Cost() float64 { return float64(metric(binary.BigEndian.Uint16(o[2:])).cost()) }

// SetCost changes the field.
func (o Offer) SetCost(cost float64) {
	binary.BigEndian.PutUint16(o[2:], uint16(metricOf(float32(cost))))
}

// Offers lists those in the field of any router that is a [Measurer].
func Offers(field []byte) iter.Seq[Offer] {
	return func(yield func(Offer) bool) {
		offers := offersIn(field)
		if len(offers) > 0 && field[0] == jamAwareTag {
			offers = offers[:len(offers)/(offerSize+1)*offerSize]
		}
		for len(offers) >= offerSize && yield(Offer(offers[:offerSize])) {
			offers = offers[offerSize:]
		}
	}
}

// CountsAttempts reports whether a field's distances are in attempts, of which a hop takes at least one.
func CountsAttempts(field []byte) bool { return len(field) > 0 && field[0] == resilientTag }

const resilientTag, jamAwareTag = 'r', 'w'

// oneAttempt is the least that a relay can be from a destination. Taking its word for less would
// make this node's own offer an impossible one.
var oneAttempt = metricOf(1) - 1
