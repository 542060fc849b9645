// Package rnode drives a LoRa board that runs the stock RNode firmware, over its KISS protocol.
package rnode

import (
	"context"
	"errors"
	"time"

	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/uart"
)

const (
	probeEvery   = time.Second
	reportEvery  = time.Second
	frameSilence = 200 * time.Millisecond

	// maxHeld bounds the frames left in the device's queue. A busy channel holds them there without
	// limit, nothing can cancel them, and they then leave in one burst that band rules never saw.
	maxHeld = 2

	deferSlots  = 2
	firstWindow = 14 // slots, until the device announces a wider one

	// sx127xLevelError is how far the firmware understates a packet above the noise on an SX127x:
	// it scales the level by 1.066 after subtracting 157, where the datasheet scales before.
	sx127xLevelError hal.DB = 0.066 * 157
)

// radio is an open RNode.
type radio struct {
	line   *uart.Line
	setup  hal.Setup
	power  hal.DBm
	sx127x bool
	inbox  hal.Inbox

	answers   map[command]int64 // the latest number that the device gave for each
	listening bool              // so that restarts and silence are faults
	probed    time.Time
	ignored   time.Time // when the first probe since any answer was sent; zero if none was

	reports bool // the device sends channel reports; AVR boards do not
	reading hal.Reading
	airtime int64 // in the latest report
	window  int   // of the device's own back-off, in slots
	held    int   // frames that the device is not known to have sent
}

// Opener returns what brings the RNode up, each time on a newly opened port.
func Opener(dial uart.Dialer, setup hal.Setup) hal.Opener {
	return func() (hal.Radio, error) { return open(dial, setup) }
}

func open(dial uart.Dialer, setup hal.Setup) (_ hal.Radio, err error) {
	r := &radio{setup: setup, answers: map[command]int64{}, window: firstWindow}
	if r.line, err = uart.Connect(dial, uart.Device{Handle: r.handle, Check: r.check, Silence: frameSilence}); err != nil {
		return nil, err
	}
	if err := r.identify(); err != nil {
		r.line.Close()
		return nil, err
	}
	err = r.checkSetup()
	if err == nil {
		err = r.Tune(setup.Channel)
	}
	if err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// Capabilities implements [hal.Radio].
func (r *radio) Capabilities() hal.Capabilities {
	return hal.Capabilities{Power: r.power, LevelEvery: reportEvery, Retune: startTime}
}

// Transmit implements [hal.Radio]. The firmware never says that it has sent, so Transmit returns
// when the reported airtime rises, or when an idle channel would have let the frame go. A channel
// that stays busy is no fault: frames beyond those already held are lost, as if to a collision.
func (r *radio) Transmit(ctx context.Context, frame []byte) error {
	if err := errors.Join(hal.CheckFrame(frame), ctx.Err()); err != nil {
		return err
	}
	p := &r.setup.Profile
	limit := uart.WireTime(len(frame)) + time.Duration(deferSlots+r.window)*p.RNodeSlot() + p.Airtime(len(frame)) + p.Slack
	if room, err := r.line.Await(ctx, limit, func() bool { return r.held < maxHeld }); !room {
		return err
	}
	if err := r.line.Send(append([]byte{byte(cmdData)}, frame...)); err != nil {
		return err
	}
	r.held++
	_, err := r.line.Await(ctx, limit, func() bool { return r.held == 0 })
	if !r.reports {
		r.held = 0
	}
	return err
}

// Receive implements [hal.Radio].
func (r *radio) Receive(wait time.Duration) (hal.Reception, bool, error) {
	return r.line.Receive(&r.inbox, wait)
}

// Sense implements [hal.Radio]. It gives each level that the device reports once.
func (r *radio) Sense() (hal.Reading, error) {
	err := r.line.Idle(0)
	reading := r.reading
	r.reading = nothingNew()
	return reading, err
}

// Close implements [hal.Radio].
func (r *radio) Close() error {
	r.listening = false
	// A device that is transmitting finds these in its buffer afterwards.
	_ = r.exchange(leaveLimit, cmdState.with(off), cmdLeave.with(query))
	return r.line.Close()
}

// busyFor is how long the device may ignore the line because it is transmitting.
func (r *radio) busyFor() time.Duration {
	return time.Duration(r.held) * r.setup.Profile.Airtime(hal.MaxFrame)
}

// check asks for the frequency, which the firmware reads from the modem: the answer shows that
// both are alive and that neither has reset.
func (r *radio) check() error {
	if !r.listening || time.Since(r.probed) < probeEvery {
		return nil
	}
	r.probed = time.Now()
	if r.ignored.IsZero() {
		r.ignored = r.probed
	} else if r.probed.Sub(r.ignored) >= answerLimit+r.busyFor()-probeEvery/2 {
		return errSilent
	}
	return r.line.Send(cmdState.with(query), cmdFrequency.with(0))
}

func (r *radio) handle(frame []byte) error {
	c, data := command(frame[0]), frame[1:]
	switch {
	case c == cmdData:
		r.hear(data)
	case c == cmdChannel:
		if report, ok := parseChannelReport(data); ok {
			r.note(report)
		}
	case c == cmdContention && len(data) == 3 && data[1] <= data[2] && data[2] < 4*(firstWindow+1):
		r.window = int(data[2])
	case len(data) > 0 && len(data) == c.width():
		r.answers[c] = numberIn(data)
		return r.judge(c)
	}
	return nil
}

// judge returns the fault that the latest answer to a command reveals.
func (r *radio) judge(c command) error {
	const initFailed, sendFailed, modemTimeout = 1, 2, 6
	switch number := r.answers[c]; {
	case c == cmdError && number == initFailed:
		return errors.New("the RNode cannot start its modem; check that its firmware is the one for this board")
	case !r.listening:
	case c == cmdError && (number == sendFailed || number == modemTimeout):
		return errors.New("the RNode's modem did not finish a transmission")
	case c == cmdReset && number == resetNotice:
		return errors.New("the RNode has restarted")
	case c == cmdState && number == off:
		return errors.New("the RNode's radio has stopped")
	case c == cmdFrequency:
		r.ignored = time.Time{}
		return r.confirmChannel()
	}
	return nil
}

// hear takes a frame only after its level and SNR, which keeps noise on the line from passing for one.
func (r *radio) hear(frame []byte) {
	if r.listening && r.answered(cmdLevel) && r.answered(cmdSNR) {
		signal, snr := level(byte(r.answers[cmdLevel])), hal.DB(int8(r.answers[cmdSNR]))/4
		if r.sx127x && snr >= 0 {
			signal = signal.Plus(sx127xLevelError)
		}
		// The inbox expects the header byte that the firmware has taken off.
		r.inbox.Add(&r.setup.Profile, append([]byte{0}, frame...), signal, snr)
	}
	delete(r.answers, cmdLevel)
	delete(r.answers, cmdSNR)
}

func (r *radio) note(report channelReport) {
	switch {
	case report.airtime > r.airtime:
		r.held = 0
	case report.airtime < r.airtime:
		// Old airtime has left the sum, and may have hidden new.
		r.held = min(r.held, maxHeld-1)
	}
	r.reports, r.airtime, r.reading = true, report.airtime, report.reading
}
