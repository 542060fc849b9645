//go:build unicorn

package nrf5_test

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/bridge"
	"github.com/dipper-radio/dipper/hal/radiotest"
	"github.com/dipper-radio/dipper/hal/testenv"
	"github.com/dipper-radio/dipper/hal/uart"
	"github.com/dipper-radio/dipper/hal/virtual"
)

// alone runs a test on a board that has a bench to itself.
func alone(t *testing.T, board string, setup hal.Setup, test func(*testing.T, rig, *virtual.BenchPort)) {
	t.Helper()
	imagePath(t, board)
	synctest.Test(t, func(t *testing.T) {
		port := virtual.NewBench(setup.Profile).Port()
		test(t, plugIn(t, board, port, setup), port)
	})
}

func (r rig) opened(t *testing.T) hal.Radio {
	t.Helper()
	radio, err := r.open()
	testenv.Must(t, err)
	t.Cleanup(func() { radio.Close() })
	return radio
}

func asleep(port *virtual.BenchPort) bool { return port.Tuning() == virtual.Tuning{} }

func TestPowerRoundsDownToTheChipsSteps(t *testing.T) {
	t.Parallel()
	for asked, steps := range map[hal.DBm][2]hal.DBm{-20: {-20, -20}, -0.5: {-4, -4}, 1: {0, 0}, 3: {0, 3}, 7: {4, 7}, 20: {4, 8}} {
		for i, board := range boards {
			setup := usualSetup()
			setup.Power = asked
			alone(t, board, setup, func(t *testing.T, r rig, port *virtual.BenchPort) {
				radio := r.opened(t)
				testenv.Must(t, radio.Transmit(t.Context(), radiotest.Frame(1)))
				if sent, stated := port.Sent().Last.Power, radio.Capabilities().Power; sent != steps[i%2] || stated != sent {
					t.Errorf("%s, asked for %v, states %v and sends with %v", board, asked, stated, sent)
				}
			})
		}
	}
}

func TestMistakesNameTheirSetting(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		setting string
		change  func(*hal.Setup)
	}{
		{"channels", func(s *hal.Setup) { s.Channel = 2400 * hal.MHz }},
		{"channels", func(s *hal.Setup) { s.Channel = 2484 * hal.MHz }},
		{"channels", func(s *hal.Setup) { s.Channel = 2_450_500 * hal.KHz }},
		{"channels", func(s *hal.Setup) { s.Channel += 256 * hal.MHz }},
		{"power", func(s *hal.Setup) { s.Power = -20.5 }},
		{"power", func(s *hal.Setup) { s.Power = -256 }},
		{"bitrate", func(s *hal.Setup) { s.Profile.Bitrate = 250 * hal.Kbps }},
		{"bitrate", func(s *hal.Setup) { s.Profile.Bitrate = 2 * hal.Mbps }},
		{"modem", func(s *hal.Setup) { s.Profile.Modem = hal.FSK }},
	} {
		setup := usualSetup()
		c.change(&setup)
		alone(t, "microbit-v2", setup, func(t *testing.T, r rig, port *virtual.BenchPort) {
			_, err := r.open()
			if mistake, ok := errors.AsType[*hal.SetupError](err); !ok || mistake.Setting != c.setting || !asleep(port) {
				t.Errorf("%+v gives %v", setup, err)
			}
		})
	}
}

func TestRadioStaysOffWithoutItsCrystal(t *testing.T) {
	t.Parallel()
	alone(t, "microbit-v1", usualSetup(), func(t *testing.T, r rig, _ *virtual.BenchPort) {
		r.DeadCrystal.Store(true)
		r.Reset()
		if _, err := r.open(); err == nil || !strings.Contains(err.Error(), "crystal") {
			t.Errorf("opening gives %v", err)
		}
	})
}

func TestBoardSleepsWhenItsHostDies(t *testing.T) {
	t.Parallel()
	alone(t, "microbit-v1", usualSetup(), func(t *testing.T, r rig, port *virtual.BenchPort) {
		radio := r.opened(t)
		_, _, err := radio.Receive(time.Minute)
		testenv.Must(t, err)
		before := r.Instructions.Load()
		if time.Sleep(9 * time.Second); asleep(port) {
			t.Error("it sleeps too soon")
		}
		if time.Sleep(2 * time.Second); !asleep(port) {
			t.Error("it still listens")
		}
		if ran := r.Instructions.Load() - before; ran > 20_000 {
			t.Errorf("it ran %d instructions with nothing to do", ran)
		}
		if _, err := radio.Sense(); err == nil {
			t.Error("the driver does not notice")
		}
	})
}

func TestWatchdogEndsAHang(t *testing.T) {
	t.Parallel()
	alone(t, "nrf52-dk", usualSetup(), func(t *testing.T, r rig, port *virtual.BenchPort) {
		radio := r.opened(t)
		r.Hang.Store(true)
		if _, _, err := radio.Receive(1100 * time.Millisecond); err == nil || !strings.Contains(err.Error(), "restarted") || !asleep(port) {
			t.Errorf("receiving gives %v", err)
		}
	})
}

// The slowest chip must keep up with its UART, which the model checks, while both directions are full.
func TestFloodedBoardStillAnswers(t *testing.T) {
	t.Parallel()
	imagePath(t, "microbit-v1")
	synctest.Test(t, func(t *testing.T) {
		setup := usualSetup()
		bench := virtual.NewBench(setup.Profile)
		port, flooder := bench.Port(), bench.Port()
		radio := plugIn(t, "microbit-v1", port, setup).opened(t)
		go func() {
			for hal.Sleep(t.Context(), 400*time.Microsecond) == nil {
				flooder.Send(virtual.Packet{
					Tuning:  virtual.Tuning{Frequency: setup.Channel, Waveform: setup.Profile.Waveform()},
					Airtime: 320 * time.Microsecond, Data: bytes.Repeat([]byte{0xC0}, 32),
				})
			}
		}()
		for range 10 {
			testenv.Must(t, radio.Transmit(t.Context(), radiotest.Frame(hal.MaxFrame)))
			if reading, err := radio.Sense(); err != nil || !reading.Level.Known() {
				t.Fatalf("sensing gives %+v, %v", reading, err)
			}
		}
		if sent, want := port.Sent().Packets, 10*setup.Profile.Packets(hal.MaxFrame); sent != want {
			t.Errorf("it sent %d of %d packets", sent, want)
		}
	})
}

// From the end of a CTS to the end of the longest frame is the longest that the MAC waits.
func TestLatencyCoversTheLongestAnswer(t *testing.T) {
	t.Parallel()
	imagePath(t, "microbit-v1")
	synctest.Test(t, func(t *testing.T) {
		setup := usualSetup()
		bench := virtual.NewBench(setup.Profile)
		asker := plugIn(t, "microbit-v1", bench.Port(), setup).opened(t)
		answerer := plugIn(t, "microbit-v1", bench.Port(), setup).opened(t)
		var answering sync.WaitGroup
		defer answering.Wait()
		answering.Go(func() {
			if _, ok, _ := answerer.Receive(time.Second); ok {
				_ = answerer.Transmit(t.Context(), radiotest.Frame(hal.MaxFrame))
			}
		})
		testenv.Must(t, asker.Transmit(t.Context(), radiotest.Frame(20)))
		began := time.Now()
		got, _, err := asker.Receive(time.Second)
		added := time.Since(began) - setup.Profile.SendTime(hal.MaxFrame)
		t.Logf("the serial lines add %v", added)
		if err != nil || len(got.Frame) != hal.MaxFrame || added > bridge.Latency {
			t.Errorf("%d bytes came %v late: %v", len(got.Frame), added, err)
		}
	})
}

// FuzzFirmware gives the Cortex-M0 image noise, then two messages of any content with sound
// checksums. It must commit no offence, send nothing unasked, and work afterwards.
func FuzzFirmware(f *testing.F) {
	listen, send := []byte{2, 0, 76, 0, 0, 1, 2, 3, 4, 5}, append([]byte{3, 0}, make([]byte, 32)...)
	f.Add([]byte("AT\r\n\xC0\xDB"), listen, send)
	f.Add(bytes.Repeat([]byte{0xDB, 0xDC}, 200), []byte{2, 0, 100, 1, 127, 0, 0, 0, 0, 0}, send)
	f.Add(framed(send)[:20], []byte{2, 0, 76, 2, 0x80, 0, 0, 0, 0, 0}, append(send, 1, 2, 3))
	f.Add([]byte{0xC0, 0, 0, 0, 0, 0xC0}, []byte{0x81, 0}, []byte{3})
	f.Fuzz(func(t *testing.T, noise, first, second []byte) {
		alone(t, "microbit-v1", usualSetup(), func(t *testing.T, r rig, port *virtual.BenchPort) {
			line, err := r.Dial()
			testenv.Must(t, err)
			go func() { _, _ = io.Copy(io.Discard, line) }()
			time.Sleep(5 * time.Millisecond)
			wire := bytes.Join([][]byte{framed(listen), noise, framed(first), framed(second)}, nil)
			_, err = line.Write(wire)
			testenv.Must(t, err)
			time.Sleep(uart.WireTime(len(wire)) + 10*time.Millisecond)

			asked := 0
			for _, message := range [][]byte{first, second} {
				if len(message) == len(send) && message[0] == send[0] {
					asked++
				}
			}
			testenv.Must(t, r.opened(t).Transmit(t.Context(), radiotest.Frame(1)))
			if sent := port.Sent().Packets; sent < 1 || sent > asked+1 {
				t.Errorf("it sent %d packets, and was asked for %d", sent, asked+1)
			}
		})
	})
}
