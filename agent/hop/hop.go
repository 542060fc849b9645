// Package hop decides which channel a node listens on, and on which it finds each neighbour.
package hop

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/binary"
	"math/bits"
	"math/rand/v2"
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/jam"
	"github.com/dipper-radio/dipper/agent/method"
	"github.com/dipper-radio/dipper/agent/neighbor"
	"github.com/dipper-radio/dipper/hal"
)

// Hoppers holds the choices for the "hopping" setting. A node with one channel uses none.
var Hoppers method.Registry[Env, Hopper]

func init() {
	Hoppers.Register("off", method.None{}, func(method.None, Env) Hopper { return nil })
}

// MaxChannels is how many channels a network can hop among.
const MaxChannels = 16

// Channel is an index into the node's list of channels.
type Channel uint8

// Hopper is one way of using several channels with one radio. The nil Hopper stays on the first.
type Hopper interface {
	// Home says where the radio belongs while it is idle.
	Home(now time.Duration) Stay

	// Probed takes the reading that Home asked for. It reports whether the channel has most
	// likely been like that since it was last read.
	Probed(now time.Duration, c Channel, reading hal.Reading) (steady bool)

	// Sampled takes readings of the channel that the radio is on.
	Sampled(c Channel, run jam.Run)

	// Reach says where an exchange can take place, and the first time from now at which it can
	// start. It then stays on that channel to its end.
	Reach(now time.Duration, x Exchange) (Channel, time.Duration)

	// Broadcast notes a frame sent to everyone, and says whether it must go out on another channel too.
	Broadcast(now time.Duration, c Channel, kind frame.Kind) (again bool)

	// Stamp appends what a frame tells other hoppers. Its size depends on the kind alone.
	Stamp(now time.Duration, kind frame.Kind, stamp []byte) []byte

	// Heard takes an authentic frame whose first bit was sent at a time.
	Heard(now, sent time.Duration, h *neighbor.Heard, standing neighbor.Standing)

	// Observed takes the fate of a frame.
	Observed(now time.Duration, c Channel, f jam.Frame)
}

// Stay is a time on a channel.
type Stay struct {
	Channel Channel
	Probe   bool // read it and ask again
	Until   time.Duration
}

// Exchange is what the MAC is about to start.
type Exchange struct {
	Kind     frame.Kind
	To       frame.NodeID
	Attempts int           // that have failed
	Span     time.Duration // from its first bit to its last
}

// Env is what a hopper knows of its node.
type Env struct {
	Key       frame.Key
	Profile   *hal.Profile
	Radio     hal.Capabilities
	Channels  []hal.Hertz
	Neighbors *neighbor.Table
	Rand      *rand.Rand
	Node      Node

	Pace   time.Duration // that one frame takes to reach a neighbour
	Beacon time.Duration // between beacons when nothing changes
}

// Node is what a hopper can ask of its node.
type Node interface {
	Report(event.Event)
	BeaconWanted(now time.Duration)
}

// Shuffler orders the channels anew for each slot, in a way that only holders of the key can foresee.
type Shuffler struct {
	block    cipher.Block
	channels int
	buffer   [aes.BlockSize]byte
}

// Order is a sequence of all channels, and is padded beyond them.
type Order [MaxChannels]Channel

// NewShuffler prepares a network's shuffler.
func NewShuffler(key frame.Key, channels int) *Shuffler {
	block, err := aes.NewCipher(key.Derive("hopping", nil, 16))
	if err != nil {
		panic(err) // the key's size is constant
	}
	return &Shuffler{block: block, channels: channels}
}

var listed = Order{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}

// Order returns a slot's. Each salt gives another schedule.
func (s *Shuffler) Order(salt uint32, slot int64) Order {
	binary.BigEndian.PutUint64(s.buffer[:], uint64(salt))
	binary.BigEndian.PutUint64(s.buffer[8:], uint64(slot))
	s.block.Encrypt(s.buffer[:], s.buffer[:])
	order, random := listed, binary.BigEndian.Uint64(s.buffer[:])
	for i := s.channels - 1; i > 0; i-- {
		var j uint64
		j, random = bits.Mul64(random, uint64(i+1))
		order[i], order[j] = order[j], order[i]
	}
	return order
}

// set is a set of channels.
type set uint16

func (s set) has(c Channel) bool { return s&(1<<c) != 0 }

func (s set) with(c Channel, present bool) set {
	if present {
		return s | 1<<c
	}
	return s &^ (1 << c)
}
