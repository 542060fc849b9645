// Package broker is the MQTT broker that a testbed or a trial runs when it is given no other.
package broker

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/dipper-radio/dipper/agent/backhaul"
	"github.com/dipper-radio/dipper/agent/frame"
)

const (
	startLimit = 30 * time.Second
	// signInLimit allows for patchy Wi-Fi.
	signInLimit = 10 * time.Second
	maxClients  = 4096
)

// Options says where a broker listens and whom it admits.
type Options struct {
	// Listen is HOST:PORT. The default is a free port on loopback.
	Listen string

	// Key is the network's. Beyond loopback a client needs its [backhaul.Password].
	Key frame.Key

	// Guarded asks for the password on loopback too.
	Guarded bool

	// Dir keeps sessions, retained messages and undelivered ones across a restart.
	// Without it they last until Close.
	Dir string
}

// Broker is a running MQTT 3.1.1 broker.
type Broker struct {
	server  *server.Server
	address *net.TCPAddr
	scratch string
}

// Start returns once the broker takes connections.
func Start(o Options) (*Broker, error) {
	address, err := net.ResolveTCPAddr("tcp", cmp.Or(o.Listen, "127.0.0.1:0"))
	if err != nil {
		return nil, fmt.Errorf("broker: %w", err)
	}
	if address.IP == nil {
		address.IP = net.IPv4zero
	}
	settings, err := o.settings(address)
	if err != nil {
		return nil, err
	}
	b := &Broker{address: address}
	if o.Dir == "" {
		if b.scratch, err = os.MkdirTemp("", "dipper-broker-"); err != nil {
			return nil, fmt.Errorf("broker: %w", err)
		}
		settings.StoreDir = b.scratch
	}
	if err := b.start(settings); err != nil {
		_ = b.Close()
		return nil, fmt.Errorf("broker: %w", err)
	}
	return b, nil
}

func (o Options) settings(address *net.TCPAddr) (*server.Options, error) {
	settings := &server.Options{
		ServerName: "dipper", NoSigs: true, MaxConn: maxClients,
		DontListen: true, // MQTT is the only way in
		JetStream:  true, StoreDir: o.Dir,
		MQTT: server.MQTTOpts{
			Host: address.IP.String(), Port: cmp.Or(address.Port, server.RANDOM_PORT),
			AuthTimeout: signInLimit.Seconds(), JSAPITimeout: startLimit,
		},
	}
	if o.Guarded || !address.IP.IsLoopback() {
		if o.Key == (frame.Key{}) {
			return nil, errors.New("broker: a network key is needed to tell whom to admit")
		}
		settings.Username, settings.Password = backhaul.User, backhaul.Password(o.Key)
	}
	return settings, nil
}

func (b *Broker) start(settings *server.Options) (err error) {
	if b.server, err = server.NewServer(settings); err != nil {
		return err
	}
	fatal := make(fatalLog, 1)
	b.server.SetLogger(fatal, false, false)
	b.server.Start()
	if len(fatal) > 0 {
		return <-fatal
	}
	if !b.server.ReadyForConnections(startLimit) {
		return errors.New("it did not start in time")
	}
	b.address.Port = settings.MQTT.Port
	return nil
}

// URL is where a client on this machine finds the broker.
func (b *Broker) URL() string {
	local := *b.address
	if local.IP.IsUnspecified() {
		local.IP = net.IPv4(127, 0, 0, 1)
	}
	return "tcp://" + local.String()
}

// Close drops all clients and stops the broker.
func (b *Broker) Close() error {
	if b.server != nil {
		b.server.Shutdown()
		b.server.WaitForShutdown()
	}
	return os.RemoveAll(b.scratch)
}

// fatalLog keeps the first fatal message, which is the server's only way to say why it did not start.
type fatalLog chan error

func (l fatalLog) Fatalf(format string, args ...any) {
	select {
	case l <- fmt.Errorf(format, args...):
	default:
	}
}

func (fatalLog) Errorf(string, ...any)  {}
func (fatalLog) Warnf(string, ...any)   {}
func (fatalLog) Noticef(string, ...any) {}
func (fatalLog) Debugf(string, ...any)  {}
func (fatalLog) Tracef(string, ...any)  {}
