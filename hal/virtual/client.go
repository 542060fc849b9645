package virtual

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dipper-radio/dipper/hal"
)

const (
	redialEvery = 500 * time.Millisecond
	arrivalRoom = 64
)

// Join says which channel to join, and as whom.
type Join struct {
	Address string // HOST:PORT
	Key     [32]byte
	Node    uint16

	// Log hears of connections lost and regained. Nil means the default logger.
	Log *slog.Logger

	// Dial replaces TCP.
	Dial func(ctx context.Context, address string) (net.Conn, error)
}

// RefusedError is a channel's reason for turning a holder of its key away.
type RefusedError struct{ Reason string }

func (e *RefusedError) Error() string { return "refused: " + e.Reason }

// Client is a [Port] on a channel in another process. When the connection breaks it dials again,
// and until that succeeds its air is silent and what it sends is lost.
type Client struct {
	join     Join
	teed     *TeedRadio
	arrivals chan Arrival
	stop     context.CancelFunc
	stopped  chan struct{}

	born   time.Time
	offset atomic.Int64 // from the time since born to the last stamp seen

	// A tee sets these before the client runs.
	memory time.Duration // of past levels
	onSite func(Site)

	mu     sync.Mutex
	link   *link // nil while there is no connection
	tuning Tuning
	floor  hal.DBm

	frequency hal.Hertz // the last that it listened on
	receiving bool
	told      levels // on that frequency
	forecasts forecasts
}

var _ Port = (*Client)(nil)

// Dial joins a channel. The context bounds the first attempt only.
func Dial(ctx context.Context, join Join) (*Client, error) {
	c := newClient(join, nil)
	first, err := c.connect(ctx)
	if err != nil {
		return nil, c.explain(err)
	}
	c.start(first)
	return c, nil
}

func newClient(join Join, teed *TeedRadio) *Client {
	join.Log = cmp.Or(join.Log, slog.Default())
	if join.Dial == nil {
		join.Dial = func(ctx context.Context, address string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", address)
		}
	}
	return &Client{
		join: join, teed: teed, born: time.Now(),
		arrivals: make(chan Arrival, arrivalRoom), stopped: make(chan struct{}),
		onSite: func(Site) {},
	}
}

func (c *Client) explain(err error) error {
	problem := fmt.Sprintf("cannot join the simulated channel at %s: %v", c.join.Address, err)
	if _, refused := errors.AsType[*RefusedError](err); refused {
		return &hal.SetupError{Problem: problem, Remedy: "compare this node's file with the testbed's scenario"}
	}
	if errors.Is(err, ErrKey) {
		return &hal.SetupError{Problem: problem, Remedy: "start the testbed with --keys naming this node's key folder"}
	}
	return fmt.Errorf("%s; check that 'dipper testbed' is running there", problem)
}

// connect leaves the client attached to the link that it returns.
func (c *Client) connect(ctx context.Context) (*link, error) {
	ctx, cancel := context.WithTimeout(ctx, handshakeLimit)
	defer cancel()
	config, err := trust(c.join.Key)
	if err != nil {
		return nil, err
	}
	conn, err := c.join.Dial(ctx, c.join.Address)
	if err != nil {
		return nil, err
	}
	l := newLink(context.Background(), tls.Client(conn, config), func() time.Duration {
		return time.Since(c.born) + time.Duration(c.offset.Load())
	})
	defer context.AfterFunc(ctx, func() { l.cancel(ctx.Err()) })()
	answer, err := c.greet(l)
	if err != nil {
		l.cancel(err)
		return nil, context.Cause(l.ended)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.link, c.floor = l, answer.Floor
	l.post(kindListen, pack(toWire(c.tuning), nil))
	return l, nil
}

func (c *Client) greet(l *link) (answer welcome, err error) {
	hello, err := jsonBody(Hello{Version: Version, Node: c.join.Node, Teed: c.teed})
	if err != nil {
		return answer, err
	}
	if err := l.write(kindHello, hello); err != nil {
		return answer, err
	}
	m, err := readMessage(l.in)
	switch {
	case err != nil:
		return answer, err
	case m.kind != kindWelcome || json.Unmarshal(m.body, &answer) != nil:
		return answer, errMalformed
	case answer.Refusal != "":
		return answer, &RefusedError{Reason: answer.Refusal}
	}
	return answer, c.handle(message{kind: kindBeat, stamp: m.stamp})
}

// start keeps the client connected, beginning with a link if it has one.
func (c *Client) start(l *link) {
	var ctx context.Context
	ctx, c.stop = context.WithCancel(context.Background())
	go func() {
		defer close(c.stopped)
		if l == nil {
			l = c.redial(ctx, 0)
		}
		for ; l != nil; l = c.redial(ctx, redialEvery) {
			c.serve(ctx, l)
		}
	}()
}

func (c *Client) serve(ctx context.Context, l *link) {
	defer context.AfterFunc(ctx, l.leave)()
	err := l.serve(c.handle)
	c.mu.Lock()
	c.link, c.receiving, c.told, c.forecasts = nil, false, nil, nil
	c.mu.Unlock()
	if ctx.Err() == nil {
		c.join.Log.Warn("lost the simulated channel", "address", c.join.Address, "cause", err)
	}
}

// redial returns nil once the client is closed. It logs each cause of failure once.
func (c *Client) redial(ctx context.Context, pause time.Duration) *link {
	for said := ""; ; pause = redialEvery {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pause):
		}
		l, err := c.connect(ctx)
		if err == nil {
			c.join.Log.Info("joined the simulated channel", "address", c.join.Address)
			return l
		}
		if why := c.explain(err).Error(); why != said && ctx.Err() == nil {
			c.join.Log.Warn(why)
			said = why
		}
	}
}

func (c *Client) handle(m message) error {
	c.offset.Store(int64(m.stamp - time.Since(c.born)))
	switch m.kind {
	case kindBeat:
		return nil
	case kindReading:
		return c.handleReading(m.body)
	case kindForecast:
		return c.handleForecast(m.body)
	case kindArrival:
		return c.handleArrival(m.body)
	case kindSite:
		site, err := decodeSite(m.body)
		if err == nil {
			c.onSite(site)
		}
		return err
	default:
		return errMalformed
	}
}

func (c *Client) handleReading(body []byte) error {
	frequency, reading, err := decodeReading(body)
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if SameChannel(frequency, c.frequency) {
		c.receiving = reading.Receiving
		c.told.revise(c.memory, Step{Level: reading.Level})
	}
	return nil
}

func (c *Client) handleForecast(body []byte) error {
	frequency, steps, err := decodeForecast(body)
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.forecasts.revise(frequency, c.memory, steps)
	return nil
}

func (c *Client) handleArrival(body []byte) error {
	arrival, err := decodeArrival(body)
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.post(kindGot, nil)
	if c.tuning.Frequency != 0 {
		select {
		case c.arrivals <- arrival:
		default:
		}
	}
	return nil
}

// post needs the lock held.
func (c *Client) post(k kind, body []byte) {
	if c.link != nil {
		c.link.post(k, body)
	}
}

// Listen implements [Port]. Until the channel answers, a new frequency has only its forecast.
func (c *Client) Listen(t Tuning) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.tuning, c.receiving = t, false
	if t.Frequency != 0 && !SameChannel(t.Frequency, c.frequency) {
		c.frequency, c.told = t.Frequency, nil
	}
	c.post(kindListen, pack(toWire(t), nil))
}

// Send implements [Port].
func (c *Client) Send(p Packet) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.receiving = false
	c.post(kindSend, encodePacket(p))
}

// Sense implements [Port].
func (c *Client) Sense() hal.Reading {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	return hal.Reading{Level: c.level(now, now), Receiving: c.receiving}
}

// peak is the highest level in an interval that the client still remembers.
func (c *Client) peak(from, to time.Time) hal.DBm {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.level(from, to)
}

func (c *Client) level(from, to time.Time) hal.DBm {
	if power := c.told.peak(from, to) + c.forecasts.on(c.frequency).peak(from, to); power > 0 {
		return power.DBm()
	}
	return c.floor
}

// Arrivals implements [Port].
func (c *Client) Arrivals() <-chan Arrival { return c.arrivals }

// Connected reports whether the client is on the channel at present.
func (c *Client) Connected() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.link != nil
}

// Close leaves the channel, after what has been sent.
func (c *Client) Close() error {
	c.stop()
	<-c.stopped
	return nil
}
