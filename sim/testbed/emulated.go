package testbed

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/dipper-radio/dipper/agent/backhaul"
	"github.com/dipper-radio/dipper/agent/child"
	"github.com/dipper-radio/dipper/agent/config"
	"github.com/dipper-radio/dipper/agent/config/yamldoc"
	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/hal"
)

const (
	maxEmulated  = 100
	passwordFile = "broker.password"

	// restartAfter is the pause before an agent that died is started again, as a service would be.
	restartAfter = time.Second
)

// emulate keeps a node's agent running until the context ends.
func (t *Testbed) emulate(ctx context.Context, id frame.NodeID) error {
	dir := filepath.Join(t.options.Dir, fmt.Sprint("node-", id))
	defer os.Remove(filepath.Join(dir, passwordFile))
	file, err := t.writeNode(dir, id)
	if err != nil {
		return err
	}
	log, err := os.Create(filepath.Join(dir, "agent.log"))
	if err != nil {
		return err
	}
	defer log.Close()
	for {
		cmd := t.options.Agent(file)
		cmd.Stderr = log
		process, err := child.Start(cmd, t.emulatedRecord)
		if err != nil {
			return fmt.Errorf("cannot start emulated node %d: %w", id, err)
		}
		t.act(func() { t.agents[id] = process })
		select {
		case <-process.Done():
		case <-ctx.Done():
		}
		_ = process.Stop() // the command's state says how it ended
		if over := hal.Sleep(ctx, restartAfter) != nil; over {
			return nil
		}
		var started bool
		t.act(func() {
			if started = t.running(); started {
				t.say("the agent of node %d has ended (%v), and starts again", id, cmd.ProcessState)
			}
		})
		if !started {
			return fmt.Errorf("emulated node %d did not start (%v): %s", id, cmd.ProcessState, lastLine(log.Name()))
		}
	}
}

// writeNode copies no lasting secret, because people share the folders of their runs.
func (t *Testbed) writeNode(dir string, id frame.NodeID) (file string, err error) {
	o := &t.options
	var node config.Node
	node.SetDefaults()
	node.ID, node.Network, node.Settings = id, o.Network, t.experiment.Scenario.Node
	node.Lifetime = t.experiment.Scenario.Deadline
	node.Air, node.Emulated, node.MQTT.URL = nearest(o.Air.Addr()), true, o.Broker.URL
	t.act(func() { node.Position.At = new(t.world.Position(id)) })

	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	if o.KeyFile == "" {
		err = config.WriteNetworkKey(filepath.Join(dir, config.NetworkKeyFile), o.Key)
	} else {
		var key string
		key, err = filepath.Abs(o.KeyFile)
		node.KeyFile = yamldoc.Path(key)
	}
	if o.Broker.Password != backhaul.Password(o.Key) {
		node.MQTT.User, node.MQTT.PasswordFile = o.Broker.Username, passwordFile
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, passwordFile), []byte(o.Broker.Password), 0o600))
	}
	file = filepath.Join(dir, "node.yaml")
	return file, errors.Join(err, os.WriteFile(file, node.YAML(), 0o600))
}

// nearest is how a process on this machine reaches a listener.
func nearest(address net.Addr) string {
	if tcp, ok := address.(*net.TCPAddr); ok && tcp.IP.IsUnspecified() {
		return fmt.Sprint("127.0.0.1:", tcp.Port)
	}
	return address.String()
}

func lastLine(file string) string {
	text, _ := os.ReadFile(file) // the exit status says enough without it
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")
	return lines[len(lines)-1]
}

func (t *Testbed) emulatedRecord(r event.Record) {
	t.act(func() {
		t.world.Observe(t.world.Now(), r.Node, r.Event)
		t.record(r)
	})
}

func (t *Testbed) moveAgents() {
	for id, process := range t.agents {
		process.Move(t.world.Position(id))
	}
}
