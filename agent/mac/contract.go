// Package mac shares the air: CSMA/CA with RTS, CTS and acknowledgements, within the band's rules.
package mac

import (
	"math/rand/v2"
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/hop"
	"github.com/dipper-radio/dipper/agent/neighbor"
	"github.com/dipper-radio/dipper/agent/policy"
	"github.com/dipper-radio/dipper/agent/spectrum"
	"github.com/dipper-radio/dipper/hal"
)

// Config is what the MAC works with.
type Config struct {
	ID        frame.NodeID
	Hopper    hop.Hopper
	Profile   *hal.Profile
	Limiter   *hal.Limiter
	Handshake Handshake
	Rand      *rand.Rand
	Counters  *event.Counters

	Sealer    *frame.Sealer
	Neighbors *neighbor.Table
	Spectrum  *spectrum.Spectrum
	Policy    policy.Policy
	Radio     Radio
	Client    Client
}

// Handshake says when data waits for an RTS and a CTS.
type Handshake string

// Under AutoHandshake, which is also what the empty value means, it does where the two frames are
// cheap beside the data or a first attempt has failed.
const (
	AutoHandshake   Handshake = "auto"
	AlwaysHandshake Handshake = "always"
	NeverHandshake  Handshake = "never"
)

// Radio is the host's.
type Radio interface {
	Transmit(Transmission)
	Tune(Tuning)
}

// Transmission is a frame for the channel that the radio is tuned to.
type Transmission struct {
	Frame []byte

	// With Listen the host first senses the channel, and gives up if [Transmission.Blocked].
	Listen    bool
	BusyAbove hal.DBm

	Airtime time.Duration
	Control bool // a beacon, or a routing or channel message
}

// Blocked is carrier sense.
func (t Transmission) Blocked(r hal.Reading) bool {
	return t.Listen && (r.Receiving || r.Level > t.BusyAbove)
}

// Outcome is how a transmission ended.
type Outcome uint8

// The outcomes of a transmission.
const (
	Sent   Outcome = iota
	Busy           // carrier sense stopped it
	Failed         // the radio is at fault; it may or may not have gone out
)

// Client is the layer above.
type Client interface {
	// Next returns what to send now, or nil and when to ask again. Unless Finished follows, the
	// job was not attempted.
	Next(now time.Duration) (job *Job, later time.Duration)

	// Finished ends the job.
	Finished(now time.Duration, result Result)

	// Take receives a data frame that is addressed to this node, and says how to answer.
	Take(now time.Duration, data *neighbor.Heard) frame.Ack

	// Backlog counts the packets that wait.
	Backlog() int
}

// Job is one attempt to send a frame. Only one to a single node is acknowledged.
type Job struct {
	Kind     frame.Kind
	To       frame.NodeID
	Body     []byte
	Control  bool
	Attempts int  // that have failed so far
	Weak     bool // the link itself loses many frames, so a handshake would be two more to lose
}

// Result is how a job ended.
type Result struct {
	Aired    bool // the frame itself went out, not just its RTS
	Answered bool
	Ack      frame.Ack
}
