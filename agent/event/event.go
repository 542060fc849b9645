// Package event defines what a node reports. Results, logs and dashboards are all built from it.
package event

import (
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/jam"
	"github.com/dipper-radio/dipper/hal"
)

// Event is a pointer to one of this package's structs. The node reuses the frequent ones, so a
// host that keeps an event past the call encodes or copies it first.
type Event interface {
	Type() string
}

// Neighbor says that a node came into reach or went out of it.
type Neighbor struct {
	Neighbor frame.NodeID `json:"neighbor"`
	Up       bool         `json:"up"`
	Level    *hal.DBm     `json:"level_dbm,omitempty"`
}

// Route says that the way to a destination has changed.
type Route struct {
	To   frame.NodeID `json:"to"`
	Via  frame.NodeID `json:"via"`  // zero when there is none
	Cost float64      `json:"cost"` // in the router's own measure
}

// Channel says that the state of a channel has changed.
type Channel struct {
	State     jam.State `json:"state"`
	Frequency hal.Hertz `json:"frequency_hz"`
	Kind      jam.Kind  `json:"kind,omitempty"`
	Level     *hal.DBm  `json:"level_dbm,omitempty"`
	Floor     *hal.DBm  `json:"floor_dbm,omitempty"`
	Duty      float64   `json:"duty,omitempty"`
	Fault     string    `json:"fault,omitempty"`
}

// Packet is what all events about one packet share.
type Packet struct {
	frame.PacketID
	To    frame.NodeID `json:"to"`
	Port  frame.Port   `json:"port"`
	Bytes int          `json:"bytes"`
}

// Offered says that the application handed over a packet, whether or not there was room for it.
type Offered struct {
	Packet
}

// Relayed says that a packet for another node arrived here.
type Relayed struct {
	Packet
	From frame.NodeID `json:"from"`
}

// Delivered says that a packet reached its destination.
type Delivered struct {
	Packet
	Path []frame.NodeID `json:"path"` // from the origin to the last relay
}

// Dropped says that this node gave up on a packet.
type Dropped struct {
	Packet
	Reason Reason `json:"reason"`
}

// Reason is why a packet was given up.
type Reason string

// The reasons for dropping a packet.
const (
	QueueFull   Reason = "queue_full"
	NoRoute     Reason = "no_route"
	NoAnswer    Reason = "no_answer" // the next hop may have it all the same
	Expired     Reason = "expired"
	TooManyHops Reason = "too_many_hops"
	Barred      Reason = "barred" // by the defence against vampires
)

// Stats is a node's periodic account. Counters run from its start.
type Stats struct {
	Counters
	State       jam.State     `json:"state"`
	Frequency   hal.Hertz     `json:"frequency_hz"`
	Noise       *hal.DBm      `json:"noise_dbm,omitempty"`
	Floor       *hal.DBm      `json:"floor_dbm,omitempty"`
	AirtimeLeft *float64      `json:"airtime_left_s,omitempty"` // absent where duty is unlimited
	Position    *hal.Position `json:"position,omitempty"`
	Queued      int           `json:"queued"`
	Links       []Link        `json:"links"`
	Routes      []Route       `json:"routes"`

	Battery *float64       `json:"battery,omitempty"` // the share that is left
	Spent   hal.Joules     `json:"energy_j,omitempty"`
	Accused []frame.NodeID `json:"accused,omitempty"`
}

// Counters add up what a node has sent and heard.
type Counters struct {
	FramesSent     uint64  `json:"frames_sent"`
	FramesHeard    uint64  `json:"frames_heard"`
	Airtime        float64 `json:"airtime_s"`
	ControlAirtime float64 `json:"control_airtime_s"` // beacons, routing and channel messages
	Unanswered     uint64  `json:"unanswered"`
	Damaged        uint64  `json:"damaged"`
	Unauthentic    uint64  `json:"unauthentic"` // sealed with another key, or by an unknown boot
	Replayed       uint64  `json:"replayed"`
	Challenges     uint64  `json:"challenges"`
	Skipped        uint64  `json:"skipped"` // broadcasts of accused nodes that were left unopened
}

// Link is what a node knows of one neighbour.
type Link struct {
	Neighbor frame.NodeID `json:"neighbor"`
	Level    *hal.DBm     `json:"level_dbm,omitempty"`
	In       float64      `json:"in"`  // chance that its frames arrive here
	Out      float64      `json:"out"` // chance that ours arrive there
	Jammed   bool         `json:"jammed,omitempty"`
}

// Twin says that two running nodes have the same id.
type Twin struct {
	ID frame.NodeID `json:"id"`
}

// Level prepares a level for an event: to a tenth of a dB, and absent when unknown.
func Level(level hal.DBm) *hal.DBm {
	if !level.Known() {
		return nil
	}
	rounded := hal.DBm(int(level*10)) / 10
	return &rounded
}

// Type names the event on the wire.
func (*Neighbor) Type() string  { return "neighbor" }
func (*Route) Type() string     { return "route" }
func (*Channel) Type() string   { return "channel" }
func (*Offered) Type() string   { return "offered" }
func (*Relayed) Type() string   { return "relayed" }
func (*Delivered) Type() string { return "delivered" }
func (*Dropped) Type() string   { return "dropped" }
func (*Stats) Type() string     { return "stats" }
func (*Twin) Type() string      { return "twin" }
