// Package control is how applications use the mesh: HTTP and JSON on the local agent's Unix
// socket. [Client] speaks it from Go, and [Server] is the agent's side.
package control

import (
	"net/http"

	"github.com/dipper-radio/dipper/agent"
	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/mesh"
	"github.com/dipper-radio/dipper/agent/message"
	"github.com/dipper-radio/dipper/hal"
)

// Status is a node as it is now.
type Status struct {
	Node     frame.NodeID `json:"node"`
	Network  string       `json:"network"`
	Key      string       `json:"key_fingerprint"`
	Boot     event.Boot   `json:"boot"`
	Uptime   float64      `json:"uptime_s"`
	Radio    Radio        `json:"radio"`
	Mesh     event.Stats  `json:"mesh"`
	Messages Messages     `json:"messages"`
	Backhaul Backhaul     `json:"backhaul"`

	DiskFault string `json:"disk_fault,omitempty"`
}

// Radio is a node's transceiver.
type Radio struct {
	Kind      event.Radio `json:"kind"`
	Chip      string      `json:"chip"`
	Region    string      `json:"region"`
	Modem     hal.Modem   `json:"modem"`
	SF        int         `json:"sf,omitempty"`
	Bandwidth hal.Hertz   `json:"bandwidth_hz"`
	Bitrate   hal.Bitrate `json:"bitrate_bps,omitempty"`
	Power     hal.DBm     `json:"power_dbm"`
	Fault     string      `json:"fault,omitempty"`
	Faults    int         `json:"faults"` // since the start
}

// Messages is the state of the applications' queues.
type Messages struct {
	Sending  int `json:"sending"`
	Unread   int `json:"unread"`
	MaxBytes int `json:"max_bytes"`
}

// Backhaul is the state of the connection to the broker, and of the outbox.
type Backhaul struct {
	Broker    string `json:"broker,omitempty"` // absent if the node has none
	Connected bool   `json:"connected"`
	Fault     string `json:"fault,omitempty"`
	Unsent    int64  `json:"unsent_bytes"`
	Lost      uint64 `json:"lost"` // events that a full outbox has turned away
}

// Wait says how long a request about a message is held.
type Wait string

// The default is the first.
const (
	WaitNever   Wait = "never"   // answer at once; a full queue is an error
	WaitQueued  Wait = "queued"  // until there is room in the queue
	WaitRelayed Wait = "relayed" // until the message has left this node, or is final
	WaitFinal   Wait = "final"   // until it is confirmed, failed or unknown
)

// Outgoing is a message to send. It has Text or Data, not both.
type Outgoing struct {
	To       frame.NodeID `json:"to"`
	Text     string       `json:"text,omitempty"`
	Data     []byte       `json:"data,omitempty"`
	Patience float64      `json:"patience_s,omitempty"` // how long to try without any progress
	Wait     Wait         `json:"wait,omitempty"`
}

// Incoming is a message that has arrived.
type Incoming struct {
	message.Received
	Text string `json:"text,omitempty"` // the data again, if it is UTF-8
}

// Probe is a ping to send.
type Probe struct {
	To      frame.NodeID `json:"to"`
	Bytes   int          `json:"bytes,omitempty"`
	Timeout float64      `json:"timeout_s,omitempty"`
}

// Error is the agent's refusal. [errors.Is] matches it with the error that caused it, such as
// [mesh.ErrQueueFull].
type Error struct {
	Code    string `json:"code"`
	Message string `json:"error"`
}

// BadRequest is the code of every refusal that has none of its own.
const BadRequest = "bad_request"

var refusals = []struct {
	cause  error
	code   string
	status int
}{
	{mesh.ErrQueueFull, "queue_full", http.StatusTooManyRequests},
	{mesh.ErrDestination, "bad_destination", http.StatusBadRequest},
	{mesh.ErrTooLong, "probe_too_long", http.StatusRequestEntityTooLarge},
	{message.ErrTooLong, "too_long", http.StatusRequestEntityTooLarge},
	{message.ErrNoSuch, "no_such_message", http.StatusNotFound},
	{message.ErrOverrun, "overrun", http.StatusGone},
	{agent.ErrClosed, "stopped", http.StatusServiceUnavailable},
}

func (e *Error) Error() string { return e.Message }

func (e *Error) Unwrap() error {
	for _, r := range refusals {
		if r.code == e.Code {
			return r.cause
		}
	}
	return nil
}
