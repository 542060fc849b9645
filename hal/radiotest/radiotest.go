// Package radiotest is the [hal.Radio] contract as one test suite. The radio under test shares a
// [virtual.Bench] with a [virtual.Radio], so it must agree with its profile and not only with itself.
package radiotest

import (
	"bytes"
	"context"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/virtual"
)

// Subject is a kind of radio.
type Subject struct {
	Setup hal.Setup

	// Attach puts a device on a port, and returns what opens it, perhaps more than once.
	Attach func(t *testing.T, port virtual.Port, setup hal.Setup) hal.Opener

	// RealTime is for devices behind ptys or sockets, which a fake clock cannot run.
	RealTime bool
}

// Within runs a test on the clock that the subject needs.
func (s Subject) Within(t *testing.T, test func(*testing.T)) {
	t.Helper()
	if s.RealTime {
		test(t)
		return
	}
	synctest.Test(t, test)
}

// Run checks the subject against the whole contract.
func Run(t *testing.T, s Subject) {
	t.Helper()
	for name, clause := range map[string]func(*rig){
		"sends every size":             sendsEverySize,
		"receives every size":          receivesEverySize,
		"refuses bad sizes":            refusesBadSizes,
		"obeys its context":            obeysContext,
		"waits no longer than asked":   waitsAsAsked,
		"keeps frames while it sends":  keepsFrames,
		"measures frames":              measuresFrames,
		"senses a jammer":              sensesJammer,
		"delivers no damaged frame":    deliversNothingDamaged,
		"changes channel":              changesChannel,
		"sleeps on close, and reopens": closesAndReopens,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s.Within(t, func(t *testing.T) { clause(newRig(t, s)) })
		})
	}
}

// patience bounds every wait for something that should happen.
const patience = 10 * time.Second

// rig is the radio under test and a flawless peer.
type rig struct {
	*testing.T
	Subject
	bench          *virtual.Bench
	port, peerPort *virtual.BenchPort
	open           hal.Opener
	radio, peer    hal.Radio
}

func newRig(t *testing.T, s Subject) *rig {
	r := &rig{T: t, Subject: s, bench: virtual.NewBench(s.Setup.Profile)}
	r.port, r.peerPort = r.bench.Port(), r.bench.Port()
	r.peer = virtual.NewRadio(r.peerPort, s.Setup)
	r.open = s.Attach(t, r.port, s.Setup)
	r.reopen()
	return r
}

func (r *rig) reopen() {
	radio, err := r.open()
	r.must(err)
	r.Cleanup(func() { _ = radio.Close() })
	r.radio = radio
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// Frame returns n bytes that depend on n and look random.
func Frame(n int) []byte {
	frame := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{byte(n)}).Read(frame)
	return frame
}

// offer transmits a frame while the other radio listens, and returns the first intact reception.
func (r *rig) offer(from, to hal.Radio, frame []byte, wait time.Duration) (hal.Reception, bool) {
	r.Helper()
	sent := make(chan error, 1)
	go func() { sent <- from.Transmit(context.Background(), frame) }()
	defer func() { r.must(<-sent) }()
	return r.intact(to, r.Setup.Profile.SendTime(len(frame))+wait)
}

func (r *rig) intact(radio hal.Radio, wait time.Duration) (hal.Reception, bool) {
	r.Helper()
	for deadline := time.Now().Add(wait); time.Now().Before(deadline); {
		got, ok, err := radio.Receive(time.Until(deadline))
		r.must(err)
		if got.Damaged && got.Frame != nil {
			r.Error("a damaged reception carries a frame")
		}
		if ok && !got.Damaged {
			return got, true
		}
	}
	return hal.Reception{}, false
}

// pass sends a frame that must arrive.
func (r *rig) pass(from, to hal.Radio, frame []byte) hal.Reception {
	r.Helper()
	r.turnRound()
	got, ok := r.offer(from, to, frame, patience)
	if !ok || !bytes.Equal(got.Frame, frame) {
		r.Fatalf("sent %d bytes %x\nreceived (%v) %x", len(frame), frame, ok, got.Frame)
	}
	return got
}

// turnRound gives a radio that has just sent or retuned the time to listen again.
func (r *rig) turnRound() {
	time.Sleep(r.Setup.Profile.Slack + r.radio.Capabilities().Retune)
}

// eventually polls a condition.
func (r *rig) eventually(what string, holds func() bool) {
	r.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatalf("waited in vain until %s", what)
		}
	}
}
