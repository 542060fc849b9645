package store_test

import (
	"testing"
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/gps"
	"github.com/dipper-radio/dipper/trial/store"
)

const year = 365 * 24 * time.Hour

// pi is a node with its own idea of the time. Its methods take true times since noon.
type pi struct {
	id     frame.NodeID
	booted time.Duration
	drift  float64
	wrong  func(at time.Duration) time.Duration // its clock's error
	upload func(at time.Duration) time.Time     // when an event reaches the recorder
	truth  []time.Duration                      // by seq
}

func (p *pi) mono(at time.Duration) time.Duration {
	return time.Duration(float64(at-p.booted) * (1 + p.drift))
}

func (p *pi) report(s *store.Store, at time.Duration, e event.Event) {
	p.truth = append(p.truth, at)
	s.Add(event.Record{
		Node: p.id, Boot: "a", Seq: uint64(len(p.truth)), Mono: p.mono(at), Time: after(at + p.wrong(at)), Radio: event.Real, Event: e,
	}, p.upload(at), nil)
}

func off(by time.Duration) func(time.Duration) time.Duration {
	return func(time.Duration) time.Duration { return by }
}

func jumping(at time.Duration) time.Duration { return at / (3 * time.Hour) * year }
func live(at time.Duration) time.Time        { return after(at + 40*time.Millisecond) }
func late(time.Duration) time.Time           { return after(9 * time.Hour) }
func onCard(time.Duration) time.Time         { return time.Time{} }

func TestWrongClocksShareOneTimeline(t *testing.T) {
	t.Parallel()
	cases := []struct {
		pi
		basis  store.Basis
		within time.Duration // both the real error and the stated one
		jumps  int
	}{
		{pi{id: 1, booted: -time.Hour, drift: 50e-6, wrong: jumping, upload: live}, store.ByProbes, 50 * time.Millisecond, 1},
		{pi{id: 2, drift: -50e-6, wrong: off(-50 * year), upload: live}, store.ByArrival, 2 * time.Second, 0},
		{pi{id: 3, booted: -time.Minute, drift: 30e-6, wrong: jumping, upload: onCard}, store.ByPackets, 500 * time.Millisecond, 1},
		{pi{id: 4, wrong: off(-time.Hour), upload: late}, store.ByGPS, 4 * time.Second, 0},
		{pi{id: 5, wrong: jumping, upload: late}, store.ByOwnClock, store.Unsure, 1},
	}
	probed, relay, surveyor := &cases[0].pi, &cases[2].pi, &cases[3].pi
	trial := recorded(t, func(s *store.Store) {
		must(t, s.Describe(store.Info{Started: noon}))
		for at := time.Duration(0); at < 4*time.Hour; at += 50 * time.Second {
			for i := range cases {
				cases[i].report(s, at, &event.Stats{})
			}
			s.AddProbe(store.Probe{Node: 1, Boot: "a", Mono: probed.mono(at), Asked: after(at - 5*time.Millisecond), Answered: after(at + 25*time.Millisecond)})
			// The recorder's clock is 7 minutes slow, and one receiver has missed a rollover of its weeks.
			probed.report(s, at, &gps.Fix{Time: after(at + 7*time.Minute)})
			surveyor.report(s, at, &gps.Fix{Time: after(at+7*time.Minute).AddDate(0, 0, -7*1024)})
			for i, ends := range [][2]*pi{{probed, relay}, {relay, probed}} {
				packet := event.Packet{Origin: ends[0].id, Seq: uint32(at / time.Second), To: ends[1].id}
				sent := at + time.Duration(i+1)*time.Second
				ends[0].report(s, sent, &event.Offered{Packet: packet})
				ends[1].report(s, sent+200*time.Millisecond, &event.Delivered{Packet: packet, Path: []frame.NodeID{ends[0].id}})
			}
		}
	})
	for i, c := range cases {
		if b := trial.Boots[i]; b.Basis != c.basis || b.Error > c.within || b.Jumps != c.jumps {
			t.Errorf("got %+v, want %s within %v and %d jumps", b, c.basis, c.within, c.jumps)
		}
	}
	for _, e := range trial.Events {
		if miss := e.At.Sub(after(cases[e.Node-1].truth[e.Seq-1])).Abs(); miss > min(e.Error, 4*time.Second) {
			t.Fatalf("event %d of node %d is off by %v, and claims %v", e.Seq, e.Node, miss, e.Error)
		}
	}
	if length := trial.Ended.Sub(trial.Started); length > 4*time.Hour {
		t.Errorf("the run lasts %v", length)
	}
}

func TestTimelineFollowsAStepOfTheRecordersClock(t *testing.T) {
	t.Parallel()
	recorder := func(at time.Duration) time.Time { return after(at + at/(10*time.Minute)*time.Hour) }
	node := pi{id: 1, wrong: off(year), upload: recorder}
	trial := recorded(t, func(s *store.Store) {
		for at := time.Duration(0); at < 20*time.Minute; at += 10 * time.Second {
			node.report(s, at, &event.Stats{})
			s.AddProbe(store.Probe{Node: 1, Boot: "a", Mono: at, Asked: recorder(at), Answered: recorder(at)})
		}
	})
	for _, e := range trial.Events {
		if want := recorder(node.truth[e.Seq-1]); e.At.Sub(want).Abs() > 10*time.Millisecond {
			t.Fatalf("event %d is at %v, and a mark made with it would be at %v", e.Seq, e.At, want)
		}
	}
}
