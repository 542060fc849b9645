package trial_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dipper-radio/dipper/agent/backhaul"
	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/hal/testenv"
	"github.com/dipper-radio/dipper/trial"
	"github.com/dipper-radio/dipper/trial/broker"
	"github.com/dipper-radio/dipper/trial/store"
)

type counter struct{ atomic.Int64 }

func (c *counter) Observe(event.Record, time.Time) { c.Add(1) }
func (*counter) Status(event.Status)               {}
func (*counter) Probed(store.Probe)                {}

// rig is nodes' events on their way through the embedded broker into a store.
type rig struct {
	testing.TB
	config   trial.RecorderConfig
	outboxes []*backhaul.Outbox
	stored   counter
}

func newRig(tb testing.TB, nodes int) *rig {
	embedded, err := broker.Start(broker.Options{})
	if err != nil {
		tb.Fatal(err)
	}
	s, err := store.Open(tb.TempDir())
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _, _ = s.Close(), embedded.Close() })
	r := &rig{TB: tb}
	r.config = trial.RecorderConfig{Broker: backhaul.Broker{URL: embedded.URL()}, Network: "n", Session: "s", Store: s, Watcher: &r.stored}
	for range nodes {
		outbox := backhaul.NewOutbox(backhaul.OutboxConfig{})
		link := backhaul.Connect(backhaul.LinkConfig{Broker: r.config.Broker, Network: "n", Outbox: outbox, HeadStart: time.Millisecond})
		tb.Cleanup(func() { link.Close(); outbox.Close() })
		r.outboxes = append(r.outboxes, outbox)
	}
	return r
}

func (r *rig) record() (stop func()) {
	recorder := trial.NewRecorder(r.config)
	ctx, cancel := context.WithCancel(r.Context())
	var running sync.WaitGroup
	running.Go(func() { recorder.Run(ctx) })
	testenv.Eventually(r, "a subscription", func() bool { return recorder.Fault() == nil })
	return func() { cancel(); running.Wait() }
}

func (r *rig) report(count int) {
	for i := range count {
		node := frame.NodeID(i%len(r.outboxes) + 1)
		r.outboxes[node-1].Add(event.Record{Node: node, Boot: event.BootOf(frame.BootID{byte(node)}), Radio: event.Real, Event: &event.Route{To: 9, Via: 8}})
	}
}

func (r *rig) await(count int) {
	testenv.Eventually(r, "the events", func() bool { return r.stored.Load() == int64(count) })
}

func TestTheBrokerKeepsEventsWhileTheRecorderIsAway(t *testing.T) {
	r := newRig(t, 1)
	stop := r.record()
	r.report(100)
	r.await(100)
	stop()
	r.report(100)
	testenv.Eventually(t, "the broker to take them", func() bool { return r.outboxes[0].Backlog().Unsent == 0 })
	defer r.record()()
	r.await(200)
}

func BenchmarkRecorder(b *testing.B) {
	r := newRig(b, 50)
	defer r.record()()
	b.ResetTimer()
	r.report(b.N)
	r.await(b.N)
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "events/s")
}
