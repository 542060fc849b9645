package route

import (
	"math"
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/method"
	"github.com/dipper-radio/dipper/agent/neighbor"
	"github.com/dipper-radio/dipper/agent/queue"
	"github.com/dipper-radio/dipper/hal"
)

func init() {
	method.Register(&Routers, "resilient", method.None{}, func(_ method.None, env Env) Router {
		return &resilient{Vector: NewVector(env, 'r', (*neighbor.Neighbor).Cost), env: env}
	})
}

// resilient takes the way with the fewest expected attempts, counting both directions of each link.
//
// While the vector catches up with a change, packets do not wait for it: they take any offer or a
// way from the two-hop view, and their trail keeps them from looping. A node too jammed to hear
// acknowledgements can still be heard, so it calls its packets out for any neighbour to take.
type resilient struct {
	*Vector
	env Env
}

const (
	maxAttempts = 48 // for one packet at one node
	calls       = 2  // of a packet by a deaf node
	deafBelow   = 0.3
)

func (r *resilient) Next(now time.Duration, p *queue.Packet) Choice {
	safe, best := r.ways(&p.Packet)
	retryAt := hal.Never
	if safe.Cost() > 1.3*best.Cost() || safe.Next == nil {
		retryAt, safe = r.Search(now, p.To), best
	} else {
		r.Found(now, p.To)
	}

	deaf := r.env.Neighbors.Self.Jammed && (safe.Next == nil || safe.Next.In < deafBelow)
	switch {
	case p.Attempts >= maxAttempts:
		return Drop(event.NoAnswer)
	case deaf && !p.Broadcast:
		return r.call(now, p)
	case safe.Next == nil:
		return Wait(retryAt)
	case p.Broadcast && p.Attempts == 0:
		// Of those who heard the call, the nearest to the destination goes first.
		if turn := p.Since + time.Duration(float64(r.env.Pace)*(2*min(safe.Cost(), 10)+r.spread(p))); now < turn {
			return Wait(turn)
		}
	}
	return Via(safe.Next.ID, safe.Cost())
}

// ways returns the cheapest way that is known not to lead back here, and the cheapest of all.
func (r *resilient) ways(p *frame.Packet) (safe, best Way) {
	const loyalty = 0.93
	safe.Link, best.Link = math.Inf(1), math.Inf(1)
	for way := range r.Ways(p) {
		if way.Chosen {
			way.Link -= (1 - loyalty) * way.Cost()
		}
		if way.Feasible && way.Cost() < safe.Cost() {
			safe = way
		}
		if way.Cost() < best.Cost() {
			best = way
		}
	}
	// No way of two hops costs less than two attempts.
	if safe.Next != nil && safe.Link < 2 {
		return safe, best
	}
	if near := r.nearby(p); 1.3*near.Cost() < safe.Cost() {
		if near.Cost() < best.Cost() {
			best = near
		}
		if near.Cost() < 3 {
			safe = near
		}
	}
	return safe, best
}

// nearby finds the destination in the two-hop view.
func (r *resilient) nearby(p *frame.Packet) Way {
	best := Way{Link: math.Inf(1)}
	for _, n := range r.env.Neighbors.All() {
		way := Way{Next: n, Link: n.Cost()}
		if way.Link >= best.Cost() || p.Visits(n.ID) > 0 {
			continue
		}
		if n.ID != p.To {
			link, _ := n.LinkTo(p.To)
			way.Beyond = neighbor.Attempts(link.In.Chance(), link.Out.Chance())
		}
		if way.Cost() < best.Cost() {
			best = way
		}
	}
	return best
}

func (r *resilient) call(now time.Duration, p *queue.Packet) Choice {
	if p.Calls >= calls {
		return Done()
	}
	if again := p.Tried + 30*r.env.Pace; p.Calls > 0 && now < again {
		return Wait(again)
	}
	return Via(frame.Everyone, 0)
}

// spread is a number from 0 to 2 that differs between nodes and packets, but not between askings.
func (r *resilient) spread(p *queue.Packet) float64 {
	const goldenRatio = 0x9E3779B1
	return float64((p.ID.Seq^uint32(r.env.ID)<<7)*goldenRatio) / (1 << 31)
}

// Accept refuses a packet that would be stuck here, so that its sender tries another way. One that
// was called out has no sender to go back to.
func (r *resilient) Accept(now time.Duration, p *Arrival) bool {
	if !r.Vector.Accept(now, p) {
		return false
	}
	if p.To == r.env.ID {
		return true
	}
	_, best := r.ways(&p.Packet)
	if p.Via == frame.Everyone {
		return best.Next != nil || !r.env.Neighbors.Self.Jammed
	}
	return best.Next != nil
}

// Overheard leaves a packet that was called out to the first neighbour that passes it on.
func (r *resilient) Overheard(_ time.Duration, p *Arrival) {
	if held := r.env.Node.Queued(p.ID); held != nil && held.Broadcast && held.Attempts == 0 && p.Via != frame.Everyone {
		r.env.Node.Withdraw(held)
	}
}
