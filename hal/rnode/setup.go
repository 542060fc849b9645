package rnode

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/dipper-radio/dipper/hal"
)

const (
	bootLimit   = 4 * time.Second // opening the port resets most boards
	detectEvery = 250 * time.Millisecond
	// When its radio starts the firmware blinks for 600 ms, and reads nothing meanwhile. It then
	// takes the channel for busy until it has measured the noise floor.
	floorTime = 400 * time.Millisecond
	startTime = 600*time.Millisecond + floorTime

	answerLimit = 3 * time.Second
	leaveLimit  = time.Second

	sx127xMinPower, sx127xMaxPower = 2, 17
	frequencyTolerance             = 100 // hertz; the synthesiser's step is 61
)

var errSilent = errors.New("the RNode does not answer; check radio.serial, and that the board runs RNode firmware")

// identify waits for the device to boot, switches its radio off and finds out what it is.
func (r *radio) identify() error {
	for began := time.Now(); !r.answered(cmdDetect) || r.answers[cmdDetect] != detectAnswer; {
		if time.Since(began) > bootLimit {
			return errSilent
		}
		if err := r.line.Send(cmdDetect.with(detectRequest)); err != nil {
			return err
		}
		if _, err := r.line.Await(context.Background(), detectEvery, func() bool { return r.answered(cmdDetect) }); err != nil {
			return err
		}
	}
	if err := r.exchange(answerLimit, cmdState.with(off)); err != nil {
		return err
	}
	if version := r.answers[cmdVersion]; version < oldestVersion {
		return &hal.SetupError{
			Setting: "serial",
			Problem: fmt.Sprintf("the RNode's firmware %d.%02d is older than 1.52", version>>8, version&0xFF),
			Remedy:  "update it with rnodeconf --update",
		}
	}
	if err := r.confirm(cmdState, off); err != nil {
		return err
	}
	// No command names the modem, but its power cap does. The radio is off.
	err := r.exchange(answerLimit, cmdPower.with(sx127xMaxPower+1))
	r.sx127x = r.answers[cmdPower] == sx127xMaxPower
	return err
}

func (r *radio) checkSetup() error {
	least := hal.DBm(0)
	if r.sx127x {
		least = sx127xMinPower // the firmware echoes less, and sends with this
	}
	switch {
	case !r.setup.Profile.RNode:
		return &hal.SetupError{Setting: "profile", Problem: "an RNode can only send as its firmware does", Remedy: "set radio.profile to rnode"}
	case r.setup.Power < least:
		return &hal.SetupError{
			Setting: "power",
			Problem: fmt.Sprintf("this RNode cannot transmit below %v", least),
			Remedy:  fmt.Sprintf("set radio.power to %v or more", least),
		}
	default:
		return nil
	}
}

// Tune implements [hal.Radio]. Only a restart of the radio is sure to apply a setting.
func (r *radio) Tune(channel hal.Hertz) error {
	r.listening, r.setup.Channel = false, channel
	p := &r.setup.Profile
	power := int64(min(math.Floor(float64(r.setup.Power)), math.MaxInt8))
	err := r.exchange(answerLimit+r.busyFor(),
		cmdState.with(off), cmdFrequency.with(int64(channel)), cmdBandwidth.with(int64(p.Bandwidth)),
		cmdPower.with(power), cmdSF.with(int64(p.SF)), cmdCodingRate.with(int64(p.CodingRate)),
		// Another program may have left these set. The host keeps the duty cycle.
		cmdImplicit.with(0), cmdPromiscuous.with(off), cmdShortLimit.with(0), cmdLongLimit.with(0))
	if err != nil {
		return err
	}
	// The device may hold frames that go out as soon as the radio starts, so be sure of this first.
	power = min(power, r.answers[cmdPower])
	if err := errors.Join(r.confirm(cmdPower, power), r.confirmChannel()); err != nil {
		return err
	}
	r.power = hal.DBm(power)
	return r.start()
}

// start switches the radio on and reads the settings back, which only then come from the modem.
func (r *radio) start() error {
	p := &r.setup.Profile
	err := r.exchange(answerLimit, cmdState.with(on), cmdFrequency.with(0), cmdBandwidth.with(0), cmdSF.with(query), cmdCodingRate.with(query))
	switch bandwidth := hal.Hertz(r.answers[cmdBandwidth]); {
	case err != nil:
		return err
	case r.answered(cmdState) && r.answers[cmdState] == off:
		return &hal.SetupError{
			Setting: "serial",
			Problem: "the RNode refuses to start its radio, as it does when unprovisioned or when its firmware hash is not set",
			Remedy:  "run rnodeconf --autoinstall",
		}
	case r.answered(cmdBandwidth) && max(bandwidth-p.Bandwidth, p.Bandwidth-bandwidth) > p.Bandwidth/100:
		return &hal.SetupError{
			Setting: "bandwidth",
			Problem: fmt.Sprintf("the RNode has no bandwidth of %v", p.Bandwidth),
			Remedy:  fmt.Sprintf("set radio.bandwidth to %v on every node", bandwidth),
		}
	}
	err = errors.Join(r.confirm(cmdState, on), r.confirmChannel(), r.confirm(cmdSF, int64(p.SF)), r.confirm(cmdCodingRate, int64(p.CodingRate)))
	if err != nil {
		return err
	}
	r.listening, r.probed, r.ignored = true, time.Now(), time.Time{}
	r.reading = nothingNew()
	return r.line.Idle(floorTime)
}

// exchange sends commands and gathers their answers. The device works in order, so its answer to a
// closing question shows that the others are in.
func (r *radio) exchange(limit time.Duration, frames ...[]byte) error {
	clear(r.answers)
	if err := r.line.Send(append(frames, []byte{byte(cmdVersion), 0})...); err != nil {
		return err
	}
	ok, err := r.line.Await(context.Background(), limit, func() bool { return r.answered(cmdVersion) })
	if !ok && err == nil {
		return errSilent
	}
	return err
}

func (r *radio) answered(c command) bool {
	_, ok := r.answers[c]
	return ok
}

func (r *radio) confirm(c command, want int64) error {
	if !r.answered(c) || r.answers[c] != want {
		return fmt.Errorf("the RNode does not confirm %d for its setting %#02x", want, c)
	}
	return nil
}

func (r *radio) confirmChannel() error {
	got := hal.Hertz(r.answers[cmdFrequency])
	if max(got-r.setup.Channel, r.setup.Channel-got) > frequencyTolerance {
		return fmt.Errorf("the RNode is on %v, not %v", got, r.setup.Channel)
	}
	return nil
}
