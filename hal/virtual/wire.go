package virtual

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/dipper-radio/dipper/hal"
)

// Version is the wire protocol's. Both ends must have the same.
//
// Inside TLS, each message is a kind (1 byte), a stamp (8), a length (2) and a body, big-endian.
// The server stamps with its own clock. The client stamps with the last stamp that it saw plus the
// time since, so the server reads the round trip off every message, with no shared clock.
const Version = 2

type kind uint8

const (
	kindHello    kind = iota + 1 // client, JSON Hello: the first message
	kindWelcome                  // server, JSON welcome: the answer
	kindBeat                     // both, empty: still here
	kindListen                   // client, wireTuning
	kindSend                     // client, wirePacket and the data
	kindReading                  // server, wireReading: as packets start and end
	kindForecast                 // server, a frequency and any number of wireStep
	kindArrival                  // server, wireArrival and the data
	kindGot                      // client, empty: an arrival came
	kindSite                     // server, JSON Site
)

const (
	headerSize = 11
	maxPacket  = 255
	maxAirtime = 10 * time.Minute // LoRa at its very slowest
)

// MaxSteps is the most that one forecast holds.
const MaxSteps = 8000

var errMalformed = errors.New("malformed message")

// Hello is who asks to join a channel.
type Hello struct {
	Version int    `json:"version"`
	Node    uint16 `json:"node"`

	// Teed is the setup of a real radio, and nil for a node that has none.
	Teed *TeedRadio `json:"teed,omitempty"`
}

// TeedRadio is what a channel must know to tell whether a real radio fits in.
type TeedRadio struct {
	Tuning Tuning        `json:"tuning"`
	Slack  time.Duration `json:"slack_ns"`
}

type welcome struct {
	Refusal string  `json:"refusal,omitempty"`
	Floor   hal.DBm `json:"floor_dbm"`
}

type message struct {
	kind  kind
	stamp time.Duration
	body  []byte
}

func (m message) appendTo(b []byte) []byte {
	b = binary.BigEndian.AppendUint64(append(b, byte(m.kind)), uint64(m.stamp))
	return append(binary.BigEndian.AppendUint16(b, uint16(len(m.body))), m.body...)
}

func readMessage(r *bufio.Reader) (message, error) {
	var header [headerSize]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return message{}, err
	}
	m := message{
		kind:  kind(header[0]),
		stamp: time.Duration(binary.BigEndian.Uint64(header[1:])),
		body:  make([]byte, binary.BigEndian.Uint16(header[9:])),
	}
	_, err := io.ReadFull(r, m.body)
	return m, err
}

func jsonBody[T Hello | welcome | Site](value T) ([]byte, error) {
	body, err := json.Marshal(value)
	if len(body) > math.MaxUint16 {
		return nil, fmt.Errorf("%d bytes do not fit one message", len(body))
	}
	return body, err
}

type wireTuning struct {
	Frequency, Bandwidth hal.Hertz
	Bitrate              hal.Bitrate
	Sync                 uint64
	Variant              uint32
	Modem, SF            uint8
	LowRate              bool
}

type wirePacket struct {
	Tuning  wireTuning
	Power   float32
	Airtime time.Duration
}

type wireReading struct {
	Frequency hal.Hertz
	Level     float32
	Receiving bool
}

type wireStep struct {
	AfterMicros uint32
	Level       float32
}

type wireArrival struct {
	Level, SNR float32
	Damaged    bool
}

type fixedBody interface {
	hal.Hertz | wireTuning | wirePacket | wireReading | wireArrival
}

func pack[T fixedBody](head T, data []byte) []byte {
	body, _ := binary.Append(nil, binary.BigEndian, head) // cannot fail: every field has a fixed size
	return append(body, data...)
}

func unpack[T fixedBody](body []byte) (head T, data []byte, err error) {
	n, err := binary.Decode(body, binary.BigEndian, &head)
	if err != nil || len(body)-n > maxPacket {
		return head, nil, errMalformed
	}
	return head, body[n:], nil
}

// modems gives each modem its number on the wire.
var modems = [...]hal.Modem{"", hal.LoRa, hal.FSK, hal.ShockBurst, hal.Ideal}

func toWire(t Tuning) wireTuning {
	w := t.Waveform
	out := wireTuning{
		Frequency: t.Frequency, Bandwidth: w.Bandwidth, Bitrate: w.Bitrate,
		Sync: w.Sync, Variant: w.Variant, SF: uint8(w.SF), LowRate: w.LowRate,
	}
	for i, modem := range modems {
		if modem == w.Modem {
			out.Modem = uint8(i)
		}
	}
	return out
}

func (w wireTuning) tuning() (Tuning, error) {
	if int(w.Modem) >= len(modems) || w.Frequency < 0 {
		return Tuning{}, errMalformed
	}
	return Tuning{Frequency: w.Frequency, Waveform: hal.Waveform{
		Modem: modems[w.Modem], SF: int(w.SF), Bandwidth: w.Bandwidth, LowRate: w.LowRate,
		Bitrate: w.Bitrate, Sync: w.Sync, Variant: w.Variant,
	}}, nil
}

func decodeTuning(body []byte) (Tuning, error) {
	head, _, err := unpack[wireTuning](body)
	if err != nil {
		return Tuning{}, err
	}
	return head.tuning()
}

func encodePacket(p Packet) []byte {
	return pack(wirePacket{Tuning: toWire(p.Tuning), Power: float32(p.Power), Airtime: p.Airtime}, p.Data)
}

func decodePacket(body []byte) (Packet, error) {
	head, data, err := unpack[wirePacket](body)
	if err != nil || !plausible(hal.DBm(head.Power)) || head.Airtime <= 0 || head.Airtime > maxAirtime {
		return Packet{}, errMalformed
	}
	tuning, err := head.Tuning.tuning()
	return Packet{Tuning: tuning, Power: hal.DBm(head.Power), Airtime: head.Airtime, Data: data}, err
}

func encodeReading(frequency hal.Hertz, r hal.Reading) []byte {
	return pack(wireReading{Frequency: frequency, Level: float32(r.Level), Receiving: r.Receiving}, nil)
}

func decodeReading(body []byte) (hal.Hertz, hal.Reading, error) {
	head, _, err := unpack[wireReading](body)
	return head.Frequency, hal.Reading{Level: hal.DBm(head.Level), Receiving: head.Receiving}, err
}

func encodeForecast(frequency hal.Hertz, steps []Step) []byte {
	wire := make([]wireStep, min(len(steps), MaxSteps))
	for i := range wire {
		wire[i] = wireStep{AfterMicros: uint32(steps[i].After.Microseconds()), Level: float32(steps[i].Level)}
	}
	body, _ := binary.Append(pack(frequency, nil), binary.BigEndian, wire) // cannot fail: every field has a fixed size
	return body
}

func decodeForecast(body []byte) (frequency hal.Hertz, steps []Step, err error) {
	n, err := binary.Decode(body, binary.BigEndian, &frequency)
	if err != nil {
		return 0, nil, errMalformed
	}
	body = body[n:]
	wire := make([]wireStep, len(body)/binary.Size(wireStep{}))
	if n, err := binary.Decode(body, binary.BigEndian, wire); err != nil || n != len(body) {
		return 0, nil, errMalformed
	}
	steps = make([]Step, len(wire))
	for i, step := range wire {
		if i > 0 && step.AfterMicros < wire[i-1].AfterMicros {
			return 0, nil, errMalformed
		}
		steps[i] = Step{After: time.Duration(step.AfterMicros) * time.Microsecond, Level: hal.DBm(step.Level)}
	}
	return frequency, steps, nil
}

func encodeArrival(a Arrival) []byte {
	return pack(wireArrival{Level: float32(a.Level), SNR: float32(a.SNR), Damaged: a.Damaged}, a.Data)
}

func decodeArrival(body []byte) (Arrival, error) {
	head, data, err := unpack[wireArrival](body)
	return Arrival{Data: data, Damaged: head.Damaged, Level: hal.DBm(head.Level), SNR: hal.DB(head.SNR)}, err
}

// plausible keeps NaN and infinity, which would poison every sum of powers, off the channel.
func plausible(level hal.DBm) bool { return level > -200 && level < 100 }
