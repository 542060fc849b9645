package mesh_test

import (
	"encoding/json"
	"slices"
	"testing"
	"time"

	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/mesh"
	"github.com/dipper-radio/dipper/agent/queue"
	"github.com/dipper-radio/dipper/agent/route"
	"github.com/dipper-radio/dipper/hal"
)

// conversation records all that node 1 sends while it meets node 2 and gives it a packet.
func conversation(t *testing.T, adapt ...func(*mesh.Config)) (r *room, a, b *member, recording [][]byte) {
	r, a, b = pair(t, adapt...)
	a.send(2, "once")
	r.run(time.Second)
	for _, f := range r.aired {
		if f.From == 1 {
			recording = append(recording, f.bytes)
		}
	}
	if !slices.Equal(b.delivered, []string{"once"}) {
		t.Fatalf("delivered %q", b.delivered)
	}
	return r, a, b, recording
}

func TestBadFrameCostsACounterAndAtMostOneChallenge(t *testing.T) {
	for name, prepare := range map[string]func(*testing.T) (*room, *member, [][]byte){
		"replayed": func(t *testing.T) (*room, *member, [][]byte) {
			r, _, b, recording := conversation(t)
			return r, b, recording
		},
		"replayed after its sender restarted": func(t *testing.T) (*room, *member, [][]byte) {
			r, a, b, recording := conversation(t)
			r.leave(a)
			r.join(1)
			r.run(20 * time.Second)
			return r, b, recording
		},
		"replayed after its receiver restarted": func(t *testing.T) (*room, *member, [][]byte) {
			r, a, b, recording := conversation(t)
			r.leave(a)
			r.leave(b)
			return r, r.join(2), recording
		},
		"damaged": func(t *testing.T) (*room, *member, [][]byte) {
			r, _, b, recording := conversation(t)
			for i, sealed := range recording {
				sealed[(5+7*i)%len(sealed)] ^= 0x40
			}
			return r, b, recording
		},
		"of another network": func(t *testing.T) (*room, *member, [][]byte) {
			_, _, _, recording := conversation(t, func(c *mesh.Config) { c.Key = frame.Key{9} })
			r, _, b := pair(t)
			return r, b, recording
		},
	} {
		t.Run(name, func(t *testing.T) {
			r, victim, recording := prepare(t)
			delivered, links := len(victim.delivered), len(victim.stats().Links)
			for _, sealed := range slices.Repeat(recording, 3) {
				before, aired := victim.stats(), len(r.aired)
				victim.hear(sealed)
				after := victim.stats()
				if after.Replayed+after.Unauthentic != before.Replayed+before.Unauthentic+1 || after.FramesHeard != before.FramesHeard {
					t.Errorf("counters went from %+v to %+v", before.Counters, after.Counters)
				}
				r.run(10 * time.Second)
				if challenges := victim.stats().Challenges - before.Challenges; challenges > 1 || len(r.kindsSince(aired)) > 0 {
					t.Errorf("it cost %d challenges and %v", challenges, r.kindsSince(aired))
				}
			}
			if len(victim.delivered) != delivered || len(victim.stats().Links) != links || len(victim.twins) > 0 {
				t.Errorf("delivered %q, links %v, twins %v", victim.delivered, victim.stats().Links, victim.twins)
			}
		})
	}
}

func TestRestartedNodeIsTrustedAgainAtOnce(t *testing.T) {
	r, a, b := pair(t)
	for range 5 {
		r.leave(b)
		b = r.join(2)
		a.send(2, "hello")
		if r.run(4 * time.Second); len(b.delivered) != 1 {
			t.Fatalf("at %v the new boot has %q", r.now, b.delivered)
		}
		r.run(20 * time.Second)
	}
	if len(a.twins) > 0 {
		t.Errorf("restarts were taken for twins: %v", a.twins)
	}
}

func TestTwinsRaiseAnAlarm(t *testing.T) {
	r, a, b := pair(t)
	twin := r.join(2)
	r.run(3 * time.Minute)
	for _, m := range []*member{a, b, twin} {
		if !slices.Equal(m.twins, []frame.NodeID{2}) {
			t.Errorf("node %d reports twins %v", m.config.ID, m.twins)
		}
	}
}

func TestOwnBeaconsPlayedBackAreNoTwin(t *testing.T) {
	r, a, _ := pair(t)
	challenges := a.stats().Challenges
	for played := len(r.aired); r.now < 3*time.Minute; r.run(time.Second) {
		for ; played < len(r.aired); played++ {
			if f := r.aired[played]; f.From == 1 {
				a.hear(f.bytes)
			}
		}
	}
	if stats := a.stats(); len(a.twins) > 0 || stats.Challenges != challenges || stats.Replayed == 0 {
		t.Errorf("twins %v, counters %+v", a.twins, stats.Counters)
	}
}

func TestANodeThatSharesThisBootIsNoNeighbour(t *testing.T) {
	r, a, _ := pair(t)
	r.join(9, func(c *mesh.Config) { c.Boot = a.config.Boot })
	r.run(time.Minute)
	if stats := a.stats(); len(stats.Links) != 1 || stats.Replayed == 0 {
		t.Errorf("links %v, counters %+v", stats.Links, stats.Counters)
	}
}

// impersonate goes on with a member's boot, in place of the member.
func (r *room) impersonate(m *member) *frame.Sealer {
	r.leave(m)
	insider := frame.NewSealer(m.config.Key, m.config.ID, m.config.Boot, nil)
	for range m.stats().FramesSent + 1 {
		insider.Seal(frame.KindAck, frame.Everyone, nil, nil)
	}
	return insider
}

func TestPacketsThatClaimLongLivesShutNoNodeDown(t *testing.T) {
	r, a, b := pair(t)
	honest := r.join(3)
	r.run(time.Minute)
	insider := r.impersonate(a)
	for seq := range uint32(queue.SeenCapacity) {
		p := frame.Packet{ID: frame.PacketID{Seq: seq}, To: 2, Port: frame.RoutingPort, Life: 9 * time.Hour}
		b.hear(insider.Seal(frame.KindData, frame.Everyone, nil, p.Append(nil)))
	}
	r.run(3 * mesh.DefaultLifetime)
	honest.send(2, "afterwards")
	if r.run(mesh.DefaultLifetime); len(b.delivered) != 1 {
		t.Errorf("delivered %q", b.delivered)
	}
}

// FuzzInsider has a holder of the key say anything at all to a node that trusts it.
func FuzzInsider(f *testing.F) {
	beacon := frame.Beacon{Period: time.Second, Links: []frame.Link{{Node: 2, In: 15, Out: 15}}, Routing: []byte("r\x00\x01\xff\xfe\x00\x00\x09\x50\x00\x01\x05")}
	f.Add(byte(0), byte(frame.KindBeacon), make([]byte, 12), beacon.Append(nil))
	f.Add(byte(0), byte(frame.KindUpdate), []byte{1, 2}, []byte("r\x00\x00\x00\x00\x01\x00\x09\xff\xff\x01\x01\x85"))
	f.Add(byte(1), byte(frame.KindData), []byte{}, (&frame.Packet{To: frame.Everyone, Port: frame.RoutingPort, Life: time.Second, Payload: []byte{0, 0, 0, 2}}).Append(nil))
	f.Add(byte(2), byte(frame.KindData), []byte{}, (&frame.Packet{To: 7, Life: time.Second, Note: []byte{0, 2, 0, 7}}).Append(nil))
	f.Add(byte(3), byte(frame.KindRTS), []byte{}, []byte{200})
	routers := route.Routers.Names()
	f.Add(byte(slices.Index(routers, "resilient")), byte(frame.KindUpdate), []byte{}, []byte("r\x00\x00\x00\x00\x00\x00\x08\xff\xfe\x01\x05"))
	f.Fuzz(func(t *testing.T, router, kind byte, stamp, body []byte) {
		k, stamp := frame.KindBeacon+frame.Kind(kind-1)%frame.KindAck, stamp[:min(len(stamp), 14)&^1]
		r := &room{tb: t}
		adapt := func(c *mesh.Config) {
			c.Channels, c.Router = append(c.Channels, 905*hal.MHz, 907*hal.MHz), configured(t, &route.Routers, routers[int(router)%len(routers)])
		}
		a, b := r.join(1, adapt), r.join(2, adapt)
		r.run(5 * time.Second)
		insider := r.impersonate(a)
		heard := b.stats().FramesHeard
		b.send(9, "under way")
		for _, to := range []frame.NodeID{2, frame.Everyone, 3} {
			b.hear(insider.Seal(k, to, stamp, body[:min(len(body), hal.MaxFrame-k.Overhead()-len(stamp))]))
			r.run(time.Second)
		}
		if k != frame.KindBeacon && b.stats().FramesHeard != heard+3 {
			t.Error("the insider was not trusted, so nothing was tested")
		}
		if _, err := json.Marshal(b.stats()); err != nil {
			t.Errorf("the node cannot report: %v", err)
		}
		if r.run(mesh.DefaultLifetime + time.Second); len(b.settled) != 1 {
			t.Errorf("one packet was settled as %q", b.settled)
		}
	})
}
