package virtual_test

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/testenv"
	"github.com/dipper-radio/dipper/hal/virtual"
)

var (
	networkKey = [32]byte{1}
	loraSetup  = hal.Setup{Profile: hal.LoRaProfile(7, 500*hal.KHz), Channel: 903 * hal.MHz, Power: 14}
	quiet      = slog.New(slog.DiscardHandler)
)

// benchChannel serves a bench, on which nodes 1 to 9 may join.
type benchChannel struct {
	*virtual.Bench
	site       virtual.Site
	line       *testenv.Line // nil over TCP
	forecast   []virtual.Step
	address    string
	stop       func()
	turnedAway chan error

	mu    sync.Mutex
	ports map[uint16]*virtual.BenchPort
	lag   time.Duration // of the last packet sent
}

func serveBench(t *testing.T, listener net.Listener, site virtual.Site) *benchChannel {
	c := &benchChannel{
		Bench: virtual.NewBench(loraSetup.Profile), site: site, address: listener.Addr().String(),
		ports: map[uint16]*virtual.BenchPort{}, turnedAway: make(chan error, 8),
	}
	if pipes, ok := listener.(*testenv.Pipes); ok {
		c.line = &testenv.Line{To: pipes}
	}
	ctx, cancel := context.WithCancel(context.Background())
	served := make(chan error)
	go func() { served <- virtual.Serve(ctx, listener, networkKey, loraSetup.Profile.NoiseFloor, c) }()
	c.stop = sync.OnceFunc(func() {
		cancel()
		if err := <-served; err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(c.stop)
	return c
}

func (c *benchChannel) join(node uint16) virtual.Join {
	join := virtual.Join{Address: c.address, Key: networkKey, Node: node, Log: quiet}
	if c.line != nil {
		join.Dial = c.line.Dial
	}
	return join
}

func (c *benchChannel) port(node uint16) *virtual.BenchPort {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ports[node] == nil {
		c.ports[node] = c.Port()
	}
	return c.ports[node]
}

func (c *benchChannel) TurnedAway(_ net.Addr, why error) { c.turnedAway <- why }

func (c *benchChannel) Admit(guest *virtual.Guest) (virtual.Antenna, error) {
	if guest.Node > 9 {
		return nil, errors.New("no such node")
	}
	guest.Place(c.site)
	guest.Forecast(loraSetup.Channel, c.forecast)
	return &benchAntenna{Antenna: c.port(guest.Node).Host(guest), channel: c}, nil
}

type benchAntenna struct {
	virtual.Antenna
	channel *benchChannel
}

func (a *benchAntenna) Send(p virtual.Packet, lag time.Duration) {
	a.channel.mu.Lock()
	a.channel.lag = lag
	a.channel.mu.Unlock()
	a.Antenna.Send(p, lag)
}
