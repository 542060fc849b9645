package daemon

import (
	"context"
	"net"
	"time"

	"github.com/dipper-radio/dipper/agent/config"
	"github.com/dipper-radio/dipper/agent/control"
	"github.com/dipper-radio/dipper/agent/message"
	"github.com/dipper-radio/dipper/agent/ping"
	"github.com/dipper-radio/dipper/hal"
)

const listenEvery = 2 * time.Second

// serveApplications takes a nil listener if the disk has refused the socket, and keeps trying.
func serveApplications(listener net.Listener) Service {
	return func(ctx context.Context, n *Node) error {
		pings := ping.Start(n.Agent)
		// Meanwhile the node answers pings, but confirms no message that nobody could read.
		for listener == nil {
			if over := hal.Sleep(ctx, listenEvery) != nil; over {
				return nil
			}
			listener, _ = control.Listen(string(n.Settings.Control)) // the first failure is logged
		}
		messages := message.Start(n.Agent)
		defer messages.Close()
		server := control.Server{
			Status:   func() control.Status { return n.status(messages) },
			Messages: messages, Pings: pings, Events: &n.feed,
		}
		return server.Serve(ctx, listener)
	}
}

func (n *Node) status(messages *message.Service) control.Status {
	radio, profile := n.Agent.Radio(), n.Agent.Profile()
	status := control.Status{
		Node: n.Settings.ID, Network: n.Settings.Network, Key: config.Fingerprint(n.Key), Boot: n.Agent.Boot(),
		Uptime: n.Agent.Now().Round(time.Millisecond).Seconds(),
		Radio: control.Radio{
			Kind: n.radioKind(), Chip: string(n.Template.Chip), Region: n.Template.Region.Name,
			Modem: profile.Modem, SF: profile.SF, Bandwidth: profile.Bandwidth, Bitrate: profile.Bitrate,
			Power: radio.Power, Fault: describe(radio.Fault), Faults: radio.Faults,
		},
		Mesh:      n.Agent.Stats(),
		Messages:  control.Messages{Sending: messages.Pending(), Unread: messages.Unread(), MaxBytes: messages.MaxSize()},
		DiskFault: describe(n.State.Fault()),
	}
	if n.Link != nil {
		backlog, fault := n.Outbox.Backlog(), n.Link.Fault()
		status.Backhaul = control.Backhaul{
			Broker: n.broker.String(), Connected: fault == nil, Fault: describe(fault), Unsent: backlog.Unsent, Lost: backlog.Lost,
		}
	}
	return status
}

func describe(fault error) string {
	if fault == nil {
		return ""
	}
	return fault.Error()
}
