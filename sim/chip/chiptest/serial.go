package chiptest

import (
	"context"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/sim/chip/cable"
)

// Converses has two nodes exchange packets of several sizes. It is brief enough for real time.
func (s Subject) Converses(t *testing.T) {
	s.within(t, func(t *testing.T) {
		nodes := s.line(t, 2)
		start(t, nodes)
		for number := range byte(4) {
			from, to := nodes[number%2], nodes[1-number%2]
			passes := func() bool { // a loaded machine can make both agents miss their timeouts
				from.offer(to, number)
				return eventually(10*time.Second, func() bool { return to.received(number, number) > 0 })
			}
			if !eventually(patience, passes) {
				t.Fatalf("packet %d did not reach node %d", number, to.ID())
			}
		}
	})
}

// SerialFault is a fault of a radio on a cable, with the way to cause it.
type SerialFault[Board cable.Device] struct {
	Fault
	// Last causes the fault, and ends it once the context does.
	Last func(ctx context.Context, board Board, usb *cable.Cable)
}

// CableFaults are those that any radio on a cable can have.
func CableFaults[Board cable.Device](t *testing.T) []SerialFault[Board] {
	replug := func(ctx context.Context, usb *cable.Cable) {
		<-ctx.Done()
		if err := usb.Plug(); err != nil {
			t.Error(err)
		}
	}
	return []SerialFault[Board]{
		{Fault{Name: "absent at start", AtStart: true}, func(ctx context.Context, _ Board, usb *cable.Cable) {
			usb.Unplug()
			replug(ctx, usb)
		}},
		{Fault{Name: "unplugged mid-frame"}, func(ctx context.Context, _ Board, usb *cable.Cable) {
			usb.UnplugAfter(25)
			replug(ctx, usb)
		}},
		{Fault{Name: "restart"}, func(_ context.Context, _ Board, usb *cable.Cable) { usb.Reset() }},
		{Fault{Name: "boot text and garbage", Silent: true}, func(ctx context.Context, _ Board, usb *cable.Cable) {
			random, garbage := rand.NewChaCha8([32]byte{}), make([]byte, 100)
			for hal.Sleep(ctx, 97*time.Millisecond) == nil {
				_, _ = random.Read(garbage)
				usb.Inject(append([]byte("Unprovisioned\r\n% 100\r\n"), garbage...))
			}
		}},
	}
}

// Injector returns a [Device]'s Inject for a board with these faults.
func Injector[Board cable.Device](t *testing.T, board Board, usb *cable.Cable, faults []SerialFault[Board]) func(string) {
	end := func() {}
	t.Cleanup(func() { end() })
	return func(name string) {
		end()
		for _, fault := range faults {
			if fault.Name != name {
				continue
			}
			ctx, cancel := context.WithCancel(t.Context())
			var lasting sync.WaitGroup
			lasting.Go(func() { fault.Last(ctx, board, usb) })
			end = func() {
				cancel()
				lasting.Wait()
			}
			time.Sleep(time.Microsecond) // on a fake clock, the fault has begun by then
		}
	}
}
