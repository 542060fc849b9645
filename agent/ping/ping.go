// Package ping traces the way to another node and back, with the level of each hop.
package ping

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/dipper-radio/dipper/agent"
	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/mesh"
	"github.com/dipper-radio/dipper/hal"
)

// Port is the mesh port that probes use.
const Port frame.Port = 2

// Why a probe had no answer, beside the reasons for which the mesh drops a packet.
const (
	NoReply event.Reason = "no_reply" // a neighbour took it, and nothing came back in time
	NotSent event.Reason = "not_sent" // it was still waiting for a route, a free channel or airtime
)

// Probe is one ping.
type Probe struct {
	To      frame.NodeID
	Bytes   int           // of payload; it is at least 5
	Timeout time.Duration // zero suits it to the radio
}

// Result is how a probe fared.
type Result struct {
	To        frame.NodeID  `json:"to"`
	Time      time.Time     `json:"time"` // of sending
	Answered  bool          `json:"answered"`
	Reason    event.Reason  `json:"reason,omitempty"`
	RoundTrip float64       `json:"round_trip_s,omitempty"`
	Out       []Hop         `json:"out,omitempty"`
	Back      []Hop         `json:"back,omitempty"`
	Here      *hal.Position `json:"here,omitempty"`
	There     *hal.Position `json:"there,omitempty"`
}

// Hop is one link of a path.
type Hop struct {
	From  frame.NodeID `json:"from"`
	To    frame.NodeID `json:"to"`
	Level *hal.DBm     `json:"level_dbm,omitempty"` // as To heard From
}

// Service sends and answers the probes of one agent. It is safe for concurrent use.
type Service struct {
	agent *agent.Agent

	mu      sync.Mutex
	waiting map[uint32]chan<- answer
}

type answer struct {
	reply
	back []frame.Hop
}

// Start answers probes until the agent closes.
func Start(a *agent.Agent) *Service {
	s := &Service{agent: a, waiting: map[uint32]chan<- answer{}}
	go func(arrivals <-chan mesh.Delivery) {
		for d := range arrivals {
			s.arrived(d)
		}
	}(a.Listen(Port))
	return s
}

func (s *Service) arrived(d mesh.Delivery) {
	if id, ok := decodeRequest(d.Payload); ok {
		r := reply{id: id, position: s.agent.Stats().Position, hops: len(d.Trail), trail: d.Trail}
		// A full queue loses the reply, which is for the prober to see.
		_, _ = s.agent.Offer(mesh.Message{To: d.ID.Origin, Port: Port, Payload: r.encode(s.agent.MaxPayload()), Trace: true})
	} else if r, ok := decodeReply(d.Payload); ok {
		if waiter := s.stopWaiting(r.id); waiter != nil {
			waiter <- answer{r, d.Trail}
		}
	}
}

func (s *Service) stopWaiting(id uint32) chan<- answer {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer delete(s.waiting, id)
	return s.waiting[id]
}

// Ping sends one probe and waits for its answer. A probe that is lost is a result, not an error.
func (s *Service) Ping(ctx context.Context, p Probe) (Result, error) {
	if p.Bytes > s.agent.MaxPayload() {
		return Result{}, mesh.ErrTooLong
	}
	id, answers := rand.Uint32(), make(chan answer, 1)
	s.mu.Lock()
	s.waiting[id] = answers
	s.mu.Unlock()
	defer s.stopWaiting(id)

	start := time.Now()
	result := Result{To: p.To, Time: start.UTC().Truncate(time.Millisecond), Reason: NotSent, Here: s.agent.Stats().Position}
	limited, cancel := context.WithTimeout(ctx, cmp.Or(p.Timeout, 2*s.agent.RoundTrip()))
	defer cancel()
	ticket, err := s.agent.Send(limited, mesh.Message{To: p.To, Port: Port, Payload: encodeRequest(id, p.Bytes), Trace: true})
	if err != nil && !errors.Is(err, context.DeadlineExceeded) {
		return Result{}, err
	}
	for {
		select {
		case reason := <-ticket.Settled:
			if result.Reason = cmp.Or(reason, NoReply); reason != "" && reason != event.NoAnswer {
				return result, nil
			}
		case a := <-answers:
			result.Answered, result.Reason, result.There = true, "", a.position
			result.RoundTrip = time.Since(start).Round(100 * time.Microsecond).Seconds()
			result.Out, result.Back = path(a.trail, p.To), path(a.back, s.agent.ID())
			if len(a.trail) < a.hops { // the end of the last hop did not fit the reply
				result.Out = result.Out[:max(0, len(result.Out)-1)]
			}
			return result, nil
		case <-limited.Done():
			return result, ctx.Err()
		}
	}
}

func path(trail []frame.Hop, end frame.NodeID) []Hop {
	hops := make([]Hop, len(trail))
	for i, hop := range trail {
		hops[i] = Hop{From: hop.Node, To: end, Level: event.Level(hop.Level.DBm())}
		if i+1 < len(trail) {
			hops[i].To = trail[i+1].Node
		}
	}
	return hops
}
