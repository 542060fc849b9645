// Package cable is the USB cable of a modelled serial radio. It powers the model, carries its
// bytes to a host in this process or on a pty, and can be pulled out.
package cable

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"net"
	"sync"
)

// Device is a model. Run is called at each power-up or reset, and returns when the context ends.
type Device interface {
	Run(ctx context.Context, line Line)
}

// Line is the device's end of the cable. The device keeps the baud rate itself.
type Line struct {
	FromHost <-chan []byte
	ToHost   func([]byte) // never blocks; bytes that nobody takes are lost
}

const buffered = 1024 // chunks, each way

// Cable joins one device to one host at a time. Its methods are safe for concurrent use.
type Cable struct {
	device   Device
	fromHost chan []byte

	power   sync.Mutex // held while the device starts or stops
	stop    func()     // nil when unplugged
	ptyPath string

	mu       sync.Mutex
	host     *host
	cutAfter int // bytes still to pass before the cable comes out; zero for never
}

// host is one connection, with the goroutines that keep the device from ever waiting for it.
type host struct {
	conn   io.ReadWriteCloser
	toHost chan []byte
	gone   chan struct{}
	pumps  sync.WaitGroup
}

// New returns a cable that is not plugged in, for a host that calls [Cable.Dial].
func New(device Device) *Cable {
	return &Cable{device: device, fromHost: make(chan []byte, buffered)}
}

// Plug powers the device up.
func (c *Cable) Plug() error {
	c.power.Lock()
	defer c.power.Unlock()
	if c.stop != nil {
		return nil
	}
	if c.ptyPath != "" {
		conn, err := openPty(c.ptyPath)
		if err != nil {
			return err
		}
		c.connect(conn)
	}
	c.boot()
	return nil
}

// Unplug cuts the power and hangs up on the host.
func (c *Cable) Unplug() {
	c.power.Lock()
	defer c.power.Unlock()
	if c.stop != nil {
		c.stop()
		c.stop = nil
		c.connect(nil)
	}
}

// UnplugAfter pulls the cable out once the device has sent n more bytes.
func (c *Cable) UnplugAfter(n int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.cutAfter = n
}

// Reset restarts the device, while the host keeps its port.
func (c *Cable) Reset() {
	c.power.Lock()
	defer c.power.Unlock()
	if c.stop != nil {
		c.stop()
		c.boot()
	}
}

// Dial opens the port for a host in this process. It works on the clock of testing/synctest.
func (c *Cable) Dial() (io.ReadWriteCloser, error) {
	c.power.Lock()
	defer c.power.Unlock()
	if c.stop == nil {
		return nil, fmt.Errorf("the modelled board is unplugged: %w", fs.ErrNotExist)
	}
	near, far := net.Pipe()
	c.connect(far)
	return near, nil
}

// Inject sends the host bytes as if the device had.
func (c *Cable) Inject(data []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.host == nil {
		return
	}
	cut := c.cutAfter > 0 && len(data) >= c.cutAfter
	if cut {
		data = data[:c.cutAfter]
	}
	c.cutAfter = max(0, c.cutAfter-len(data))
	select {
	case c.host.toHost <- bytes.Clone(data):
	default:
	}
	if cut {
		close(c.host.toHost)
		c.host.toHost = nil
	}
}

func (c *Cable) boot() {
	for range len(c.fromHost) {
		<-c.fromHost
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { c.device.Run(ctx, Line{c.fromHost, c.Inject}) })
	c.stop = func() {
		cancel()
		running.Wait()
	}
}

// connect replaces the host, with none if conn is nil.
func (c *Cable) connect(conn io.ReadWriteCloser) {
	var h *host
	if conn != nil {
		toHost := make(chan []byte, buffered)
		h = &host{conn: conn, toHost: toHost, gone: make(chan struct{})}
		h.pumps.Go(func() { c.listenTo(h) })
		h.pumps.Go(func() { c.speakTo(h, toHost) })
	}
	c.mu.Lock()
	old := c.host
	c.host = h
	c.mu.Unlock()
	if old != nil {
		close(old.gone)
		old.conn.Close()
		old.pumps.Wait()
	}
}

func (c *Cable) listenTo(h *host) {
	var chunk [512]byte
	for {
		n, err := h.conn.Read(chunk[:])
		if err != nil {
			return
		}
		select {
		case c.fromHost <- bytes.Clone(chunk[:n]):
		case <-h.gone:
			return
		}
	}
}

func (c *Cable) speakTo(h *host, toHost <-chan []byte) {
	for {
		select {
		case data, open := <-toHost:
			if !open {
				go c.Unplug()
				return
			}
			_, _ = h.conn.Write(data) // a host that has closed its port misses it
		case <-h.gone:
			return
		}
	}
}
