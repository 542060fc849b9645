// Package agenttest runs real agents on a virtual bench, for tests. Under testing/synctest,
// minutes of radio time pass in a fraction of a second.
package agenttest

import (
	"encoding/json"
	"slices"
	"sync"
	"testing"

	"github.com/dipper-radio/dipper/agent"
	"github.com/dipper-radio/dipper/agent/config"
	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/virtual"
)

// Settings are the defaults on LoRa at SF7 and 500 kHz, in a band with no duty cycle.
func Settings() *config.Settings {
	var s config.Settings
	s.SetDefaults()
	s.Radio.Chip, s.Radio.Modem, s.Radio.SF, s.Radio.Bandwidth = config.SX1276, hal.LoRa, 7, 500*hal.KHz
	s.Radio.Region, s.Radio.Channels, s.Radio.Power = "US915", []hal.Hertz{903 * hal.MHz}, 14
	return &s
}

// Node is one place on the bench.
type Node struct {
	*agent.Agent // nil until started
	Port         *virtual.BenchPort
	Bench        *virtual.Bench
	Template     *config.Template

	// Config is what the next start uses. Each start gets a new limiter.
	Config agent.Config

	tb      testing.TB
	mu      sync.Mutex
	records []event.Record
}

// Line prepares nodes 1 to n, each of which reaches only the one before it and the one after.
func Line(tb testing.TB, n int, settings *config.Settings) []*Node {
	tb.Helper()
	template, err := settings.Template()
	if err != nil {
		tb.Fatal(err)
	}
	bench := virtual.NewBench(template.Emission.Profile)
	var nodes []*Node
	for i, port := range bench.Line(n) {
		node := &Node{Port: port, Bench: bench, tb: tb, Template: template}
		node.Config = agent.Config{
			Mesh: template.Mesh(), Radio: event.Emulated, Report: node.keep,
			Open: func() (hal.Radio, error) { return virtual.NewRadio(port, template.Setup()), nil },
		}
		node.Config.Mesh.ID, node.Config.Mesh.Seed = frame.NodeID(i+1), uint64(i+1)
		nodes = append(nodes, node)
	}
	return nodes
}

// Start boots the node, which runs until it is closed or the test ends.
func (n *Node) Start() *agent.Agent {
	n.tb.Helper()
	n.Config.Mesh.Limiter = n.Template.Mesh().Limiter
	a, err := agent.Start(n.Config)
	if err != nil {
		n.tb.Fatal(err)
	}
	n.tb.Cleanup(a.Close)
	n.Agent = a
	return a
}

// keep copies a record the way that every reader gets it, through JSON.
func (n *Node) keep(record event.Record) {
	line, err := json.Marshal(record)
	if err == nil {
		record, err = event.Decode(line)
	}
	if err != nil {
		n.tb.Error(err)
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.records = append(n.records, record)
}

// Records returns everything that the node has reported.
func (n *Node) Records() []event.Record {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.records)
}

// Events returns the events of one type that a node has reported.
func Events[E event.Event](n *Node) (events []E) {
	for _, record := range n.Records() {
		if e, ok := record.Event.(E); ok {
			events = append(events, e)
		}
	}
	return events
}
