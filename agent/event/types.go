package event

import (
	"encoding/json"
	"fmt"
)

var types = map[string]func() Event{}

// Register lets [Decode] read events of type E. Call it from init: Register[Route]().
func Register[E any, P interface {
	*E
	Event
}]() {
	name := P(new(E)).Type()
	if types[name] != nil {
		panic(fmt.Sprintf("event type %q is registered twice", name))
	}
	types[name] = func() Event { return P(new(E)) }
}

func init() {
	Register[Neighbor]()
	Register[Route]()
	Register[Channel]()
	Register[Offered]()
	Register[Relayed]()
	Register[Delivered]()
	Register[Dropped]()
	Register[Stats]()
	Register[Twin]()
	Register[Lost]()
}

// Lost stands for events that a full outbox turned away. They were never given a seq.
type Lost struct {
	Count  uint64            `json:"count"`
	Types  map[string]uint64 `json:"types"`
	FromMS int64             `json:"from_mono_ms"`
	ToMS   int64             `json:"to_mono_ms"`
}

// Type names the event on the wire.
func (*Lost) Type() string { return "lost" }

// Unknown is an event of a type that this program does not know. It is written as it was read.
type Unknown struct {
	Name   string
	Fields map[string]json.RawMessage
}

// Type names the event on the wire.
func (u *Unknown) Type() string { return u.Name }

// MarshalJSON writes the fields.
func (u *Unknown) MarshalJSON() ([]byte, error) {
	if len(u.Fields) == 0 {
		return []byte("{}"), nil
	}
	return json.Marshal(u.Fields)
}

// UnmarshalJSON keeps the fields that are not the envelope's.
func (u *Unknown) UnmarshalJSON(data []byte) error {
	if err := json.Unmarshal(data, &u.Fields); err != nil {
		return err
	}
	for _, name := range []string{"v", "node", "boot", "seq", "mono_ms", "time", "radio", "type"} {
		delete(u.Fields, name)
	}
	return nil
}
