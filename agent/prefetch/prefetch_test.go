package prefetch_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
	"unsafe"

	"github.com/dipper-radio/dipper/agent/prefetch"
)

var memory [4096]byte

func lineOf(p *byte) uintptr { return uintptr(unsafe.Pointer(p)) &^ 63 }

func TestAListHasEachLineOfASliceOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 1000 {
		part := memory[random.IntN(2048):][:random.IntN(2048)]
		var want, got prefetch.List
		for i := range part {
			want = append(want, lineOf(&part[i]))
		}
		cut := random.IntN(len(part) + 1)
		got.Slice(part[:cut])
		got.Slice(part[cut:])
		if want = slices.Compact(want); !slices.Equal(got, want) {
			t.Fatalf("%d bytes cut at %d: got %x, want %x", len(part), cut, got, want)
		}
	}
}

func TestWhatPointsNowhereAddsNothing(t *testing.T) {
	var l prefetch.List
	l.Value((*int)(nil))
	l.Slice([]int(nil))
	l.Behind[fmt.Stringer](nil, 64)
	l.Behind[fmt.Stringer](time.Second, 64)
	l.Behind[fmt.Stringer]((*time.Location)(nil), 64)
	if l.Fetch(); len(l) != 0 {
		t.Errorf("got %x", l)
	}
}

func TestAddressesThatAreNotMappedAreHarmless(t *testing.T) {
	stale := prefetch.List{0, 64, ^uintptr(63)}
	l := slices.Clone(stale)
	if l.Fetch(); !slices.Equal(l, stale) {
		t.Errorf("the list has become %x", l)
	}
}

func TestAListIsBounded(t *testing.T) {
	var l prefetch.List
	for range 3 {
		l.Slice(make([]byte, 1<<20))
	}
	if len(l) != prefetch.MaxLines {
		t.Errorf("it has %d lines", len(l))
	}
}
