package route

import (
	"math"
	"time"

	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/neighbor"
	"github.com/dipper-radio/dipper/agent/queue"
	"github.com/dipper-radio/dipper/hal"
)

func init() {
	Routers.Register("jam-aware", avoidingDefaults, func(s AvoidingSettings, env Env) Router {
		return &jamAware{geometric: newAvoiding(s, env, jamAwareTag), headings: map[onward]heading{}}
	})
}

// jamAware is the jamming paper's equation 2: it avoids jammed nodes, and divides the first hop's
// length by the angle that the way makes at that neighbour, so that straight ways are preferred.
//
// Its field is the vector's, then the heading of the sender's next hop for each offer, then their number.
type jamAware struct {
	*geometric
	headings map[onward]heading
}

// onward is a neighbour's way to a destination.
type onward struct{ from, to frame.NodeID }

// heading is a direction, in 256ths of a turn.
type heading uint8

func headingOf(from, to hal.Position) heading {
	return heading(int(math.Round(math.Atan2(float64(to.Y-from.Y), float64(to.X-from.X)) * 128 / math.Pi)))
}

// angleTo is in radians, from 0 to π.
func (h heading) angleTo(other heading) float64 {
	return math.Abs(float64(int8(h-other))) * math.Pi / 128
}

func (j *jamAware) Next(now time.Duration, p *queue.Packet) Choice {
	return j.take(now, p, j.straightest(&p.Packet))
}

// straightest considers only neighbours that are nearer than this node, which rules out loops.
func (j *jamAware) straightest(p *frame.Packet) Way {
	const sharpest = 1e-3 // radians; a way that doubles back is better than none
	best, distance := Way{Link: math.Inf(1)}, j.Distance(p.To)
	for way := range j.Ways(p) {
		angle := math.Pi
		if ahead, known := j.headings[onward{way.Next.ID, p.To}]; known && way.Next.ID != p.To {
			angle = max(ahead.angleTo(headingOf(way.Next.Position, j.env.Neighbors.Self.Position)), sharpest)
		}
		if way.Link /= angle; way.Feasible && way.Beyond < distance && way.Cost() < best.Cost() {
			best = way
		}
	}
	return best
}

func (j *jamAware) Advertise(now time.Duration, field []byte, room int, beacon bool) []byte {
	start := len(field)
	if field = j.geometric.Advertise(now, field, (room-1)*offerSize/(offerSize+1), beacon); len(field) == start {
		return field
	}
	offers := offersIn(field[start:])
	for rest := offers; len(rest) > 0; rest = rest[offerSize:] {
		var ahead heading
		to, _ := readOffer(rest)
		if way := j.straightest(&frame.Packet{To: to}); way.Next != nil {
			ahead = headingOf(j.env.Neighbors.Self.Position, way.Next.Position)
		}
		field = append(field, byte(ahead))
	}
	return append(field, byte(len(offers)/offerSize))
}

func (j *jamAware) Advertised(now time.Duration, from *neighbor.Neighbor, field []byte) {
	last := len(field) - 1
	if last < 0 || int(field[last]) > last {
		return
	}
	vector, headings := field[:last-int(field[last])], field[last-int(field[last]):last]
	offers := offersIn(vector)
	if len(offers) != offerSize*len(headings) {
		return
	}
	j.Vector.Advertised(now, from, vector)
	if len(j.headings) > 8*maxDestinations {
		clear(j.headings) // those in use are soon repeated
	}
	for i, ahead := range headings {
		to, _ := readOffer(offers[i*offerSize:])
		j.headings[onward{from.ID, to}] = heading(ahead)
	}
}

// offersIn returns the list of offers that ends a vector's field.
func offersIn(field []byte) []byte {
	if len(field) < fieldSize {
		return nil
	}
	return field[min(fieldSize+requestSize*int(field[fieldSize-1]), len(field)):]
}
