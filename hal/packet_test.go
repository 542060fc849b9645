package hal_test

import (
	"bytes"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/dipper-radio/dipper/hal"
)

var fragmenting = []hal.Profile{hal.FSKProfile(50 * hal.Kbps), hal.ShockBurstProfile(hal.Mbps)}

func anyFrame(t *rapid.T) []byte {
	size := rapid.IntRange(1, hal.MaxFrame).Draw(t, "size")
	return rapid.SliceOfN(rapid.Byte(), size, size).Draw(t, "frame")
}

func cut(p *hal.Profile, frame []byte) (packets [][]byte) {
	for packet := range hal.Fragments(frame, p.PacketSize()) {
		packets = append(packets, slices.Clone(packet))
	}
	return packets
}

// feed returns the frames that packets complete, and how many receptions were damaged.
func feed(in *hal.Inbox, p *hal.Profile, packets ...[]byte) (frames [][]byte, damaged int) {
	for _, packet := range packets {
		in.Add(p, packet, 0, 0)
		if r, ok := in.Next(); ok && r.Damaged {
			damaged++
		} else if ok {
			frames = append(frames, slices.Clone(r.Frame))
		}
	}
	return frames, damaged
}

func equal(got [][]byte, want ...[]byte) bool { return slices.EqualFunc(got, want, bytes.Equal) }

func TestALostFragmentCostsOnlyItsFrame(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := rapid.SampledFrom(fragmenting).Draw(t, "profile")
		first, second := anyFrame(t), anyFrame(t)
		packets := cut(&p, first)
		if len(packets) != p.Packets(len(first)) {
			t.Fatalf("%d packets, but the profile counts %d", len(packets), p.Packets(len(first)))
		}
		lost := rapid.IntRange(0, len(packets)-1).Draw(t, "lost")
		packets = slices.Delete(packets, lost, lost+1)
		frames, damaged := feed(new(hal.Inbox), &p, append(packets, cut(&p, second)...)...)
		if !equal(frames, second) || damaged > 1 {
			t.Fatalf("got %x and %d damaged", frames, damaged)
		}
	})
}

func TestAShortFrameMayComeBetweenFragments(t *testing.T) {
	for _, p := range fragmenting {
		long, short := bytes.Repeat([]byte("long"), 50), []byte("short")
		frames, damaged := feed(new(hal.Inbox), &p, slices.Insert(cut(&p, long), 2, cut(&p, short)...)...)
		if !equal(frames, short, long) || damaged > 0 {
			t.Errorf("got %q and %d damaged", frames, damaged)
		}
	}
}

func TestHalvesOfTwoFramesAreNeverJoined(t *testing.T) {
	for _, p := range fragmenting {
		a, b := cut(&p, bytes.Repeat([]byte("a"), 200)), cut(&p, bytes.Repeat([]byte("b"), 200))
		if frames, damaged := feed(new(hal.Inbox), &p, append(a[:2], b[2:]...)...); frames != nil || damaged != 1 {
			t.Errorf("got %q and %d damaged", frames, damaged)
		}
	}
}

func TestRNodeHeader(t *testing.T) {
	p := hal.RNodeProfile(7, 125*hal.KHz)
	whole, half, bare := []byte{0xA0, 1, 2}, []byte{0xA1, 3}, []byte{0xA0}
	if frames, damaged := feed(new(hal.Inbox), &p, whole, half, bare); !equal(frames, whole[1:]) || damaged != 2 {
		t.Errorf("got %x and %d damaged", frames, damaged)
	}
}

func TestFullInboxKeepsTheOldest(t *testing.T) {
	var in hal.Inbox
	p := hal.LoRaProfile(7, 125*hal.KHz)
	for i := range byte(100) {
		in.Add(&p, []byte{i}, 0, 0)
	}
	var got []byte
	for r, ok := in.Next(); ok; r, ok = in.Next() {
		got = append(got, r.Frame...)
	}
	if !bytes.Equal(got, []byte{0, 1, 2, 3, 4, 5, 6, 7}) {
		t.Errorf("got %v", got)
	}
}

// Whatever came before, the next whole frame must arrive.
func FuzzInbox(f *testing.F) {
	f.Add(bytes.Join(cut(&fragmenting[1], make([]byte, 100)), nil), uint8(31), []byte("frame"))
	f.Add([]byte{250, 0, 0, 1, 250, 0, 1, 2, 255, 0, 15, 3}, uint8(3), make([]byte, hal.MaxFrame))
	f.Fuzz(func(t *testing.T, noise []byte, size uint8, frame []byte) {
		for _, p := range fragmenting {
			var in hal.Inbox
			frames, _ := feed(&in, &p, slices.Collect(slices.Chunk(noise, 1+int(size)))...)
			if slices.ContainsFunc(frames, func(f []byte) bool { return hal.CheckFrame(f) != nil }) {
				t.Fatalf("noise gave %x", frames)
			}
			if hal.CheckFrame(frame) != nil {
				continue
			}
			if frames, _ = feed(&in, &p, cut(&p, frame)...); !equal(frames, frame) {
				t.Fatalf("sent %x, got %x", frame, frames)
			}
		}
	})
}
