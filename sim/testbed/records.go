package testbed

import (
	"maps"
	"slices"
	"time"

	"github.com/dipper-radio/dipper/agent/backhaul"
	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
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

// Heard takes a real node's record, which may come late, twice or out of order.
func (t *Testbed) Heard(r event.Record) {
	if t.Kind(r.Node) != event.Real {
		return
	}
	arrived := time.Now()
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.field.add(r, arrived) && t.running() {
		t.story.observe(r.Node, r.Event)
	}
}

// field keeps the real nodes' events until the end, when their times are known best.
type field map[event.Boot]*fieldBoot

type fieldBoot struct {
	// began is the latest that the boot can have begun, given when its records arrived.
	// The node's own clock may be wrong by years.
	began   time.Time
	records map[uint64]event.Record
}

func (f field) add(r event.Record, arrived time.Time) (fresh bool) {
	boot := f[r.Boot]
	if boot == nil {
		boot = &fieldBoot{began: arrived, records: map[uint64]event.Record{}}
		f[r.Boot] = boot
	}
	if began := arrived.Add(-r.Mono); began.Before(boot.began) {
		boot.began = began
	}
	if _, bulky := r.Event.(*event.Stats); bulky {
		return false
	}
	_, known := boot.records[r.Seq]
	boot.records[r.Seq] = r
	return !known
}

// replay passes on the events since the epoch, those of each node in order.
func (f field) replay(epoch time.Time, observe func(time.Duration, frame.NodeID, event.Event)) {
	for _, boot := range slices.SortedFunc(maps.Values(f), func(a, b *fieldBoot) int { return a.began.Compare(b.began) }) {
		for _, seq := range slices.Sorted(maps.Keys(boot.records)) {
			r := boot.records[seq]
			if at := boot.began.Add(r.Mono).Sub(epoch); at >= 0 {
				observe(at, r.Node, r.Event)
			}
		}
	}
}
