package uart

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/dipper-radio/dipper/hal"
)

const (
	writeLimit = 2 * time.Second
	checkEvery = 250 * time.Millisecond
	backlog    = 256 // frames from the device that can wait for the driver
)

// Device is a driver's side of a [Line]. Its functions run only within the line's own calls, and
// an error from either is a fault.
type Device struct {
	// Handle takes a frame from the device, and may keep it.
	Handle func(frame []byte) error
	// Check runs several times a second while the line waits, to make sure that the device is alive.
	Check func() error

	// Silence, unless zero, is the pause within a frame after which the frame is dropped. Without a
	// checksum that is the only sign of a device that restarted while sending.
	Silence time.Duration
}

// Line exchanges frames with a device. Like a radio, it is for one goroutine.
type Line struct {
	port   io.ReadWriteCloser
	device Device

	frames  chan []byte // closed once readErr is set
	readErr error
	writes  chan []byte
	written chan error
	closed  chan struct{}
	reader  sync.WaitGroup

	timer *time.Timer
	wire  []byte
	fault error
}

// Connect opens a line.
func Connect(dial Dialer, device Device) (*Line, error) {
	port, err := dial()
	if err != nil {
		return nil, err
	}
	l := &Line{
		port: port, device: device, timer: time.NewTimer(0),
		frames: make(chan []byte, backlog), closed: make(chan struct{}),
		writes: make(chan []byte), written: make(chan error, 1),
	}
	l.reader.Go(l.read)
	go l.write()
	return l, nil
}

func (l *Line) read() {
	defer close(l.frames)
	var decoder Decoder
	var chunk [256]byte
	for l.readErr == nil {
		var n int
		began := time.Now()
		n, l.readErr = l.port.Read(chunk[:])
		if l.device.Silence > 0 && time.Since(began) > l.device.Silence {
			decoder.Abandon()
		}
		for _, b := range chunk[:n] {
			if frame := decoder.Add(b); frame != nil {
				select {
				case l.frames <- bytes.Clone(frame):
				case <-l.closed:
					l.readErr = errClosed
					return
				}
			}
		}
	}
}

// write has a goroutine because a write to a serial port takes no deadline.
func (l *Line) write() {
	for wire := range l.writes {
		var err error
		for n := 0; len(wire) > 0 && err == nil; wire = wire[n:] {
			n, err = l.port.Write(wire)
		}
		l.written <- err
	}
}

var (
	errClosed  = errors.New("the radio is closed")
	errStalled = errors.New("the serial device accepts no data")
)

func lost(cause error) error { return fmt.Errorf("the serial device has gone: %w", cause) }

// Send hands frames to the port.
func (l *Line) Send(frames ...[]byte) error {
	if l.fault != nil {
		return l.fault
	}
	l.wire = l.wire[:0]
	for _, frame := range frames {
		l.wire = AppendFrame(l.wire, frame)
	}
	l.writes <- l.wire
	l.timer.Reset(writeLimit)
	select {
	case err := <-l.written:
		if err != nil {
			l.fault = lost(err)
		}
	case <-l.timer.C:
		l.fault = errStalled
	}
	return l.fault
}

// Await passes frames to the device's handler until done says so or the wait is over, and reports
// which. A wait of zero handles what has already arrived.
func (l *Line) Await(ctx context.Context, wait time.Duration, done func() bool) (bool, error) {
	for began := time.Now(); l.fault == nil; {
		// Stopping once done keeps a backlog from overrunning the driver's inbox.
		for range len(l.frames) {
			if done() {
				return true, nil
			}
			if err := l.device.Handle(<-l.frames); err != nil {
				return false, err
			}
		}
		if err := l.device.Check(); err != nil {
			return false, err
		}
		if done() {
			return true, nil
		}
		left := wait - time.Since(began)
		if left <= 0 {
			return false, nil
		}
		l.timer.Reset(min(left, checkEvery))
		select {
		case frame, open := <-l.frames:
			if !open {
				l.fault = lost(l.readErr)
			} else if err := l.device.Handle(frame); err != nil {
				return false, err
			}
		case <-l.timer.C:
		case <-ctx.Done():
			return false, ctx.Err()
		}
	}
	return false, l.fault
}

// Idle passes frames to the device's handler for a while.
func (l *Line) Idle(wait time.Duration) error {
	_, err := l.Await(context.Background(), wait, func() bool { return false })
	return err
}

// Receive is [hal.Radio.Receive] for an inbox that the device's handler fills.
func (l *Line) Receive(inbox *hal.Inbox, wait time.Duration) (reception hal.Reception, ok bool, err error) {
	_, err = l.Await(context.Background(), wait, func() bool {
		reception, ok = inbox.Next()
		return ok
	})
	return reception, ok, err
}

// Close releases the port. It may be called twice.
func (l *Line) Close() error {
	if errors.Is(l.fault, errClosed) {
		return nil
	}
	l.fault = errClosed
	close(l.closed)
	close(l.writes)
	err := l.port.Close()
	l.reader.Wait()
	return err
}
