package event

import (
	"encoding/hex"
	"encoding/json"
	jsonv2 "encoding/json/v2"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"time"

	"github.com/dipper-radio/dipper/agent/frame"
)

// Version is the envelope's "v".
const Version = 1

// Record is an event with who reported it and when. Its JSON is one flat object, so no event may
// have a field named v, node, boot, seq, mono_ms, time, radio or type.
type Record struct {
	Node  frame.NodeID
	Boot  Boot
	Seq   uint64        // from 1 in each boot, without gaps
	Mono  time.Duration // since the boot; JSON keeps whole milliseconds
	Time  time.Time     // by the node's own clock, which may be wrong
	Radio Radio
	Event Event
}

// Boot names one run of a node.
type Boot string

// BootOf shortens a boot id to the name that records carry.
func BootOf(id frame.BootID) Boot { return Boot(hex.EncodeToString(id[:8])) }

// Radio says how much of a node's radio is real.
type Radio string

// The kinds of radio.
const (
	Real      Radio = "real"
	Emulated  Radio = "emulated"
	Simulated Radio = "simulated"
)

type envelope struct {
	V      int          `json:"v"`
	Node   frame.NodeID `json:"node"`
	Boot   Boot         `json:"boot"`
	Seq    uint64       `json:"seq"`
	MonoMS int64        `json:"mono_ms"`
	Time   time.Time    `json:"time"`
	Radio  Radio        `json:"radio"`
	Type   string       `json:"type"`
}

// MarshalJSON writes the envelope's fields and then the event's, on one line.
func (r Record) MarshalJSON() ([]byte, error) {
	head, err := json.Marshal(envelope{
		V: Version, Node: r.Node, Boot: r.Boot, Seq: r.Seq, MonoMS: r.Mono.Milliseconds(),
		Time: r.Time.UTC().Truncate(time.Millisecond), Radio: r.Radio, Type: r.Event.Type(),
	})
	if err != nil {
		return nil, err
	}
	body, err := json.Marshal(r.Event)
	if err != nil {
		return nil, err
	}
	if len(body) == len("{}") {
		return head, nil
	}
	head[len(head)-1] = ','
	return append(head, body[1:]...), nil
}

// UnmarshalJSON is [Decode] for package json.
func (r *Record) UnmarshalJSON(data []byte) (err error) {
	*r, err = Decode(data)
	return err
}

// Decode reads one record. An event of a type that nobody registered becomes an [*Unknown].
func Decode(data []byte) (Record, error) {
	var head envelope
	if err := jsonv2.Unmarshal(data, &head); err != nil {
		return Record{}, fmt.Errorf("not an event: %w", err)
	}
	if err := head.check(); err != nil {
		return Record{}, fmt.Errorf("not an event: %w", err)
	}
	body, err := DecodeFields(head.Type, data)
	if err != nil {
		return Record{}, err
	}
	if !measurable(reflect.ValueOf(body)) {
		return Record{}, fmt.Errorf("not a %s event: it has a number beyond ±%g", head.Type, largest)
	}
	return Record{
		Node: head.Node, Boot: head.Boot, Seq: head.Seq, Mono: time.Duration(head.MonoMS) * time.Millisecond,
		Time: head.Time, Radio: head.Radio, Event: body,
	}, nil
}

// DecodeFields reads an event of a known name from a JSON object, and ignores any envelope.
func DecodeFields(name string, data []byte) (Event, error) {
	var body Event = &Unknown{Name: name}
	if blank := types[name]; blank != nil {
		body = blank()
	}
	if err := jsonv2.Unmarshal(data, body); err != nil {
		return nil, fmt.Errorf("not a %s event: %w", name, err)
	}
	return body, nil
}

var word = regexp.MustCompile(`^[\w.-]{1,64}$`)

func (e *envelope) check() error {
	const century = 100 * 365 * 24 * time.Hour
	switch {
	case e.V != Version:
		return fmt.Errorf("its version is %d, not %d", e.V, Version)
	case e.Node == frame.Nobody || e.Node > frame.MaxNodeID:
		return errors.New("it names no node")
	case !word.MatchString(string(e.Boot)):
		return errors.New("it names no boot")
	case e.Seq == 0 || e.Seq > 1<<53:
		return errors.New("its seq is out of range")
	case e.MonoMS < 0 || e.MonoMS > century.Milliseconds():
		return errors.New("its mono_ms is out of range")
	case e.Radio != Real && e.Radio != Emulated && e.Radio != Simulated:
		return errors.New("its radio is not real, emulated or simulated")
	case !word.MatchString(e.Type):
		return errors.New("it names no type")
	}
	return nil
}
