// Package message carries applications' messages of up to 4 KB over the mesh. It splits them into
// packets, repeats what is lost, and has the destination confirm each one.
//
// Messages for one destination go one at a time, so those that are confirmed arrive in order.
package message

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/dipper-radio/dipper/agent"
	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/mesh"
)

// Port is the mesh port that messages use.
const Port frame.Port = 1

// Limits.
const (
	MaxSize = 4096

	queuePerDestination = 16
	queueInAll          = 256
	reportsKept         = 1024 // of finished messages
)

// Why a message or a question about one may be refused, beside [mesh.ErrQueueFull] and
// [mesh.ErrDestination].
var (
	ErrTooLong = errors.New("the message is too long")
	ErrNoSuch  = errors.New("the agent knows no such message; it remembers the last 1024 since its start")
)

// State is how far a message has come.
type State string

// The last three are final.
const (
	Queued    State = "queued"    // nothing has left this node
	Relayed   State = "relayed"   // a neighbour has taken some or all of it
	Confirmed State = "confirmed" // the destination's agent has all of it
	Failed    State = "failed"    // it has not arrived, and will not
	Unknown   State = "unknown"   // it may have arrived, but no confirmation came back
)

// Final reports whether the state will not change again.
func (s State) Final() bool { return s != Queued && s != Relayed }

// Reasons for giving up, beside those for which the mesh drops a packet.
const (
	NoReceipt event.Reason = "no_receipt" // packets left, and nothing came back
	InboxFull event.Reason = "inbox_full" // nothing at the destination takes its messages
	Stopped   event.Reason = "stopped"    // this agent stopped
)

// Report is what is known of a message that this node sends.
type Report struct {
	ID      string       `json:"id"`
	To      frame.NodeID `json:"to"`
	Bytes   int          `json:"bytes"`
	State   State        `json:"state"`
	Reason  event.Reason `json:"reason,omitempty"` // when failed or unknown
	Elapsed float64      `json:"elapsed_s"`        // from submission to this state
}

// outgoing is a message from its submission on.
type outgoing struct {
	report    Report
	data      []byte
	submitted time.Time
	patience  time.Duration
}

// queue is the messages for one destination. The first is under way.
type queue struct {
	messages []*outgoing
	answers  chan packet
}

// Service sends and receives the messages of one agent. It is safe for concurrent use.
type Service struct {
	*Inbox
	agent   *agent.Agent
	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup

	mu       sync.Mutex
	changed  notifier
	queues   map[frame.NodeID]*queue
	known    map[string]*outgoing
	finished []string // oldest first
}

// Start serves an agent's messages until [Service.Close].
func Start(a *agent.Agent) *Service {
	s := &Service{Inbox: &Inbox{}, agent: a, queues: map[frame.NodeID]*queue{}, known: map[string]*outgoing{}}
	s.ctx, s.stop = context.WithCancel(context.Background())
	arrivals := a.Listen(Port)
	s.running.Go(func() { s.receive(arrivals) })
	return s
}

// Close gives up on the messages under way.
func (s *Service) Close() {
	s.mu.Lock()
	s.stop()
	s.changed.notify()
	s.mu.Unlock()
	s.running.Wait()
}

// MaxSize is the longest message that this network carries. It is less than the constant only
// where band rules cut packets very short.
func (s *Service) MaxSize() int {
	return min(MaxSize, maxFragments*(s.agent.MaxPayload()-fragmentHeader))
}

// Patience is how long a message is tried without any progress, unless its sender says otherwise.
func (s *Service) Patience() time.Duration {
	return max(s.agent.Lifetime(), 8*s.agent.RoundTrip(), 8*s.agent.FrameInterval())
}

// Message is what an application wants sent.
type Message struct {
	To       frame.NodeID
	Data     []byte
	Patience time.Duration // zero for [Service.Patience]
}

// Submit queues a message, waiting for room if need be. If the context ends first, or has already
// ended and there is no room, it fails with [mesh.ErrQueueFull].
func (s *Service) Submit(ctx context.Context, m Message) (report Report, err error) {
	if !m.To.Valid() || m.To == s.agent.ID() {
		return Report{}, mesh.ErrDestination
	}
	if limit := s.MaxSize(); len(m.Data) > limit {
		return Report{}, fmt.Errorf("%w: the limit is %d bytes", ErrTooLong, limit)
	}
	m.Patience = cmp.Or(m.Patience, s.Patience())
	err = mesh.ErrQueueFull
	s.changed.await(ctx, &s.mu, func() bool {
		switch q := s.queues[m.To]; {
		case s.ctx.Err() != nil:
			err = agent.ErrClosed
		case q != nil && len(q.messages) == queuePerDestination || len(s.known)-len(s.finished) == queueInAll:
			return false
		default:
			report, err = s.enqueue(m), nil
		}
		return true
	})
	return report, err
}

func (s *Service) enqueue(m Message) Report {
	out := &outgoing{
		report: Report{ID: rand.Text()[:12], To: m.To, Bytes: len(m.Data), State: Queued},
		data:   slices.Clone(m.Data), submitted: time.Now(), patience: m.Patience,
	}
	s.known[out.report.ID] = out
	q := s.queues[m.To]
	if q == nil {
		q = &queue{answers: make(chan packet, 16)}
		s.queues[m.To] = q
		sender := &sender{Service: s, to: m.To, answers: q.answers}
		s.running.Go(func() { sender.run(out) })
	}
	q.messages = append(q.messages, out)
	return out.report
}

// Await returns a message's report once it satisfies done, or as it stands when the context ends.
func (s *Service) Await(ctx context.Context, id string, done func(State) bool) (Report, error) {
	s.mu.Lock()
	out := s.known[id]
	s.mu.Unlock()
	if out == nil {
		return Report{}, ErrNoSuch
	}
	s.changed.await(ctx, &s.mu, func() bool { return out.report.State.Final() || done(out.report.State) })
	s.mu.Lock()
	defer s.mu.Unlock()
	return out.report, nil
}

// Pending counts the messages that are not final.
func (s *Service) Pending() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.known) - len(s.finished)
}

// advance records a message's new state. After a final one it returns the next for the same
// destination, if there is one.
func (s *Service) advance(out *outgoing, state State, reason event.Reason) (next *outgoing) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if out.report.State == state {
		return nil
	}
	out.report.State, out.report.Reason = state, reason
	out.report.Elapsed = time.Since(out.submitted).Round(time.Millisecond).Seconds()
	s.changed.notify()
	if !state.Final() {
		return nil
	}
	out.data = nil
	if s.finished = append(s.finished, out.report.ID); len(s.finished) > reportsKept {
		delete(s.known, s.finished[0])
		s.finished = s.finished[1:]
	}
	q := s.queues[out.report.To]
	if q.messages = q.messages[1:]; len(q.messages) == 0 {
		delete(s.queues, out.report.To)
		return nil
	}
	return q.messages[0]
}

func (s *Service) receive(arrivals <-chan mesh.Delivery) {
	assembler := newAssembler(s.Inbox)
	for {
		select {
		case <-s.ctx.Done():
			return
		case d, open := <-arrivals:
			if !open {
				return
			}
			p, ok := decode(d.Payload)
			if !ok {
				continue
			}
			if !p.kind.carriesData() {
				s.answered(d.ID.Origin, p)
			} else if answer, due := assembler.take(d, p); due {
				// If there is no room for the answer, the sender asks again.
				_, _ = s.agent.Offer(mesh.Message{To: d.ID.Origin, Port: Port, Payload: answer.encode()})
			}
		}
	}
}

func (s *Service) answered(from frame.NodeID, answer packet) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if q := s.queues[from]; q != nil {
		select {
		case q.answers <- answer:
		default:
		}
	}
}
