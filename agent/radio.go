package agent

import (
	"context"
	"slices"
	"time"

	"github.com/dipper-radio/dipper/agent/jam"
	"github.com/dipper-radio/dipper/agent/mesh"
	"github.com/dipper-radio/dipper/hal"
)

const (
	// A wait on the radio cannot be cut short, so this bounds how late the loop notices a packet
	// from the application, or that it should stop.
	longestWait = 20 * time.Millisecond

	// The pause before the radio is opened again doubles from the first to the last, and starts
	// over once the radio has worked for a while.
	firstPause  = 100 * time.Millisecond
	lastPause   = 500 * time.Millisecond
	steadyAfter = 5 * time.Second
)

// run is the only goroutine that touches the radio, which is nil if it has yet to open.
func (a *Agent) run(ctx context.Context, radio hal.Radio) {
	defer close(a.done)
	for pause := firstPause; ; pause = min(2*pause, lastPause) {
		if radio != nil {
			since := a.Now()
			fault := a.drive(ctx, radio)
			if ctx.Err() != nil {
				return
			}
			a.radioFailed(fault)
			if a.Now()-since > steadyAfter {
				pause = firstPause
			}
		}
		if !a.idle(ctx, pause) {
			return
		}
		radio = a.reopen()
	}
}

// drive works the radio until it fails or the context ends, and leaves it asleep even in a panic.
func (a *Agent) drive(ctx context.Context, radio hal.Radio) error {
	defer radio.Close()
	nextSample := a.Now()
	for ctx.Err() == nil {
		next, ordered, deadline, period := a.turn()
		if ordered {
			if err := a.carryOut(ctx, radio, next); err != nil {
				return err
			}
			continue
		}
		now := a.Now()
		nextSample = min(nextSample, now+period)
		// Receiving comes before waking, so that an answer that is already here beats its timeout.
		rx, arrived, err := radio.Receive(max(0, min(deadline, nextSample, now+longestWait)-now))
		if err != nil {
			return err
		}
		if arrived {
			a.step(func(now time.Duration) { a.node.Received(now, rx) })
		}
		if now := a.Now(); now >= nextSample {
			// Samples that fell during a transmission or a stall are skipped, never made up. But a
			// host's timers often miss a fast pace by a little, and the detector's time must not shrink.
			missed := (now - nextSample).Truncate(period)
			nextSample += missed + period
			if missed > hal.HostSlack {
				missed = 0
			}
			if err := a.sample(radio, period+missed); err != nil {
				return err
			}
		}
		a.wake()
	}
	return nil
}

// turn asks what the node wants next.
func (a *Agent) turn() (next order, ordered bool, deadline, samplePeriod time.Duration) {
	a.step(func(now time.Duration) {
		a.turned = now
		if ordered = len(a.orders) > 0; ordered {
			next = a.orders[0]
			a.orders = slices.Delete(a.orders, 0, 1)
		}
		deadline, samplePeriod = a.node.Deadline(), a.node.SamplePeriod()
	})
	return next, ordered, deadline, samplePeriod
}

func (a *Agent) wake() {
	a.step(func(now time.Duration) {
		if a.node.Deadline() <= now {
			a.node.Wake(now)
		}
	})
}

func (a *Agent) sample(radio hal.Radio, period time.Duration) error {
	reading, err := radio.Sense()
	if err == nil {
		a.step(func(now time.Duration) { a.node.Sampled(now, jam.Run{Reading: reading, Samples: 1, Period: period}) })
	}
	return err
}

func (a *Agent) carryOut(ctx context.Context, radio hal.Radio, o order) error {
	if !o.transmits() {
		arrived, reading, err := tune(ctx, radio, o.tuning)
		if err == nil {
			a.step(func(now time.Duration) { a.node.Tuned(now, arrived, reading) })
		}
		return err
	}
	outcome, err := transmit(ctx, radio, o.Transmission)
	a.step(func(now time.Duration) { a.node.Transmitted(now, outcome) })
	return err
}

func tune(ctx context.Context, radio hal.Radio, t mesh.Tuning) (arrived bool, reading hal.Reading, err error) {
	if t.Stay || t.Yield {
		if reading, err = radio.Sense(); err != nil || t.Stay || reading.Receiving {
			return t.Stay, reading, err
		}
	}
	if err := radio.Tune(t.Channel); err != nil {
		return false, reading, err
	}
	if err := hal.Sleep(ctx, radio.Capabilities().Retune); err != nil {
		return false, reading, err
	}
	reading, err = radio.Sense()
	return true, reading, err
}

func transmit(ctx context.Context, radio hal.Radio, t mesh.Transmission) (mesh.Outcome, error) {
	if t.Listen {
		reading, err := radio.Sense()
		if err != nil {
			return mesh.Failed, err
		}
		if t.Blocked(reading) {
			return mesh.Busy, nil
		}
	}
	if err := radio.Transmit(ctx, t.Frame); err != nil {
		return mesh.Failed, err
	}
	return mesh.Sent, nil
}

func (a *Agent) radioFailed(fault error) {
	a.step(func(now time.Duration) {
		for slices.ContainsFunc(a.orders, order.transmits) {
			a.orders = a.orders[:0]
			a.node.Transmitted(now, mesh.Failed)
		}
		a.node.RadioFailed(now, fault)
		a.orders = a.orders[:0]
		a.radio.Fault = fault
		a.radio.Faults++
	})
	a.config.Log.Warn("the radio has failed; trying to open it again", "error", fault)
}

// idle keeps the node's timers running for a while without a radio. It reports whether to go on.
func (a *Agent) idle(ctx context.Context, pause time.Duration) bool {
	for until := a.Now() + pause; a.Now() < until; a.wake() {
		_, _, deadline, _ := a.turn()
		select {
		case <-time.After(min(deadline, until) - a.Now()):
		case <-a.poked:
		case <-ctx.Done():
			return false
		}
	}
	return true
}

// reopen tries once. Even a setup error may pass, as when udev has yet to set the permissions of
// a device that was just plugged in.
func (a *Agent) reopen() hal.Radio {
	radio, err := a.config.Open()
	if err != nil {
		a.step(func(time.Duration) { a.radio.Fault = err })
		return nil
	}
	capabilities := radio.Capabilities()
	a.step(func(now time.Duration) {
		a.radio.Capabilities, a.radio.Fault = capabilities, nil
		a.node.RadioRestored(now, capabilities)
	})
	a.config.Log.Info("the radio works again")
	return radio
}
