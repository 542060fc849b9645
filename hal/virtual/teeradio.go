package virtual

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/dipper-radio/dipper/hal"
)

// turn is how long a teed radio waits on the real air before it looks at the simulated one.
const turn = 2 * time.Millisecond

// teedRadio is a real radio and its twin on the simulated channel, as one.
type teedRadio struct {
	hal.Radio
	twin    hal.Radio // nil without a channel
	tee     *Tee
	profile *hal.Profile
	channel hal.Hertz
}

func (t *Tee) attach(radio hal.Radio) *teedRadio {
	setup := t.options.Setup
	r := &teedRadio{Radio: radio, tee: t, profile: &t.options.Setup.Profile, channel: setup.Channel}
	if t.client != nil {
		setup.Power = radio.Capabilities().Power
		r.twin = NewRadio(t.client, setup)
	}
	return r
}

func (r *teedRadio) Tune(channel hal.Hertz) error {
	if err := r.Radio.Tune(channel); err != nil {
		return err
	}
	r.channel = channel
	if r.twin == nil {
		return nil
	}
	return r.twin.Tune(channel)
}

func (r *teedRadio) Transmit(ctx context.Context, frame []byte) error {
	if r.twin == nil {
		return r.Radio.Transmit(ctx, frame)
	}
	echoed := make(chan error, 1)
	go func() { echoed <- r.twin.Transmit(ctx, frame) }()
	err := r.Radio.Transmit(ctx, frame)
	return cmp.Or(err, <-echoed)
}

func (r *teedRadio) Receive(wait time.Duration) (hal.Reception, bool, error) {
	for deadline := time.Now().Add(wait); ; {
		if r.twin != nil {
			wait = min(wait, turn)
			rx, came, err := r.twin.Receive(0)
			if err != nil {
				return hal.Reception{}, false, err
			}
			if came {
				if rx, came = r.simulatedFrame(rx); came {
					return rx, true, nil
				}
			}
		}
		rx, came, err := r.Radio.Receive(wait)
		if err != nil {
			return hal.Reception{}, false, err
		}
		if came {
			if rx, came = r.realFrame(rx); came {
				return rx, true, nil
			}
		}
		if wait = time.Until(deadline); wait <= 0 {
			return hal.Reception{}, false, nil
		}
	}
}

// simulatedFrame has already met all that is on the channel, but not the tee's own jammers.
func (r *teedRadio) simulatedFrame(rx hal.Reception) (hal.Reception, bool) {
	return r.judge(rx, rx.Level, func(from, to time.Time) hal.Milliwatts { return r.tee.jamming(exposure{r.channel, from, to, 0}) })
}

// realFrame meets the scenario's distance, its jammers and the simulated nodes' frames.
func (r *teedRadio) realFrame(rx hal.Reception) (hal.Reception, bool) {
	if rx.Damaged {
		return rx, true
	}
	level, sender := rx.Level, r.tee.sender(rx.Frame)
	far, placed := r.tee.geometry(sender)
	switch {
	case placed && !(level < far):
		level = far
	case !level.Known():
		level = r.profile.Sensitivity().Plus(assumedMargin)
	}
	return r.judge(rx, level, func(from, to time.Time) hal.Milliwatts {
		power := r.tee.jamming(exposure{r.channel, from, to, sender})
		if placed {
			power += r.tee.background(from, to).Milliwatts()
		}
		return power
	})
}

// judge sets a frame that has just ended against imagined noise. If that was there from its
// start the radio would never have noticed the frame, and if it came later the frame is damaged.
func (r *teedRadio) judge(rx hal.Reception, level hal.DBm, noise func(from, to time.Time) hal.Milliwatts) (hal.Reception, bool) {
	end := time.Now()
	start := end.Add(-r.profile.SendTime(max(len(rx.Frame), 1)))
	if level.Over(noise(start, start).DBm()) < r.profile.MinSINR {
		return hal.Reception{}, false
	}
	ratio := level.Over(noise(start, end).DBm())
	if ratio < r.profile.MinSINR {
		rx.Frame, rx.Damaged = nil, true
	}
	rx.Level, rx.SNR = min(rx.Level, level), min(rx.SNR, ratio) // unknown stays unknown
	if r.Capabilities().OneBit {
		rx.Level, rx.SNR = hal.UnknownLevel(), hal.UnknownSNR()
	}
	return rx, true
}

func (r *teedRadio) Sense() (hal.Reading, error) {
	reading, err := r.Radio.Sense()
	if err != nil {
		return reading, err
	}
	level := reading.Level
	if r.tee.Connected() {
		simulated := r.tee.client.Sense()
		// Both levels hold the receiver's own noise, so a sum would count it twice.
		level = max(level, simulated.Level)
		reading.Receiving = reading.Receiving || simulated.Receiving
	}
	now := time.Now()
	if jam := r.tee.jamming(exposure{r.channel, now, now, 0}); jam > 0 {
		level = (level.Milliwatts() + jam).DBm()
	}
	if radio := r.Capabilities(); !radio.OneBit {
		reading.Level = level
	} else if level >= radio.Threshold {
		reading.Level = radio.Threshold
	}
	return reading, nil
}

func (r *teedRadio) Close() error {
	if r.twin == nil {
		return r.Radio.Close()
	}
	return errors.Join(r.Radio.Close(), r.twin.Close())
}
