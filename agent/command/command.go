// Package command is how an operator steers nodes through a broker that others may share.
//
// A command is signed, and names one boot of one node and a serial number that must rise. It can
// therefore be obeyed once, by one node, whatever any clock says and with nothing kept on disk.
package command

import (
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/dipper-radio/dipper/agent/backhaul"
	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/plan"
)

// Version is the "v" of commands and replies.
const Version = 1

// MaxSize bounds a signed command.
const MaxSize = 1 << 20

// Address names one run of one node.
type Address struct {
	Network string       `json:"network"`
	Node    frame.NodeID `json:"node"`
	Boot    event.Boot   `json:"boot"`
}

// Command is all that an operator can ask. One that asks nothing still gets a [Reply].
type Command struct {
	V int `json:"v"`
	Address
	Serial uint64 `json:"serial"`

	Resend  []backhaul.Span `json:"resend,omitempty"`
	Plan    *plan.Part      `json:"plan,omitempty"`
	Start   *Start          `json:"start,omitempty"`   // without it the plan is only checked
	Abandon string          `json:"abandon,omitempty"` // the id of a plan
}

// Start is when a plan begins. A command that is delayed on its way means the same.
type Start struct {
	MonoMS int64     `json:"mono_ms"` // by the node's clock
	Time   time.Time `json:"time"`    // by the operator's
}

// Reply answers a command. It is not signed, and no more to be trusted than the broker's events.
type Reply struct {
	V      int    `json:"v"`
	OK     bool   `json:"ok"`
	Error  string `json:"error,omitempty"`
	Serial uint64 `json:"serial"` // of the command, if its signature was good

	Boot   event.Boot `json:"boot"`
	Latest uint64     `json:"latest"` // the highest serial that this boot has accepted
	MonoMS int64      `json:"mono_ms"`

	Plan   plan.Status     `json:"plan,omitzero"`
	Held   []backhaul.Span `json:"held,omitempty"` // what the outbox could send again
	Unsent int64           `json:"unsent_bytes,omitempty"`
}

type envelope struct {
	Command   json.RawMessage `json:"command"`
	Signature []byte          `json:"signature"`
}

// purpose keeps a signature made for anything else from passing as a command's.
const purpose = "dipper command\n"

// Sign returns the message to publish.
func Sign(key ed25519.PrivateKey, c Command) ([]byte, error) {
	c.V = Version
	text, err := json.Marshal(c)
	if err != nil {
		return nil, err
	}
	return json.Marshal(envelope{text, ed25519.Sign(key, append([]byte(purpose), text...))})
}

// Why a command is refused.
var (
	ErrNoOperator = errors.New("this node takes no commands, because its file names no operator")
	ErrRetained   = errors.New("a retained command is refused")
	ErrUnsigned   = errors.New("the command is not signed with this node's operator key")
	ErrReplayed   = errors.New("the command is a replay, or is meant for another node or an earlier boot")
)

// Gate admits the commands that are meant for one run of a node.
type Gate struct {
	Address
	Operator ed25519.PublicKey
	Latest   uint64
}

// Admit returns the command in a message. If its signature is good, it does so even with an error.
func (g *Gate) Admit(message []byte, retained bool) (c Command, err error) {
	var signed envelope
	switch {
	case len(g.Operator) != ed25519.PublicKeySize:
		return c, ErrNoOperator
	case retained:
		return c, ErrRetained
	case len(message) > MaxSize || json.Unmarshal(message, &signed) != nil ||
		!ed25519.Verify(g.Operator, append([]byte(purpose), signed.Command...), signed.Signature):
		return c, ErrUnsigned
	case json.Unmarshal(signed.Command, &c) != nil || c.V != Version:
		return c, fmt.Errorf("the command is not of version %d; run the same version of Dipper everywhere", Version)
	case c.Address != g.Address || c.Serial <= g.Latest:
		return c, ErrReplayed
	}
	g.Latest = c.Serial
	return c, nil
}
