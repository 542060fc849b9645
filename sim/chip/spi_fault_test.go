package chip_test

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/radiotest"
	"github.com/dipper-radio/dipper/hal/virtual"
	"github.com/dipper-radio/dipper/sim/chip"
)

// spiRig is an opened driver on its model, and a flawless peer.
type spiRig struct {
	*testing.T
	spiRadio
	model       spiModel
	open        hal.Opener
	bench       *virtual.Bench
	radio, peer hal.Radio
}

func eachSPIRig(t *testing.T, test func(*spiRig)) {
	for name, s := range spiRadios {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				bench := virtual.NewBench(s.setup.Profile)
				r := &spiRig{T: t, spiRadio: s, bench: bench, peer: virtual.NewRadio(bench.Port(), s.setup)}
				r.model, r.open = s.attach(t, bench.Port())
				r.reopen()
				test(r)
			})
		})
	}
}

func (r *spiRig) reopen() {
	r.Helper()
	var err error
	if r.radio, err = r.open(); err != nil {
		r.Fatal(err)
	}
}

// hears reports whether a frame from the peer arrives, and fails the test if another does.
func (r *spiRig) hears(size int) bool {
	r.Helper()
	frame := radiotest.Frame(size)
	time.Sleep(hal.HostSlack)
	go func() { _ = r.peer.Transmit(context.Background(), frame) }()
	return r.awaits(frame, hal.HostSlack, 10*time.Millisecond)
}

// awaits receives and samples as an agent does, for the frame's time and a margin.
func (r *spiRig) awaits(frame []byte, margin, samplePeriod time.Duration) (heard bool) {
	r.Helper()
	for end := time.Now().Add(r.setup.Profile.SendTime(len(frame)) + margin); time.Now().Before(end); {
		got, _, err := r.radio.Receive(min(time.Until(end), samplePeriod))
		if _, senseErr := r.radio.Sense(); err != nil || senseErr != nil {
			r.Fatal(err, senseErr)
		}
		if got.Frame != nil && !bytes.Equal(got.Frame, frame) {
			r.Fatalf("it delivered %x", got.Frame)
		}
		heard = heard || got.Frame != nil
	}
	return heard
}

// The agent's frames are sealed, so only a test of the bare driver shows that it lets nothing through.
func TestSPIDriverDeliversNoBadPacket(t *testing.T) {
	eachSPIRig(t, func(r *spiRig) {
		faults := []chip.Fault{chip.ImpossibleLength}
		if r.setup.Profile.Modem == hal.LoRa {
			faults = append(faults, chip.NoCRC)
		}
		for _, fault := range faults {
			r.model.Inject(fault)
			if r.hears(20) || r.hears(21) || r.hears(200) {
				r.Errorf("a frame arrived despite: %s", fault)
			}
			if r.model.Inject(chip.Healthy); !r.hears(200) {
				r.Errorf("no frame arrives after: %s", fault)
			}
		}
	})
}

func TestSPIDriverNeedsNoEdges(t *testing.T) {
	eachSPIRig(t, func(r *spiRig) {
		r.hears(10)
		r.model.Inject(chip.LostEdges)
		r.hears(10) // teaches it to poll
		for size := 1; size <= hal.MaxFrame; size += 7 {
			if !r.hears(size) {
				r.Errorf("a frame of %d bytes was lost", size)
			}
		}
	})
}

// An nRF24 must restart its receiver to measure, which must not cost the frames of a near neighbour.
func TestSensingCostsNoFrames(t *testing.T) {
	eachSPIRig(t, func(r *spiRig) {
		loud := r.setup
		loud.Power = 30
		r.peer = virtual.NewRadio(r.bench.Port(), loud)
		for size := 1; size <= hal.MaxFrame; size += 3 {
			go func() {
				time.Sleep(hal.HostSlack + time.Duration(size)*37*time.Microsecond)
				_ = r.peer.Transmit(context.Background(), radiotest.Frame(size))
			}()
			if !r.awaits(radiotest.Frame(size), 2*hal.HostSlack, time.Millisecond) {
				r.Errorf("a frame of %d bytes was lost", size)
			}
		}
	})
}

func TestDeadChipIsAFaultAndNeverALevel(t *testing.T) {
	eachSPIRig(t, func(r *spiRig) {
		for _, fault := range []chip.Fault{chip.ReadsZeros, chip.ReadsOnes, chip.SilentReset, chip.Unplugged} {
			for call, use := range map[string]func() error{
				"Sense": func() error {
					reading, err := r.radio.Sense()
					if reading.Level.Known() {
						r.Errorf("%s gave the level %v", fault, reading.Level)
					}
					return err
				},
				"Receive":  func() error { _, _, err := r.radio.Receive(0); return err },
				"Transmit": func() error { return r.radio.Transmit(r.Context(), []byte{1}) },
				"Tune":     func() error { return r.radio.Tune(r.setup.Channel) },
			} {
				r.model.Inject(fault)
				if use() == nil {
					r.Errorf("%s did not notice: %s", call, fault)
				}
				_ = r.radio.Close() // it may fail too
				r.model.Inject(chip.Healthy)
				time.Sleep(100 * time.Millisecond)
				r.reopen()
			}
		}
		if !r.hears(100) {
			r.Error("it no longer receives")
		}
	})
}

func TestEveryExitLeavesTheChipAsleep(t *testing.T) {
	eachSPIRig(t, func(r *spiRig) {
		for _, fault := range []chip.Fault{chip.Healthy, chip.EndlessTransmit, chip.ReadsZeros, chip.ReadsOnes} {
			if fault == chip.EndlessTransmit {
				r.model.Inject(fault)
			}
			time.AfterFunc(200*time.Microsecond, func() { r.model.Inject(fault) }) // while it is on the air
			began := time.Now()
			err := r.radio.Transmit(r.Context(), radiotest.Frame(20))
			if took := time.Since(began); (err == nil) != (fault == chip.Healthy) || took > r.setup.Profile.SendTime(20)+time.Second {
				r.Errorf("with %q a transmission gave %v after %v", fault, err, took)
			}
			if err := r.radio.Close(); err != nil || !r.model.Asleep() {
				r.Errorf("with %q Close gave %v and left the chip awake: %v", fault, err, !r.model.Asleep())
			}
			if fault == chip.ReadsZeros || fault == chip.ReadsOnes {
				if _, err := r.open(); err == nil || !r.model.Asleep() {
					r.Errorf("with %q opening gave %v, or left the chip awake", fault, err)
				}
			}
			r.model.Inject(chip.Healthy)
			r.reopen()
		}
	})
}

func TestAbsentChipIsWorthAnotherTry(t *testing.T) {
	eachSPIRig(t, func(r *spiRig) {
		r.model.Inject(chip.Unplugged)
		_, err := r.open()
		if _, hopeless := errors.AsType[*hal.SetupError](err); err == nil || hopeless || !strings.Contains(err.Error(), "wiring") {
			r.Errorf("got %v", err)
		}
	})
}

// A chip outlives a program that crashes, in whatever mode that left it.
func TestOpensAChipThatAnotherProgramLeftRunning(t *testing.T) {
	eachSPIRig(t, func(r *spiRig) {
		for _, other := range spiRadios {
			if (other.setup.Profile.Modem == hal.ShockBurst) != (r.setup.Profile.Modem == hal.ShockBurst) {
				continue
			}
			if _, err := other.opener(r.model)(); err != nil {
				r.Fatal(err)
			}
			if r.reopen(); !r.hears(100) {
				r.Errorf("it is deaf after %+v", other.setup)
			}
		}
	})
}

func TestIdleDriverIsQuietOnTheBus(t *testing.T) {
	eachSPIRig(t, func(r *spiRig) {
		r.hears(10)
		before := r.model.Transfers()
		if _, _, err := r.radio.Receive(time.Second); err != nil {
			r.Fatal(err)
		}
		most := 120
		if r.bare {
			most = 500
		}
		if n := r.model.Transfers() - before; n > most {
			r.Errorf("%d transfers in an idle second", n)
		}
	})
}
