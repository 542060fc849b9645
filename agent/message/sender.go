package message

import (
	"cmp"
	"context"
	"math/rand/v2"
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/mesh"
)

// burst is how many fragments go out before the destination is asked what it has. It keeps a long
// message from filling a relay's queue.
const burst = 8

// sender works through the queue of one destination.
type sender struct {
	*Service
	to      frame.NodeID
	answers <-chan packet

	// Messages that wait their turn share the fate of the one before: their patience counts
	// from the last progress, and they fail for the same reason.
	progress time.Time
	obstacle event.Reason
}

func (s *sender) run(out *outgoing) {
	for out != nil {
		state, reason := s.deliver(out)
		out = s.advance(out, state, reason)
	}
}

func (s *sender) deadline(out *outgoing) time.Time {
	if s.progress.After(out.submitted) {
		return s.progress.Add(out.patience)
	}
	return out.submitted.Add(out.patience)
}

func (s *sender) persists(out *outgoing) bool {
	if s.ctx.Err() != nil {
		s.obstacle = Stopped
		return false
	}
	return time.Now().Before(s.deadline(out))
}

func (s *sender) deliver(out *outgoing) (State, event.Reason) {
	for pause := s.agent.RoundTrip(); s.persists(out); pause *= 2 {
		t := s.newTransfer(out)
		t.run()
		switch {
		case t.verdict == accepted:
			s.progress, s.obstacle = time.Now(), ""
			return Confirmed, ""
		case t.verdict == refused:
			s.obstacle = InboxFull
			select {
			case <-time.After(min(pause, time.Until(s.deadline(out)))):
			case <-s.ctx.Done():
			}
		case len(t.mayHaveLeft.missing(len(t.fragments))) == 0:
			return Unknown, s.obstacle
		default:
			return Failed, cmp.Or(s.obstacle, event.Expired)
		}
	}
	return Failed, cmp.Or(s.obstacle, event.Expired)
}

// transfer is one attempt at a message, under an id of its own.
type transfer struct {
	*sender
	out       *outgoing
	id        uint32
	fragments [][]byte

	mayHaveLeft bitmap
	arrived     bitmap // by the latest receipt, which may take back an earlier one after a restart
	fewest      int    // fragments that any receipt has shown missing
	verdict     kind   // accepted, refused or zero
}

func (s *sender) newTransfer(out *outgoing) *transfer {
	fragments := split(out.data, s.agent.MaxPayload())
	return &transfer{
		sender: s, out: out, id: rand.Uint32(), fragments: fragments, fewest: len(fragments),
		mayHaveLeft: newBitmap(len(fragments)),
	}
}

func (t *transfer) run() {
	size, wait := burst, t.agent.RoundTrip()
	for t.verdict == 0 && t.persists(t.out) {
		missing := t.arrived.missing(len(t.fragments))
		t.sendBurst(missing[:min(size, len(missing))])
		limit := time.Until(t.deadline(t.out))
		if t.obstacle == NoReceipt {
			limit = max(limit, t.agent.RoundTrip()) // a packet that left at the last moment may yet be answered
		}
		if t.awaitAnswer(min(wait, limit)) {
			size, wait = burst, t.agent.RoundTrip()
		} else {
			// Perhaps only the question or its answer was lost, so ask before repeating more.
			size, wait = 1, min(wait+wait/2, 4*t.agent.RoundTrip())
		}
	}
}

func (t *transfer) sendBurst(indices []int) {
	for i, index := range indices {
		p := packet{kind: fragment, id: t.id, index: uint8(index), count: uint8(len(t.fragments)), data: t.fragments[index]}
		if i == len(indices)-1 {
			p.kind = question
		}
		reason := t.send(p)
		t.obstacle = cmp.Or(reason, NoReceipt)
		switch reason {
		case "":
			t.advance(t.out, Relayed, "")
			// Under a duty cycle a burst is slow, so each further fragment counts as progress.
			if index > 0 && !t.mayHaveLeft.has(index) {
				t.progress = time.Now()
			}
		case event.NoAnswer, Stopped: // a flooded packet never gets an answer
		default:
			return
		}
		t.mayHaveLeft.set(index)
		if !t.persists(t.out) {
			return
		}
	}
}

// send waits until a packet has left this node or been dropped. It waits past the deadline if
// need be, because until then nobody can say whether the message will arrive.
func (t *transfer) send(p packet) event.Reason {
	ctx, cancel := context.WithDeadline(t.ctx, t.deadline(t.out))
	defer cancel()
	ticket, err := t.agent.Send(ctx, mesh.Message{To: t.to, Port: Port, Payload: p.encode()})
	if err != nil {
		return event.QueueFull
	}
	select {
	case reason := <-ticket.Settled:
		return reason
	case <-t.ctx.Done():
		return Stopped
	}
}

// awaitAnswer takes all the answers that are here, or else waits for one.
func (t *transfer) awaitAnswer(wait time.Duration) (answered bool) {
	timeout := time.After(wait)
	for {
		for len(t.answers) > 0 {
			answered = t.take(<-t.answers) || answered
		}
		if answered {
			return true
		}
		select {
		case answer := <-t.answers:
			answered = t.take(answer)
		case <-timeout:
			return false
		case <-t.ctx.Done():
			return false
		}
	}
}

func (t *transfer) take(answer packet) (relevant bool) {
	if answer.id != t.id {
		return false
	}
	if answer.kind != receipt {
		t.verdict = answer.kind
		return true
	}
	missing := len(bitmap(answer.data).missing(len(t.fragments)))
	if missing == 0 {
		return false // a whole message is accepted or refused, never merely received
	}
	t.arrived = answer.data
	if missing < t.fewest {
		t.fewest, t.progress = missing, time.Now()
	}
	return true
}
