package virtual

import (
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"github.com/dipper-radio/dipper/hal"
)

// BenchChannel lets other processes join a bench through [Serve]: node 1 gets the first port.
type BenchChannel []*BenchPort

// Admit implements [Channel].
func (c BenchChannel) Admit(guest *Guest) (Antenna, error) {
	if guest.Node == 0 || int(guest.Node) > len(c) {
		return nil, fmt.Errorf("the bench has no node %d", guest.Node)
	}
	return c[guest.Node-1].Host(guest), nil
}

// TurnedAway implements [Channel].
func (BenchChannel) TurnedAway(net.Addr, error) {}

// Host lends the port to a guest until it leaves.
func (p *BenchPort) Host(guest *Guest) Antenna {
	a := benchAntenna{BenchPort: p, left: make(chan struct{}), tuned: new(atomic.Bool)}
	go func() {
		var told hal.Reading
		for tick := time.Tick(time.Millisecond); ; {
			select {
			case arrival := <-p.Arrivals():
				guest.Deliver(arrival)
			case <-tick:
				if tuned, frequency, reading := a.tuned.Swap(false), p.Tuning().Frequency, p.Sense(); tuned || reading != told {
					guest.Tell(frequency, reading)
					told = reading
				}
			case <-a.left:
				return
			}
		}
	}()
	return a
}

type benchAntenna struct {
	*BenchPort
	left  chan struct{}
	tuned *atomic.Bool // since the guest was last told
}

func (a benchAntenna) Listen(t Tuning) {
	a.BenchPort.Listen(t)
	a.tuned.Store(true)
}

func (a benchAntenna) Send(p Packet, _ time.Duration) { a.BenchPort.Send(p) }
func (a benchAntenna) Got(time.Duration)              {}
func (a benchAntenna) Left(error)                     { close(a.left) }
