package frame_test

import (
	"bytes"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/hal"
)

var (
	key  = frame.Key{1}
	boot = frame.BootID{2}
)

func open(key frame.Key, boot frame.BootID, sealed []byte) (f frame.Frame, ok bool) {
	header, err := frame.ReadHeader(sealed)
	if err == nil {
		ok = new(frame.Opener).Open(&f, frame.Ciphers(nil).Of(key, header.From, boot), header, sealed)
	}
	return f, ok
}

func TestSealedFrameOpensOnlyWholeAndWithItsKeyAndBoot(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		kind := frame.Kind(rapid.IntRange(int(frame.KindBeacon), int(frame.KindAck)).Draw(t, "kind"))
		stamp := bytes.Repeat([]byte{7, 8}, rapid.IntRange(0, 7).Draw(t, "stamp"))
		body := rapid.SliceOfN(rapid.Byte(), 0, hal.MaxFrame-kind.Overhead()-len(stamp)).Draw(t, "body")
		sealed := frame.NewSealer(key, 5, boot, nil).Seal(kind, 9, stamp, body)

		f, ok := open(key, boot, sealed)
		if !ok || f.Header != (frame.Header{Kind: kind, From: 5, To: 9, Counter: 1}) || !bytes.Equal(f.Stamp, stamp) || !bytes.Equal(f.Body, body) {
			t.Fatalf("opened %+v, %v", f, ok)
		}
		if len(body) > 8 && bytes.Contains(sealed, body) {
			t.Error("the body is in the clear")
		}
		_, otherKey := open(frame.Key{3}, boot, sealed)
		_, otherBoot := open(key, frame.BootID{3}, sealed)
		_, cut := open(key, boot, sealed[:len(sealed)-1])
		bit := rapid.IntRange(0, 8*len(sealed)-1).Draw(t, "bit")
		sealed[bit/8] ^= 1 << (bit % 8)
		if _, flipped := open(key, boot, sealed); otherKey || otherBoot || cut || flipped {
			t.Errorf("opened with another key %v, another boot %v, cut %v, flipped %v", otherKey, otherBoot, cut, flipped)
		}
	})
}

func TestRepliesFitOneNRF24Packet(t *testing.T) {
	ack := frame.Ack{Note: make([]byte, frame.MaxAckNote)}.Append(nil)
	sealed := frame.NewSealer(key, 5, boot, nil).Seal(frame.KindAck, 9, make([]byte, 4), ack)
	if profile := hal.ShockBurstProfile(hal.Mbps); profile.Packets(len(sealed)) != 1 {
		t.Errorf("an acknowledgement with a stamp for 16 channels takes %d bytes", len(sealed))
	}
}

func TestPeriodRoundsUpAndLifeRoundsDown(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		span := time.Duration(rapid.Int64Range(int64(8*time.Millisecond), int64(9*time.Hour)).Draw(t, "span"))
		var b frame.Beacon
		if err := b.Read((&frame.Beacon{Period: span}).Append(nil)); err != nil || b.Period < span || b.Period > span+span/8 {
			t.Errorf("a period of %v became %v, %v", span, b.Period, err)
		}
		var p frame.Packet
		if err := p.Read((&frame.Packet{To: 1, Life: span}).Append(nil), frame.Hop{Node: 2}); err != nil || p.Life > span || p.Life < span-max(2*time.Millisecond, span/60) {
			t.Errorf("a life of %v became %v, %v", span, p.Life, err)
		}
	})
}

var (
	beacon = frame.Beacon{
		Jammed: true, Noise: 101, Charge: 200, Located: true, Position: hal.Position{X: -1.5, Y: 4000},
		Seq: 7, Period: 8 * time.Millisecond << 10, Partial: true,
		Echoes:  []frame.Echo{{To: 3, Nonce: 1<<31 - 1, Challenge: true}, {To: 4, Nonce: 5}},
		Links:   []frame.Link{{Node: 3, In: 15, Out: 1}},
		Routing: []byte("routes"), Defence: []byte("d"),
	}
	packet = frame.Packet{
		ID: frame.PacketID{Origin: 4, Seq: 1 << 31}, To: 9, Port: 14, Traced: true, Life: 20 * time.Second,
		Trail: []frame.Hop{{Node: 4, Level: 90}}, Note: []byte("note"), Payload: []byte("payload"),
	}
)

func TestBodiesReadBack(t *testing.T) {
	var b frame.Beacon
	if err := b.Read(beacon.Append(nil)); err != nil || !reflect.DeepEqual(b, beacon) {
		t.Errorf("read %+v, %v", b, err)
	}
	if bare := (&frame.Beacon{Status: beacon.Status}).Append(nil); len(bare) != frame.BeaconSize {
		t.Errorf("a bare beacon takes %d bytes", len(bare))
	}
	var p frame.Packet
	sender, want := frame.Hop{Node: 6, Level: 80}, packet
	want.Trail = append(slices.Clone(packet.Trail), sender)
	if err := p.Read(packet.Append(nil), sender); err != nil || !reflect.DeepEqual(p, want) {
		t.Errorf("read %+v, %v", p, err)
	}
}

func FuzzOpen(f *testing.F) {
	genuine := frame.NewSealer(key, 5, boot, nil).Seal(frame.KindBeacon, frame.Everyone, nil, beacon.Append(nil))
	f.Add(genuine)
	f.Fuzz(func(t *testing.T, sealed []byte) {
		if _, ok := open(key, boot, sealed); ok != bytes.Equal(sealed, genuine) {
			t.Errorf("opening %x gave %v", sealed, ok)
		}
	})
}

func FuzzBeacon(f *testing.F) {
	f.Add(beacon.Append(nil))
	f.Fuzz(func(t *testing.T, body []byte) {
		var b, again frame.Beacon
		if b.Read(body) == nil && (again.Read(b.Append(nil)) != nil || !bytes.Equal(again.Append(nil), b.Append(nil))) {
			t.Errorf("%+v reads back as %+v", b, again)
		}
	})
}

func FuzzPacket(f *testing.F) {
	f.Add(packet.Append(nil))
	f.Fuzz(func(t *testing.T, body []byte) {
		var p, relayed frame.Packet
		if p.Read(body, frame.Hop{Node: 6}) != nil || len(p.Trail) == frame.MaxHops {
			return
		}
		if err := relayed.Read(p.Append(nil), frame.Hop{Node: 7}); err != nil || relayed.ID != p.ID || !bytes.Equal(relayed.Payload, p.Payload) {
			t.Errorf("%+v is relayed as %+v, %v", p, relayed, err)
		}
	})
}

func TestOnlyANodesLatestCipherIsShared(t *testing.T) {
	shared := frame.Ciphers{}
	for i := range byte(100) {
		frame.NewSealer(frame.Key{1}, 7, frame.BootID{i}, shared)
	}
	if len(shared) != 1 || shared.Of(frame.Key{1}, 7, frame.BootID{99}) != shared[7] {
		t.Errorf("%d ciphers are kept, want the latest alone", len(shared))
	}
	if shared.Of(frame.Key{1}, 7, frame.BootID{98}) == shared[7] || shared.Of(frame.Key{2}, 7, frame.BootID{99}) == shared[7] {
		t.Error("it is handed out for another boot or key")
	}
}

func TestOnlyTheFrameJustOpenedRepeats(t *testing.T) {
	var (
		o frame.Opener
		f frame.Frame
	)
	own, other := frame.Ciphers(nil).Of(key, 5, boot), frame.Ciphers(nil).Of(key, 5, frame.BootID{3})
	sealed := frame.NewSealer(key, 5, boot, nil).Seal(frame.KindData, 9, nil, []byte("hello"))
	forged := slices.Clone(sealed)
	forged[len(forged)-1] ^= 1
	header, _ := frame.ReadHeader(sealed)

	if o.Repeats(nil, nil) || o.Repeats(own, sealed) {
		t.Error("a frame repeats before any was opened")
	}
	if !o.Open(&f, own, header, sealed) || !o.Repeats(own, sealed) {
		t.Error("the frame just opened does not repeat")
	}
	if o.Repeats(other, sealed) || o.Repeats(own, forged) {
		t.Error("another cipher or frame repeats")
	}
	if o.Open(&f, own, header, forged) || o.Repeats(own, forged) || o.Repeats(own, sealed) || o.Repeats(own, nil) {
		t.Error("something repeats after a forgery")
	}
}
