package mesh_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/mac"
	"github.com/dipper-radio/dipper/agent/mesh"
	"github.com/dipper-radio/dipper/hal"
)

func TestHandshake(t *testing.T) {
	direct := []frame.Kind{frame.KindData, frame.KindAck}
	full := append([]frame.Kind{frame.KindRTS, frame.KindCTS}, direct...)
	for _, c := range []struct {
		handshake mac.Handshake
		loseFirst bool
		want      []frame.Kind
	}{
		{mac.AlwaysHandshake, false, full},
		{mac.AutoHandshake, false, direct},
		{mac.AutoHandshake, true, append(direct[:1:1], full...)},
		{mac.NeverHandshake, true, append(direct[:1:1], direct...)},
	} {
		r, a, _ := pair(t, func(config *mesh.Config) { config.Handshake = c.handshake })
		start, lose := len(r.aired), c.loseFirst
		r.lose = func(f aired) bool {
			lost := lose && f.Kind == frame.KindData
			lose = lose && !lost
			return lost
		}
		a.send(2, fmt.Sprintf("%64s", ""))
		if r.run(time.Second); !slices.Equal(r.kindsSince(start), c.want) {
			t.Errorf("%s, first frame lost %v: sent %v", c.handshake, c.loseFirst, r.kindsSince(start))
		}
	}
}

func TestLossyLinkDeliversEachPacketOnceAndInOrder(t *testing.T) {
	r, a, b := pair(t)
	random := rand.New(rand.NewPCG(1, 2))
	r.lose = func(aired) bool { return random.Float64() < 0.25 }
	var sent []string
	for i := range 200 {
		sent = append(sent, fmt.Sprint(i))
		a.send(2, sent[i])
		r.run(time.Second)
	}
	if r.run(30 * time.Second); !slices.Equal(b.delivered, sent) {
		t.Errorf("delivered %v", b.delivered)
	}
	if len(a.settled) != len(sent) {
		t.Errorf("%d packets were settled", len(a.settled))
	}
}

func TestStuckFlowHoldsUpNoOther(t *testing.T) {
	r, a, b := pair(t)
	stuck := 0
	for ; a.HasRoom(9); stuck++ {
		a.send(9, "for nobody")
	}
	if _, err := a.Send(a.now(), mesh.Message{To: 9}); !errors.Is(err, mesh.ErrQueueFull) {
		t.Errorf("a full queue gave %v", err)
	}
	a.send(2, "through")
	if r.run(time.Second); len(b.delivered) != 1 {
		t.Error("the packet waited behind another flow")
	}
	r.run(mesh.DefaultLifetime)
	if len(a.settled) != stuck+1 || a.settled[0] != "" || a.settled[1] != event.NoRoute || slices.Contains(a.settled, event.NoAnswer) {
		t.Errorf("settled as %q", a.settled)
	}
}

func TestUnacknowledgedPacketIsNeverCalledLost(t *testing.T) {
	r, a, b := pair(t)
	r.lose = func(f aired) bool { return f.From == 2 }
	a.send(2, "arrives")
	if r.run(time.Minute); len(b.delivered) != 1 || !slices.Equal(a.settled, []event.Reason{event.NoAnswer}) {
		t.Errorf("delivered %q, and settled as %q", b.delivered, a.settled)
	}
}

func TestSendRefusesWhatCannotGo(t *testing.T) {
	_, a, _ := pair(t)
	for want, m := range map[error]mesh.Message{
		mesh.ErrDestination: {To: 1},
		mesh.ErrPort:        {To: 2, Port: frame.RoutingPort},
		mesh.ErrTooLong:     {To: 2, Payload: make([]byte, a.MaxPayload()+1)},
	} {
		if _, err := a.Send(a.now(), m); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

func TestHoppersKeepTimeThoughTheirClocksDrift(t *testing.T) {
	r := &room{tb: t}
	hopping := func(c *mesh.Config) { c.Channels = append(c.Channels, 905*hal.MHz, 907*hal.MHz, 909*hal.MHz) }
	a := r.join(1, hopping)
	a.drift = 100e-6
	r.run(5 * time.Minute)
	b := r.join(2, hopping)
	b.drift = -100e-6
	r.run(time.Hour)
	for range 100 {
		a.send(2, "on time")
		r.run(1300 * time.Millisecond)
	}
	if missed := a.stats().Unanswered; len(b.delivered) != 100 || missed > 10 {
		t.Errorf("%d packets arrived, after %d misses", len(b.delivered), missed)
	}
}

func TestFailedRadioIsLeftAloneUntilRestored(t *testing.T) {
	r, a, b := pair(t)
	a.RadioFailed(a.now(), errors.New("unplugged"))
	sent := a.stats().FramesSent
	a.send(2, "later")
	if r.run(10 * time.Second); a.stats().FramesSent != sent || a.stats().State != "radio_fault" {
		t.Errorf("a failed radio has %+v", a.stats())
	}
	a.RadioRestored(a.now(), a.config.Radio)
	if r.run(time.Second); len(b.delivered) != 1 {
		t.Error("the packet did not go once the radio was back")
	}
}

// FuzzSaved boots nodes on whatever a damaged disk or an editor has left of their state.
func FuzzSaved(f *testing.F) {
	f.Add([]byte(`{"version":1,"modem":"lora","bandwidth_hz":500000,"floors_dbm":{"903000000":-110}}`))
	f.Add([]byte(`{"version":1,"modem":"lora","bandwidth_hz":500000,"floors_dbm":{"903000000":1e30}}`))
	f.Fuzz(func(t *testing.T, floors []byte) {
		r, a, b := pair(t, func(c *mesh.Config) { c.Saved = map[string][]byte{"floors": floors} })
		a.send(2, "hello")
		r.run(mesh.DefaultLifetime)
		if _, err := json.Marshal(b.stats()); err != nil || len(b.delivered) != 1 {
			t.Errorf("delivered %q, and reporting gave %v", b.delivered, err)
		}
	})
}
