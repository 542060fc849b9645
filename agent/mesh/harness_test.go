package mesh_test

import (
	"slices"
	"testing"
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/hop"
	"github.com/dipper-radio/dipper/agent/jam"
	"github.com/dipper-radio/dipper/agent/mesh"
	"github.com/dipper-radio/dipper/agent/method"
	"github.com/dipper-radio/dipper/agent/policy"
	"github.com/dipper-radio/dipper/agent/route"
	"github.com/dipper-radio/dipper/hal"
)

// room is nodes that all hear each other, with no collisions, and a record of what was sent.
type room struct {
	tb      testing.TB
	now     time.Duration
	members []*member
	boots   byte
	aired   []aired
	lose    func(aired) bool
}

type aired struct {
	frame.Header
	bytes []byte
}

type member struct {
	*mesh.Node
	room    *room
	config  mesh.Config
	started time.Duration
	channel hal.Hertz
	drift   float64 // of its clock

	pending   func()
	pendingAt time.Duration

	delivered []string
	settled   []event.Reason
	twins     []frame.NodeID
}

func configured[Env, M any](tb testing.TB, r *method.Registry[Env, M], name string) func(Env) M {
	build, err := r.Configure(name, nil)
	if err != nil {
		tb.Fatal(err)
	}
	return build
}

func (r *room) join(id frame.NodeID, adapt ...func(*mesh.Config)) *member {
	r.boots++
	m := &member{room: r, started: r.now, channel: 903 * hal.MHz}
	m.config = mesh.Config{
		ID: id, Key: frame.Key{1}, Boot: frame.BootID{r.boots}, Seed: uint64(r.boots),
		Profile: hal.LoRaProfile(7, 500*hal.KHz), Channels: []hal.Hertz{m.channel},
		Router: configured(r.tb, &route.Routers, "resilient"), Detector: configured(r.tb, &jam.Detectors, "adaptive"),
		Policy: configured(r.tb, &policy.Policies, "scripted"), Hopper: configured(r.tb, &hop.Hoppers, "adaptive"),
	}
	for _, f := range adapt {
		f(&m.config)
	}
	m.Node = mesh.New(m.config, m)
	r.members = append(r.members, m)
	return m
}

func (r *room) leave(m *member) {
	r.members = slices.DeleteFunc(r.members, func(other *member) bool { return other == m })
}

func (r *room) run(span time.Duration) {
	end := r.now + span
	for {
		var next *member
		at := end
		for _, m := range r.members {
			if due := m.due(); due < at {
				next, at = m, due
			}
		}
		if r.now = max(r.now, at); next == nil {
			return
		}
		if step := next.pending; step != nil && r.now >= next.pendingAt {
			next.pending = nil
			step()
		} else {
			next.Wake(next.now())
		}
	}
}

func (m *member) now() time.Duration {
	return time.Duration(float64(m.room.now-m.started) * (1 + m.drift))
}

func (m *member) due() time.Duration {
	due := m.started + time.Duration(float64(m.Deadline())/(1+m.drift)) + 1
	if m.pending != nil {
		due = min(due, m.pendingAt)
	}
	return due
}

func (m *member) hear(sealed []byte) {
	m.Received(m.now(), hal.Reception{Frame: sealed, Level: -80, SNR: 10})
}

func (m *member) send(to frame.NodeID, text string) {
	if _, err := m.Send(m.now(), mesh.Message{To: to, Port: 1, Payload: []byte(text)}); err != nil {
		m.room.tb.Fatal(err)
	}
}

func (m *member) stats() *event.Stats { return m.Stats(m.now()) }

func (m *member) Transmit(t mesh.Transmission) {
	r := m.room
	header, err := frame.ReadHeader(t.Frame)
	if err != nil || m.pending != nil || len(t.Frame) > hal.MaxFrame {
		r.tb.Fatalf("node %d sent %x with the radio busy: %v; %v", m.config.ID, t.Frame, m.pending != nil, err)
	}
	sent := aired{header, slices.Clone(t.Frame)}
	m.pendingAt, m.pending = r.now+t.Airtime, func() {
		r.aired = append(r.aired, sent)
		m.Transmitted(m.now(), mesh.Sent)
		if r.lose != nil && r.lose(sent) {
			return
		}
		for _, other := range r.members {
			if other != m && other.pending == nil && other.channel == m.channel {
				other.hear(sent.bytes)
			}
		}
	}
}

func (m *member) Tune(t mesh.Tuning) {
	m.pendingAt, m.pending = m.room.now+time.Millisecond, func() {
		m.channel = t.Channel
		m.Tuned(m.now(), true, hal.Reading{Level: -111})
	}
}

func (m *member) Deliver(d mesh.Delivery) { m.delivered = append(m.delivered, string(d.Payload)) }

func (m *member) Settled(_ frame.PacketID, reason event.Reason) {
	m.settled = append(m.settled, reason)
}

func (m *member) Report(e event.Event) {
	if twin, ok := e.(*event.Twin); ok {
		m.twins = append(m.twins, twin.ID)
	}
}

func (m *member) Save(string, []byte) {}

// pair is two nodes that have met.
func pair(tb testing.TB, adapt ...func(*mesh.Config)) (r *room, a, b *member) {
	r = &room{tb: tb}
	a, b = r.join(1, adapt...), r.join(2, adapt...)
	r.run(time.Minute)
	return r, a, b
}

func (r *room) kindsSince(index int) (kinds []frame.Kind) {
	for _, f := range r.aired[index:] {
		if f.To != frame.Everyone {
			kinds = append(kinds, f.Kind)
		}
	}
	return kinds
}
