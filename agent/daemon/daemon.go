// Package daemon is the program on a Pi: an agent with its state directory, outbox, broker and
// control socket, under systemd or by hand.
package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"path/filepath"
	"runtime/debug"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/dipper-radio/dipper/agent"
	"github.com/dipper-radio/dipper/agent/backhaul"
	"github.com/dipper-radio/dipper/agent/capture"
	"github.com/dipper-radio/dipper/agent/config"
	"github.com/dipper-radio/dipper/agent/control"
	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/state"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/virtual"
)

const defaultStats = 10 * time.Second

// Config is what a daemon runs with. Settings and Radio are required.
type Config struct {
	Settings *config.Node

	// Radio finds the driver. It is called once the state directory is held, and release once
	// the radio is closed.
	Radio func(context.Context, *config.Node, *config.Template, frame.Key) (open hal.Opener, release func(), err error)

	Services []Service

	// WallClock stamps events and does nothing else. It is time.Now unless set.
	WallClock func() time.Time

	// Capture names a new pcap file for all that the node sends and receives.
	Capture string

	// Records is given each record as a line of JSON, whatever becomes of outbox and broker.
	Records io.Writer

	Log *slog.Logger
}

// Service runs beside the node until the context ends or it has nothing more to do.
// An error stops the daemon.
type Service func(context.Context, *Node) error

// Node is a running daemon, as its services see it.
type Node struct {
	Settings *config.Node
	Template *config.Template
	Key      frame.Key
	Log      *slog.Logger

	Agent  *agent.Agent
	State  *state.Dir
	Outbox *backhaul.Outbox
	Link   *backhaul.Link // nil without a broker; it listens on the node's command topic
	Tee    *virtual.Tee   // joins the simulated channel only for a real radio

	broker backhaul.Broker
	feed   control.Feed
	news   chan slog.Record
}

// Topic is one of the node's own topics.
func (n *Node) Topic(leaf event.Leaf) event.Topic {
	return event.Topic{Network: n.Settings.Network, Node: n.Settings.ID, Leaf: leaf}
}

// Run runs a node until the context ends or a service fails. Only bad settings, or another agent
// in its place, keep it from starting: it outlasts the loss of radio, disk and broker.
func Run(ctx context.Context, c Config) error {
	n, err := prepare(c)
	if err != nil {
		return err
	}
	if n.State, err = state.Open(string(c.Settings.State), n.Log); err != nil {
		return err
	}
	defer n.State.Close()

	listener, err := control.Listen(string(c.Settings.Control))
	switch {
	case errors.Is(err, control.ErrTaken):
		return err
	case err != nil:
		n.Log.Warn("no control socket, so applications cannot use this node; set control to a writable place", "error", err)
	default:
		defer listener.Close()
	}

	n.Outbox = backhaul.NewOutbox(backhaul.OutboxConfig{
		Dir: filepath.Join(n.State.Path(), backhaul.OutboxDir), Limit: int64(c.Settings.MQTT.Outbox),
		Overwrite: n.broker.URL == "", Log: n.Log,
		Wrote: func(err error) { n.State.Wrote(backhaul.OutboxDir, err) },
	})
	defer n.Outbox.Close()
	if c.Records != nil {
		defer n.printRecords(c.Records)()
	}

	open, release, err := c.Radio(ctx, c.Settings, n.Template, n.Key)
	if err != nil {
		return c.Settings.Explain(err)
	}
	defer release()
	n.Tee = n.newTee()
	defer n.Tee.Close()
	open = n.Tee.Wrap(open)
	if c.Capture != "" {
		tap, err := capture.NewTap(c.Capture, n.Settings.ID, n.Template.Setup())
		if err != nil {
			return err
		}
		defer func() {
			if err := tap.Close(); err != nil {
				n.Log.Warn("the capture is incomplete", "error", err)
			}
		}()
		open = tap.Wrap(open)
	}
	if n.Agent, err = agent.Start(n.agentConfig(open, c.WallClock)); err != nil {
		return c.Settings.Explain(err)
	}
	if n.broker.URL != "" {
		n.Link = n.connect()
		defer n.Link.Close()
	}
	defer n.Agent.Close() // first, so that its last events reach the broker

	if at := c.Settings.Position.At; at != nil {
		n.Agent.Moved(*at)
	}
	n.Log.Info("running", "node", n.Settings.ID, "boot", n.Agent.Boot(), "radio", n.radioKind(), "chip", n.Template.Chip,
		"channel", n.Template.Setup().Channel.String(), "key", config.Fingerprint(n.Key))
	return n.serve(ctx, append([]Service{serveApplications(listener), tellNews, tellSystemd, watchBattery}, c.Services...))
}

// prepare reads everything that the settings name, before anything is written.
func prepare(c Config) (n *Node, err error) {
	n = &Node{Settings: c.Settings, Log: cmp.Or(c.Log, slog.New(slog.DiscardHandler)), news: make(chan slog.Record, 64)}
	if n.Template, err = c.Settings.Template(); err != nil {
		return nil, err
	}
	if n.Key, err = config.ReadNetworkKey(string(c.Settings.KeyFile)); err != nil {
		return nil, err
	}
	n.broker, err = Broker(&c.Settings.MQTT, n.Key)
	return n, err
}

// Broker reads the password and certificates that a node's settings name. A node that names no
// user proves that it holds the network key.
func Broker(settings *config.MQTT, key frame.Key) (broker backhaul.Broker, err error) {
	broker = backhaul.Broker{URL: settings.URL, Username: settings.User}
	if broker.Password, err = settings.Secret(); err != nil {
		return broker, err
	}
	broker.Username = cmp.Or(broker.Username, backhaul.User)
	if settings.User == "" && broker.Password == "" {
		broker.Password = backhaul.Password(key)
	}
	broker.TLS, err = settings.TLS()
	return broker, err
}

func (n *Node) radioKind() event.Radio {
	if n.Settings.Emulated {
		return event.Emulated
	}
	return event.Real
}

func (n *Node) newTee() *virtual.Tee {
	if n.Settings.Emulated {
		return virtual.NewTee(virtual.TeeOptions{Setup: n.Template.Setup()})
	}
	return virtual.NewTee(virtual.TeeOptions{
		Setup:  n.Template.Setup(),
		Join:   virtual.Join{Address: n.Settings.Air, Key: n.Key, Node: uint16(n.Settings.ID), Log: n.Log},
		Sender: frame.Sender,
	})
}

func (n *Node) agentConfig(open hal.Opener, wallClock func() time.Time) agent.Config {
	core := n.Template.Mesh()
	core.ID, core.Key, core.Stats = n.Settings.ID, n.Key, cmp.Or(core.Stats, defaultStats)
	core.Lifetime = n.Settings.Lifetime
	return agent.Config{
		Mesh: core, Open: open, Radio: n.radioKind(), State: n.State, Log: n.Log, WallClock: wallClock,
		Report: func(record event.Record) {
			n.Outbox.Add(record)
			n.feed.Add(record)
			n.noteNews(record)
		},
	}
}

func (n *Node) connect() *backhaul.Link {
	return backhaul.Connect(backhaul.LinkConfig{
		Broker: n.broker, Network: n.Settings.Network, Outbox: n.Outbox, Log: n.Log,
		Nodes:  []event.Status{{Node: n.Settings.ID, Boot: n.Agent.Boot(), Radio: n.radioKind()}},
		Listen: []event.Topic{n.Topic(event.CommandLeaf)},
	})
}

func (n *Node) serve(ctx context.Context, services []Service) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, service := range services {
		group.Go(func() (err error) {
			// A panic would end the process with the radio awake.
			defer func() {
				if cause := recover(); cause != nil {
					err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
				}
			}()
			return service(ctx, n)
		})
	}
	return group.Wait()
}
