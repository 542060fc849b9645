package radiotest

import (
	"bytes"
	"context"
	"errors"
	"math"
	"time"

	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/virtual"
)

// silence is how long the suite listens for something that must not come.
const silence = 300 * time.Millisecond

// sizes are all frame sizes, or in real time those at which fragments begin and end.
func (r *rig) sizes() []int {
	if r.RealTime {
		return []int{1, 29, 30, 61, hal.MaxFrame}
	}
	all := make([]int, hal.MaxFrame)
	for i := range all {
		all[i] = i + 1
	}
	return all
}

func sendsEverySize(r *rig) {
	for _, n := range r.sizes() {
		before, start := r.port.Sent(), time.Now()
		r.pass(r.radio, r.peer, Frame(n))
		after, want := r.port.Sent(), r.Setup.Profile.Airtime(n)
		if got := after.Airtime - before.Airtime; (got - want).Abs() > want/200 {
			r.Fatalf("%d bytes were on the air for %v, but the profile says %v", n, got, want)
		}
		if took := time.Since(start); took < want {
			r.Fatalf("%d bytes took %v, less than their airtime of %v", n, took, want)
		}
	}
	got, stated := r.port.Sent().Last.Power, r.radio.Capabilities().Power
	if got != stated || got > r.Setup.Power {
		r.Errorf("asked for %v, it states %v and sends with %v", r.Setup.Power, stated, got)
	}
}

func receivesEverySize(r *rig) {
	for _, n := range r.sizes() {
		r.pass(r.peer, r.radio, Frame(n))
	}
}

func refusesBadSizes(r *rig) {
	for _, n := range []int{0, hal.MaxFrame + 1} {
		if err := r.radio.Transmit(r.Context(), Frame(n)); !errors.Is(err, hal.ErrFrameSize) {
			r.Errorf("a frame of %d bytes gave %v", n, err)
		}
	}
	if n := r.port.Sent().Packets; n > 0 {
		r.Errorf("it sent %d packets", n)
	}
	r.pass(r.radio, r.peer, Frame(10))
}

func obeysContext(r *rig) {
	ctx, cancel := context.WithCancel(r.Context())
	cancel()
	if err := r.radio.Transmit(ctx, Frame(10)); !errors.Is(err, context.Canceled) {
		r.Errorf("a cancelled transmission gave %v", err)
	}
	r.pass(r.peer, r.radio, Frame(10))
	if r.RealTime {
		return
	}
	whole := r.Setup.Profile.SendTime(hal.MaxFrame)
	ctx, cancel = context.WithTimeout(r.Context(), whole/2)
	defer cancel()
	if err := r.radio.Transmit(ctx, Frame(hal.MaxFrame)); !errors.Is(err, context.DeadlineExceeded) {
		r.Errorf("a transmission cut short gave %v", err)
	}
	time.Sleep(whole)
	r.pass(r.peer, r.radio, Frame(11))
}

func waitsAsAsked(r *rig) {
	for _, wait := range []time.Duration{0, time.Millisecond, silence} {
		start := time.Now()
		_, ok, err := r.radio.Receive(wait)
		r.must(err)
		if took := time.Since(start); ok || took < wait || !r.RealTime && took > wait+time.Millisecond {
			r.Errorf("a wait of %v on a silent channel took %v and found a frame: %v", wait, took, ok)
		}
	}
}

func keepsFrames(r *rig) {
	r.turnRound()
	r.must(r.peer.Transmit(r.Context(), Frame(20)))
	r.turnRound()
	r.pass(r.radio, r.peer, Frame(21))
	if got, _ := r.intact(r.radio, patience); !bytes.Equal(got.Frame, Frame(20)) {
		r.Errorf("after a transmission the waiting frame is %x", got.Frame)
	}
}

// tolerance is how far a measured level may be off.
const tolerance = 3

func near(got, want hal.DBm) bool { return math.Abs(float64(got.Over(want))) <= tolerance }

func measuresFrames(r *rig) {
	for _, margin := range []hal.DB{4, 30} {
		level := r.Setup.Profile.Sensitivity().Plus(margin)
		r.bench.SetLoss(r.port, r.peerPort, r.Setup.Power.Over(level))
		got := r.pass(r.peer, r.radio, Frame(100))
		if oneBit := r.radio.Capabilities().OneBit; got.Level.Known() == oneBit || !oneBit && !near(got.Level, level) {
			r.Errorf("a frame at %v was measured at %v", level, got.Level)
		}
	}
}

func sensesJammer(r *rig) {
	reads := func(want hal.DBm) func() bool {
		return func() bool {
			_, _, err := r.radio.Receive(0)
			r.must(err)
			reading, err := r.radio.Sense()
			r.must(err)
			return near(reading.Level, want) && !reading.Receiving
		}
	}
	const jammer = -50
	jammed := hal.DBm(jammer)
	if can := r.radio.Capabilities(); can.OneBit {
		jammed = can.Threshold
	}
	r.bench.SetLoss(r.port, r.peerPort, r.Setup.Power.Over(jammer))
	r.pass(r.peer, r.radio, Frame(10))
	r.eventually("it reads the floor after a strong frame", reads(r.Setup.Profile.NoiseFloor))
	r.port.Jam(jammer)
	r.eventually("it reads the jammer", reads(jammed))
	r.port.StopJam()
	r.eventually("it reads the floor again", reads(r.Setup.Profile.NoiseFloor))
}

func deliversNothingDamaged(r *rig) {
	r.turnRound()
	frame := Frame(hal.MaxFrame)
	// A second sender, as strong as the first, talks over it. A late host may miss the collision.
	rival := r.bench.Port()
	profile := r.Setup.Profile
	rival.Send(virtual.Packet{
		Tuning: virtual.Tuning{Frequency: r.Setup.Channel}, Power: r.Setup.Power,
		Airtime: profile.SendTime(len(frame)) + silence,
	})
	if got, ok := r.offer(r.peer, r.radio, frame, silence); ok && !r.RealTime {
		r.Errorf("a frame came through a collision: %x", got.Frame)
	} else if ok && !bytes.Equal(got.Frame, frame) {
		r.Errorf("a collision gave the corrupt frame %x", got.Frame)
	}
	r.pass(r.peer, r.radio, Frame(100))
}

func changesChannel(r *rig) {
	other := r.Setup.Channel + 2*hal.MHz
	r.must(r.radio.Tune(other))
	r.turnRound()
	if _, ok := r.offer(r.peer, r.radio, Frame(10), silence); ok {
		r.Error("it still hears the old channel")
	}
	r.must(r.peer.Tune(other))
	r.pass(r.peer, r.radio, Frame(11))
	r.pass(r.radio, r.peer, Frame(12))
}

func closesAndReopens(r *rig) {
	r.pass(r.radio, r.peer, Frame(10))
	r.must(r.radio.Close())
	r.must(r.radio.Close())
	r.eventually("its receiver is off", func() bool { return r.port.Tuning() == virtual.Tuning{} })
	r.reopen()
	r.pass(r.peer, r.radio, Frame(11))
	r.pass(r.radio, r.peer, Frame(12))
}
