package message

import (
	"context"
	"errors"
	"iter"
	"sync"
	"time"

	"github.com/dipper-radio/dipper/agent/frame"
)

// InboxSize is how many messages wait for a listener before senders are refused.
const InboxSize = 256

// ErrOverrun ends a listener that has missed messages which others took.
var ErrOverrun = errors.New("this listener fell more than 256 messages behind another")

// Received is a message that has arrived.
type Received struct {
	From frame.NodeID `json:"from"`
	Time time.Time    `json:"time"` // of arrival, by this node's clock
	Hops int          `json:"hops"` // that its last packet took
	Data []byte       `json:"data"`
}

// Inbox gives each message to every listener, and keeps it for the first to come if there is none.
type Inbox struct {
	mu      sync.Mutex
	changed notifier
	ring    [InboxSize]Received
	added   uint64 // messages so far
	taken   uint64 // by the listener that is furthest on
}

// Unread counts the messages that no listener has taken.
func (in *Inbox) Unread() int {
	in.mu.Lock()
	defer in.mu.Unlock()
	return int(in.added - in.taken)
}

func (in *Inbox) hasRoom() bool { return in.Unread() < InboxSize }

func (in *Inbox) add(m Received) {
	in.mu.Lock()
	defer in.mu.Unlock()
	m.Time = time.Now().UTC().Truncate(time.Millisecond)
	in.ring[in.added%InboxSize] = m
	in.added++
	in.changed.notify()
}

// Listen yields the messages that are unread at the time of the call, and then each new one,
// until the context ends. The message at which the loop breaks stays unread.
func (in *Inbox) Listen(ctx context.Context) iter.Seq2[Received, error] {
	in.mu.Lock()
	next := in.taken
	in.mu.Unlock()
	return func(yield func(Received, error) bool) {
		var m Received
		var overrun bool
		for in.changed.await(ctx, &in.mu, func() bool {
			in.taken = max(in.taken, next)
			m, overrun = in.ring[next%InboxSize], in.added-next > InboxSize
			return next < in.added
		}) && ctx.Err() == nil {
			if overrun {
				yield(Received{}, ErrOverrun)
				return
			}
			if !yield(m, nil) {
				return
			}
			next++
		}
	}
}
