// Package bridge drives an nRF5 board that runs the firmware in firmware-bridge. Its packets are
// those of an nRF24L01+, so the two can share a network.
package bridge

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"math/rand/v2"
	"time"

	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/uart"
)

// Latency is the most that serial lines add between one bridge's frame and the end of another's
// answer. A network with bridges needs that much more [hal.Profile.Slack].
const Latency = 25 * time.Millisecond

const (
	// Noise on the line may cost any message, so requests that are safe to repeat are repeated.
	retryEvery = 200 * time.Millisecond
	// silenceLimit outlasts the board's watchdog, whose restart is the clearer diagnosis.
	silenceLimit = 2 * time.Second
	probeEvery   = 500 * time.Millisecond
	sleepLimit   = 500 * time.Millisecond
	// A request for a level and its reply take 1.7 ms on the line, and USB adds to that.
	levelEvery = 5 * time.Millisecond
)

var (
	errSilent    = errors.New("the bridge does not answer; check radio.serial, and that the board runs Dipper's firmware")
	errRestarted = errors.New("the bridge has restarted")
)

// radio is an open bridge.
type radio struct {
	line  *uart.Line
	setup hal.Setup
	board string
	power hal.DBm
	inbox hal.Inbox

	listening bool      // so that restarts and silence are faults
	tag       byte      // of the latest request
	awaited   kind      // of the latest request's reply
	reply     []byte    // nil until that reply comes
	asked     time.Time // when the latest request was sent
	ignored   time.Time // when the first request since any reply was sent; zero if none was
}

// Opener returns what brings the bridge up, each time on a newly opened port.
func Opener(dial uart.Dialer, setup hal.Setup) hal.Opener {
	return func() (hal.Radio, error) { return open(dial, setup) }
}

func open(dial uart.Dialer, setup hal.Setup) (_ hal.Radio, err error) {
	// A random first tag keeps an earlier user's replies, still in the port, from passing for ours.
	r := &radio{setup: setup, tag: byte(rand.Uint32())}
	if r.line, err = uart.Connect(dial, uart.Device{Handle: r.handle, Check: r.check}); err != nil {
		return nil, err
	}
	if err := r.identify(); err != nil {
		r.line.Close()
		return nil, err
	}
	if err := r.Tune(setup.Channel); err != nil {
		r.Close()
		return nil, fmt.Errorf("%s: %w", r.board, err)
	}
	return r, nil
}

func (r *radio) identify() error {
	reply, err := r.insist(silenceLimit, kindIdentify, nil, 1)
	if err != nil {
		return err
	}
	if reply[0] != LinkVersion {
		return &hal.SetupError{
			Setting: "serial",
			Problem: fmt.Sprintf("the bridge's firmware speaks version %d of the link, and this program version %d", reply[0], LinkVersion),
			Remedy:  "flash the .hex file that came with this program",
		}
	}
	r.board = string(reply[1:])
	return nil
}

// Capabilities implements [hal.Radio].
func (r *radio) Capabilities() hal.Capabilities {
	return hal.Capabilities{Power: r.power, LevelEvery: levelEvery, Retune: time.Millisecond}
}

// Tune implements [hal.Radio].
func (r *radio) Tune(channel hal.Hertz) error {
	body, err := listenRequest(r.setup, channel)
	if err != nil {
		return err
	}
	reply, err := r.insist(silenceLimit, kindListen, body, 1)
	if err != nil {
		return err
	}
	r.power, r.listening = hal.DBm(int8(reply[0])), true
	return nil
}

func listenRequest(setup hal.Setup, channel hal.Hertz) ([]byte, error) {
	offset := channel - 2400*hal.MHz
	if offset%hal.MHz != 0 || offset < 0 || offset > math.MaxUint8*hal.MHz {
		return nil, errChannel
	}
	var rate byte
	switch profile := setup.Profile; {
	case profile.Modem != hal.ShockBurst:
		return nil, &hal.SetupError{Setting: "modem", Problem: fmt.Sprintf("an nRF5 has no %s modem", profile.Modem), Remedy: "leave radio.modem out"}
	case profile.Bitrate == 250*hal.Kbps:
		rate = 1
	case profile.Bitrate != hal.Mbps:
		return nil, errRate
	}
	power := int8(min(max(math.Floor(float64(setup.Power)), math.MinInt8), math.MaxInt8))
	// An nRF5 sends an address from its lowest bit, and an nRF24 from its highest.
	prefix, base := bits.Reverse8(hal.ShockBurstAddress&0xFF), bits.Reverse32(hal.ShockBurstAddress>>8)
	return binary.LittleEndian.AppendUint32([]byte{byte(offset / hal.MHz), rate, byte(power), prefix}, base), nil
}

// Transmit implements [hal.Radio]. The board sends each packet as it comes down the line.
func (r *radio) Transmit(ctx context.Context, frame []byte) error {
	if err := errors.Join(hal.CheckFrame(frame), ctx.Err()); err != nil {
		return err
	}
	var packets [][]byte
	for piece := range hal.Fragments(frame, hal.ShockBurstPacket) {
		packet := make([]byte, hal.ShockBurstPacket)
		copy(packet, piece)
		packets = append(packets, packet)
	}
	if err := r.request(kindSend, packets...); err != nil {
		return err
	}
	// A packet is never sent again, which would spend airtime that nobody counted. If noise takes
	// the last reply, that to a probe shows that the board has finished all the same.
	_, err := r.line.Await(ctx, 2*silenceLimit, r.answered)
	return err
}

// Receive implements [hal.Radio].
func (r *radio) Receive(wait time.Duration) (hal.Reception, bool, error) {
	return r.line.Receive(&r.inbox, wait)
}

// Sense implements [hal.Radio].
func (r *radio) Sense() (hal.Reading, error) {
	reply, err := r.ask(kindSense, nil, 2)
	if reply == nil {
		return hal.Reading{Level: hal.UnknownLevel()}, err
	}
	return hal.Reading{Level: -hal.DBm(reply[0]), Receiving: reply[1] != 0}, nil
}

// Close implements [hal.Radio]. A board that misses the request sleeps by itself ten seconds later.
func (r *radio) Close() error {
	r.listening = false
	_, _ = r.insist(sleepLimit, kindSleep, nil, 0)
	return r.line.Close()
}

// request sends one request for each body, and notes which reply will answer the last.
func (r *radio) request(k kind, bodies ...[]byte) error {
	frames := make([][]byte, len(bodies))
	for i, body := range bodies {
		r.tag++
		frames[i] = message{k, r.tag, body}.encode()
	}
	r.awaited, r.reply, r.asked = k|kindReply, nil, time.Now()
	if r.ignored.IsZero() {
		r.ignored = r.asked
	}
	return r.line.Send(frames...)
}

func (r *radio) answered() bool { return r.reply != nil }

// ask returns a reply of at least size bytes, or nil if none comes promptly.
func (r *radio) ask(k kind, body []byte, size int) ([]byte, error) {
	if err := r.request(k, body); err != nil {
		return nil, err
	}
	ok, err := r.line.Await(context.Background(), retryEvery, r.answered)
	if !ok || r.awaited != k|kindReply {
		return nil, err
	}
	if len(r.reply) < size {
		return nil, fmt.Errorf("the bridge sent a reply of %d bytes where %d belong", len(r.reply), size)
	}
	return r.reply, nil
}

// insist asks until it has a reply.
func (r *radio) insist(limit time.Duration, k kind, body []byte, size int) ([]byte, error) {
	for began := time.Now(); time.Since(began) < limit; {
		if reply, err := r.ask(k, body, size); reply != nil || err != nil {
			return reply, err
		}
	}
	return nil, errSilent
}

func (r *radio) check() error {
	switch {
	case !r.listening:
		return nil
	case !r.ignored.IsZero() && r.asked.Sub(r.ignored) >= silenceLimit:
		return errSilent
	case time.Since(r.asked) >= probeEvery:
		return r.request(kindSense, nil)
	default:
		return nil
	}
}

func (r *radio) handle(frame []byte) error {
	m, ok := decode(frame)
	switch {
	case !ok:
	case m.kind == kindBooted && r.listening:
		return errRestarted
	case m.kind == kindHeard && r.listening && len(m.body) == 2+hal.ShockBurstPacket:
		r.hear(-hal.DBm(m.body[0]), m.body[1] != 0, m.body[2:])
	case m.kind&kindReply != 0 && len(m.body) > 0:
		r.ignored = time.Time{}
		awaited := m.kind == r.awaited && m.tag == r.tag
		if awaited {
			r.reply = m.body[1:]
		}
		if awaited || r.listening {
			return status(m.body[0]).err()
		}
	}
	return nil
}

func (r *radio) hear(level hal.DBm, intact bool, packet []byte) {
	// The inbox notices by itself when a frame under way loses a packet.
	if !intact && r.inbox.MidFrame() {
		return
	}
	if !intact {
		packet = nil
	}
	r.inbox.Add(&r.setup.Profile, packet, level, hal.UnknownSNR())
}
