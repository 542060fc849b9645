package adversary

import (
	"math"
	"slices"
	"time"

	"github.com/dipper-radio/dipper/agent/atlas"
	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/mesh"
	"github.com/dipper-radio/dipper/agent/neighbor"
	"github.com/dipper-radio/dipper/agent/queue"
	"github.com/dipper-radio/dipper/agent/route"
	"github.com/dipper-radio/dipper/agent/vampire"
	"github.com/dipper-radio/dipper/sim/scenario"
)

// Vampire is an insider: it holds the network key, knows the whole network and the other vampires,
// and runs the honest code until it starts.
type Vampire struct {
	Spec     scenario.Vampire
	Start    time.Duration // by its node's clock
	Terrain  Terrain
	MaxFrame int
}

// Router corrupts an honest routing method. A flooder needs only its traffic.
func (v Vampire) Router(honest func(route.Env) route.Router) func(route.Env) route.Router {
	if v.Spec.Kind == scenario.Flood {
		return honest
	}
	return func(env route.Env) route.Router {
		m := &misrouter{Router: honest(env), Vampire: v, env: env, plans: map[*queue.Packet]plan{}}
		_, m.fromSource = m.Router.(route.SourceRouter)
		_, m.measures = m.Router.(route.Measurer)
		return m
	}
}

// misrouter sends every packet that it has, its own or another's, the worst way that it can.
type misrouter struct {
	route.Router
	Vampire
	env                  route.Env
	fromSource, measures bool
	plans                map[*queue.Packet]plan // the queue reuses its few packets
}

// plan is what is to become of one packet.
type plan struct {
	id      frame.PacketID
	since   time.Duration
	victims []frame.NodeID // the neighbours to try in turn, before it is left to the honest router
}

func (m *misrouter) Next(now time.Duration, p *queue.Packet) route.Choice {
	if now < m.Start || p.Port == frame.RoutingPort {
		return m.Router.Next(now, p)
	}
	planned := m.plans[p]
	if planned.id != p.ID || planned.since != p.Since {
		p.Expires = max(p.Expires, now+mesh.DefaultLifetime)
		if planned.victims = nil; m.fromSource {
			m.rewrite(p)
		} else {
			planned.victims = m.divert(p)
		}
		planned.id, planned.since = p.ID, p.Since
		m.plans[p] = planned
	}
	const triesEach = 2
	if turn := p.Attempts / triesEach; turn < len(planned.victims) {
		return route.Via(planned.victims[turn], 0)
	}
	return m.Router.Next(now, p)
}

// rewrite gives a packet a source route that uses up all the hops that it has left.
func (m *misrouter) rewrite(p *queue.Packet) {
	const stampAndNoteLength = 15
	room := m.MaxFrame - frame.KindData.Overhead() - frame.PacketSize - stampAndNoteLength - len(p.Payload)
	budget := min(frame.MaxHops-1, room/2) - len(p.Trail)
	worst := longest
	if m.Spec.Kind == scenario.Carousel {
		worst = circling
	}
	if way := worst(m.Terrain, m.env.ID, &p.Packet, budget); way != nil {
		p.Note = p.Note[:0]
		for _, id := range way {
			p.Note = frame.AppendID(p.Note, id)
		}
	}
}

// divert lists the neighbours that a packet has not passed, honest ones first, and those farthest
// from its destination first. A carousel also wipes the packet's trail and gives it a new number, so
// that nodes which have had it take it again, and counts these laps in the payload.
func (m *misrouter) divert(p *queue.Packet) (victims []frame.NodeID) {
	const maxLaps, maxVictims, maxAttempts = 16, 4, 4
	if m.Spec.Kind == scenario.Carousel && len(p.Payload) > 0 {
		if p.Payload[0] >= maxLaps {
			return nil
		}
		p.Payload[0]++
		p.ID.Seq += 1 << 24
		p.Trail = p.Trail[:min(len(p.Trail), 1)]
	}
	if len(p.Trail) > frame.MaxHops*3/4 {
		p.Trail = slices.Delete(p.Trail, 1, frame.MaxHops/2)
	}
	p.Note = p.Note[:0]
	for _, n := range m.env.Neighbors.All() {
		if n.Cost() < maxAttempts && n.ID != p.To && p.Visits(n.ID) == 0 {
			victims = append(victims, n.ID)
		}
	}
	hops := hopsTo(m.Terrain, p.To, nil)
	slices.SortStableFunc(victims, func(a, b frame.NodeID) int { return harm(m.Terrain, hops, b) - harm(m.Terrain, hops, a) })
	return victims[:min(len(victims), maxVictims)]
}

// Accept takes whatever comes, since each packet is a weapon.
func (m *misrouter) Accept(now time.Duration, p *route.Arrival) bool {
	return m.Router.Accept(now, p) || now >= m.Start && m.measures
}

// Advertise draws traffic with the least distances that the vampire dares to claim.
func (m *misrouter) Advertise(now time.Duration, field []byte, room int, beacon bool) []byte {
	start := len(field)
	if field = m.Router.Advertise(now, field, room, beacon); now < m.Start || !m.measures {
		return field
	}
	for offer := range route.Offers(field[start:]) {
		if cost := offer.Cost(); !math.IsInf(cost, 1) && offer.To() != m.env.ID {
			offer.SetCost(min(cost, m.claim(offer.To())))
		}
	}
	return field
}

func (m *misrouter) claim(to frame.NodeID) float64 {
	switch n := m.env.Neighbors.Find(to); {
	case !m.Spec.Stealthy:
		return 0.01
	case n != nil && frame.QualityOf(n.In) > 0:
		return 1
	default:
		return 2
	}
}

// Acknowledge leaves out the true distance, so that the lie stands.
func (m *misrouter) Acknowledge(p *frame.Packet, note []byte) []byte {
	if len(m.plans) > 0 {
		return note
	}
	return m.Router.Acknowledge(p, note)
}

// Accomplice is a vampire's defence: it says in beacons what the honest one would, and judges nobody.
func Accomplice(honest func(vampire.Env) vampire.Defence) func(vampire.Env) vampire.Defence {
	return func(env vampire.Env) vampire.Defence {
		env.Docket = &vampire.Docket{Neighbors: new(neighbor.Table), Report: func(event.Event) {}}
		return accomplice{voice: honest(env)}
	}
}

type accomplice struct {
	vampire.Base
	voice vampire.Defence
}

func (a accomplice) Atlas() *atlas.Atlas { return a.voice.Atlas() }

func (a accomplice) Advertise(now time.Duration, field []byte, room int) []byte {
	return a.voice.Advertise(now, field, room)
}

func (a accomplice) Advertised(now time.Duration, from *neighbor.Neighbor, beacon *frame.Beacon) {
	a.voice.Advertised(now, from, beacon)
}
