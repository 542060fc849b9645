package virtual

import (
	"context"
	"time"

	"github.com/dipper-radio/dipper/hal"
)

// Radio is a flawless transceiver on a [Port]. On the air it cannot be told from a chip with
// the same profile.
type Radio struct {
	port   Port
	setup  hal.Setup
	tuning Tuning
	inbox  hal.Inbox
}

var _ hal.Radio = (*Radio)(nil)

// NewRadio starts listening on a port.
func NewRadio(port Port, setup hal.Setup) *Radio {
	r := &Radio{port: port, setup: setup, tuning: Tuning{setup.Channel, setup.Profile.Waveform()}}
	port.Listen(r.tuning)
	return r
}

// Capabilities implements [hal.Radio].
func (r *Radio) Capabilities() hal.Capabilities {
	return hal.Capabilities{Power: r.setup.Power, LevelEvery: time.Millisecond}
}

// Tune implements [hal.Radio].
func (r *Radio) Tune(channel hal.Hertz) error {
	r.tuning.Frequency = channel
	r.port.Listen(r.tuning)
	return nil
}

// Transmit implements [hal.Radio].
func (r *Radio) Transmit(ctx context.Context, frame []byte) error {
	return r.setup.Profile.SendFrame(ctx, frame, func(packet []byte) error {
		if r.setup.Profile.Modem == hal.ShockBurst {
			var padded [hal.ShockBurstPacket]byte
			copy(padded[:], packet)
			packet = padded[:]
		}
		airtime := r.setup.Profile.PacketTime(len(packet))
		r.port.Send(Packet{Tuning: r.tuning, Power: r.setup.Power, Airtime: airtime, Data: packet})
		return hal.Sleep(ctx, airtime)
	})
}

// Receive implements [hal.Radio].
func (r *Radio) Receive(wait time.Duration) (hal.Reception, bool, error) {
	timeout := time.NewTimer(wait)
	defer timeout.Stop()
	for {
		if reception, ok := r.inbox.Next(); ok {
			return reception, true, nil
		}
		arrivals := r.port.Arrivals()
		if len(arrivals) > 0 {
			r.accept(<-arrivals)
			continue
		}
		select {
		case arrival := <-arrivals:
			r.accept(arrival)
		case <-timeout.C:
			return hal.Reception{}, false, nil
		}
	}
}

func (r *Radio) accept(a Arrival) {
	if a.Damaged {
		a.Data = nil
	}
	r.inbox.Add(&r.setup.Profile, a.Data, a.Level, a.SNR)
}

// Sense implements [hal.Radio].
func (r *Radio) Sense() (hal.Reading, error) { return r.port.Sense(), nil }

// Close stops listening. The port stays usable.
func (r *Radio) Close() error {
	r.port.Listen(Tuning{})
	return nil
}
