package virtual

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"time"
)

const (
	beatEvery      = 250 * time.Millisecond
	silenceLimit   = 5 * time.Second // of a peer that should be beating
	handshakeLimit = 10 * time.Second
	leaveLimit     = time.Second // for a peer to take the last messages
	backlog        = 4096        // messages that a peer may fall behind
)

var errStalled = errors.New("the other end has stopped reading")

// link is either end of a connection. Posting never blocks, so a stalled peer holds nobody up.
type link struct {
	conn    *tls.Conn
	in      *bufio.Reader
	out     chan message
	stamp   func() time.Duration
	leaving chan struct{}
	ended   context.Context
	cancel  context.CancelCauseFunc
}

func newLink(ctx context.Context, conn *tls.Conn, stamp func() time.Duration) *link {
	l := &link{conn: conn, in: bufio.NewReader(conn), out: make(chan message, backlog), stamp: stamp, leaving: make(chan struct{})}
	l.ended, l.cancel = context.WithCancelCause(ctx)
	// TLS would first write a farewell, which can block.
	context.AfterFunc(l.ended, func() { _ = conn.NetConn().Close() })
	return l
}

func (l *link) post(k kind, body []byte) {
	select {
	case l.out <- message{kind: k, stamp: l.stamp(), body: body}:
	default:
		l.cancel(errStalled)
	}
}

// leave ends the link once the peer has read all that was posted. Call it at most once.
func (l *link) leave() {
	time.AfterFunc(leaveLimit, func() { l.cancel(errStalled) })
	close(l.leaving)
}

// write sends one message directly, before the pump runs.
func (l *link) write(k kind, body []byte) error {
	_, err := l.conn.Write(message{kind: k, stamp: l.stamp(), body: body}.appendTo(nil))
	return err
}

// serve passes each message to handle until the link ends, and returns why it did.
func (l *link) serve(handle func(message) error) error {
	_ = l.conn.SetDeadline(time.Time{})
	pumped := make(chan struct{})
	go func() {
		defer close(pumped)
		l.cancel(l.pump())
	}()
	for l.ended.Err() == nil {
		_ = l.conn.SetReadDeadline(time.Now().Add(silenceLimit))
		m, err := readMessage(l.in)
		if err == nil {
			err = handle(m)
		}
		if err != nil {
			l.cancel(err)
		}
	}
	<-pumped
	return context.Cause(l.ended)
}

func (l *link) pump() error {
	beat := time.NewTicker(beatEvery)
	defer beat.Stop()
	var batch []byte
	for {
		select {
		case <-l.ended.Done():
			return nil
		case <-l.leaving:
			if len(l.out) == 0 {
				// Closing both ways would fail the peer's next write, and it would stop reading.
				err := l.conn.CloseWrite()
				<-l.ended.Done()
				return err
			}
		case <-beat.C:
			l.post(kindBeat, nil)
		case m := <-l.out:
			batch = m.appendTo(batch[:0])
			for range len(l.out) {
				batch = (<-l.out).appendTo(batch)
			}
			if _, err := l.conn.Write(batch); err != nil {
				return err
			}
		}
	}
}
