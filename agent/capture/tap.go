package capture

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/hal"
)

const tapRoom = 4096

// Tap captures what one node's radio sends and receives. A slow disk never holds the radio up.
type Tap struct {
	node    frame.NodeID
	setup   hal.Setup
	frames  chan Frame
	skipped atomic.Int64
	written chan error
}

// NewTap starts a file, as [Create] does.
func NewTap(path string, node frame.NodeID, setup hal.Setup) (*Tap, error) {
	file, err := Create(path)
	if err != nil {
		return nil, err
	}
	t := &Tap{node: node, setup: setup, frames: make(chan Frame, tapRoom), written: make(chan error, 1)}
	go func() {
		for f := range t.frames {
			if file.Add(f); len(t.frames) == 0 {
				file.Flush()
			}
		}
		t.written <- file.Close()
	}()
	return t, nil
}

// Wrap taps every radio that open brings up.
func (t *Tap) Wrap(open hal.Opener) hal.Opener {
	return func() (hal.Radio, error) {
		radio, err := open()
		if err != nil {
			return nil, err
		}
		return &tappedRadio{Radio: radio, tap: t, channel: t.setup.Channel}, nil
	}
}

// Close finishes the file, once the radio is closed.
func (t *Tap) Close() error {
	close(t.frames)
	err := <-t.written
	if skipped := t.skipped.Load(); err == nil && skipped > 0 {
		err = fmt.Errorf("the disk was too slow for %d frames", skipped)
	}
	return err
}

type tappedRadio struct {
	hal.Radio
	tap     *Tap
	channel hal.Hertz
}

func (r *tappedRadio) Tune(channel hal.Hertz) error {
	r.channel = channel
	return r.Radio.Tune(channel)
}

func (r *tappedRadio) Transmit(ctx context.Context, data []byte) error {
	start := time.Now()
	err := r.Radio.Transmit(ctx, data)
	if err == nil {
		r.add(Frame{Time: start, Direction: Sent, Level: r.Capabilities().Power, Data: data})
	}
	return err
}

func (r *tappedRadio) Receive(wait time.Duration) (hal.Reception, bool, error) {
	rx, came, err := r.Radio.Receive(wait)
	if came {
		f := Frame{Time: time.Now(), Direction: Received, Level: rx.Level, SNR: rx.SNR, Data: rx.Frame}
		if rx.Damaged {
			f.Direction = Damaged
		}
		r.add(f)
	}
	return rx, came, err
}

func (r *tappedRadio) add(f Frame) {
	f.Node, f.Frequency, f.Data = r.tap.node, r.channel, slices.Clone(f.Data)
	if len(f.Data) > 0 {
		f.Airtime = r.tap.setup.Profile.Airtime(len(f.Data))
	}
	select {
	case r.tap.frames <- f:
	default:
		r.tap.skipped.Add(1)
	}
}
