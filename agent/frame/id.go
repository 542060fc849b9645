package frame

import "github.com/dipper-radio/dipper/hal"

// NodeID names a node, from 1 to MaxNodeID.
type NodeID uint16

// Special ids.
const (
	Nobody    NodeID = 0
	MaxNodeID NodeID = 0xFFFE
	Everyone  NodeID = 0xFFFF
)

// Valid reports whether the id can be a node's own.
func (id NodeID) Valid() bool { return id != Nobody && id != Everyone }

// Key is the secret that all nodes of a network share.
type Key [32]byte

// BootID is drawn at random each time a node starts.
type BootID [16]byte

// PacketID names a packet across the network. Each boot starts Seq at a random number.
type PacketID struct {
	Origin NodeID `json:"origin"`
	Seq    uint32 `json:"packet"`
}

// Port tells the destination which of its services a packet is for, from 0 to 15.
type Port uint8

// Ports with a fixed use.
const (
	FlowPort    Port = 0  // the test traffic of scenarios and plans
	RoutingPort Port = 15 // packets between routers, which no application sees
)

// MaxPayload is the most that one packet carries, where band rules allow full frames.
const MaxPayload = 128

// Hop is a node that a packet has passed, with the level at which the next one heard it.
type Hop struct {
	Node  NodeID
	Level Level // only in traced packets
}

// Level is a signal level in one byte: the magnitude in dBm, or zero when unknown.
type Level uint8

// LevelOf packs a level.
func LevelOf(level hal.DBm) Level {
	if !level.Known() {
		return 0
	}
	return Level(min(max(0.5-level, 1), 255))
}

// DBm unpacks the level.
func (l Level) DBm() hal.DBm {
	if l == 0 {
		return hal.UnknownLevel()
	}
	return -hal.DBm(l)
}
