package testbed

import (
	"time"

	"github.com/dipper-radio/dipper/agent/backhaul"
	"github.com/dipper-radio/dipper/agent/event"
)

// connect publishes the simulated nodes' events. The others have connections of their own.
func (t *Testbed) connect() *backhaul.Link {
	config := backhaul.LinkConfig{Broker: t.options.Broker, Network: t.options.Network, Outbox: t.outbox, Log: t.options.Log}
	for _, id := range t.experiment.Scenario.Nodes.IDs() {
		if t.Kind(id) == event.Simulated {
			config.Nodes = append(config.Nodes, event.Status{Node: id, Boot: t.world.Boot(id), Radio: event.Simulated})
		}
	}
	return backhaul.Connect(config)
}

func (t *Testbed) simulatedEvent(at time.Duration, r event.Record) {
	if t.epoch.IsZero() {
		// Nodes boot as the world is built, which is before its time zero has a date.
		if text, err := r.MarshalJSON(); err == nil {
			t.early = append(t.early, text)
		}
		return
	}
	r.Time = t.epoch.Add(at)
	t.outbox.Add(r)
	t.record(r)
}

func (t *Testbed) publishEarlyRecords() {
	for _, text := range t.early {
		if r, err := event.Decode(text); err == nil {
			t.simulatedEvent(0, r)
		}
	}
	t.early = nil
}

func (t *Testbed) record(r event.Record) {
	t.story.observe(r.Node, r.Event)
	t.options.Observer.Record(r)
}
