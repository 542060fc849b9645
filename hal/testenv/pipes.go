package testenv

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// Pipes is a listener inside the process, so it also works on the clock of testing/synctest.
type Pipes struct {
	conns  chan net.Conn
	closed chan struct{}
	once   sync.Once
}

// NewPipes starts listening.
func NewPipes() *Pipes { return &Pipes{conns: make(chan net.Conn), closed: make(chan struct{})} }

// Addr implements [net.Listener].
func (p *Pipes) Addr() net.Addr { return &net.UnixAddr{Name: "pipes:1"} }

// Close implements [net.Listener].
func (p *Pipes) Close() error {
	p.once.Do(func() { close(p.closed) })
	return nil
}

// Accept implements [net.Listener].
func (p *Pipes) Accept() (net.Conn, error) {
	select {
	case conn := <-p.conns:
		return conn, nil
	case <-p.closed:
		return nil, net.ErrClosed
	}
}

// Line is one client's way to [Pipes].
type Line struct {
	To    *Pipes
	Delay time.Duration // each way
	Dead  atomic.Bool   // nothing gets through, and neither end is told
}

// Dial connects over the line.
func (l *Line) Dial(context.Context, string) (net.Conn, error) {
	client, near := net.Pipe()
	server, far := net.Pipe()
	select {
	case l.To.conns <- server:
		go l.carry(near, far)
		go l.carry(far, near)
		return client, nil
	case <-l.To.closed:
		return nil, net.ErrClosed
	}
}

func (l *Line) carry(from, to net.Conn) {
	type segment struct {
		data []byte
		due  time.Time
	}
	inFlight := make(chan segment, 1024)
	defer close(inFlight)
	go func() {
		defer to.Close()
		for s := range inFlight {
			select {
			case <-time.After(time.Until(s.due)):
			case <-l.To.closed:
			}
			_, _ = to.Write(s.data) // the other direction notices a closed end
		}
	}()
	for buffer := make([]byte, 4096); ; {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		if !l.Dead.Load() {
			inFlight <- segment{append([]byte(nil), buffer[:n]...), time.Now().Add(l.Delay)}
		}
	}
}
