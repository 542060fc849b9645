// Package jam tells a jammed channel from a clear or a congested one.
package jam

import (
	"time"

	"github.com/dipper-radio/dipper/agent/method"
	"github.com/dipper-radio/dipper/hal"
)

// Detector judges one channel from what one radio measures on it.
type Detector interface {
	// Sampled takes the next run of readings.
	Sampled(Run)

	// Observed takes the fate of a frame.
	Observed(Frame)

	// Verdict is the present judgement. The node asks after every call above, so it is cheap.
	Verdict() Verdict

	// Suspicious asks for faster sampling.
	Suspicious() bool
}

// Detectors holds the choices for the "detector" setting.
var Detectors method.Registry[Env, Detector]

// Env is what a detector knows before its first sample.
type Env struct {
	Profile hal.Profile // the zero value for a trace from an unknown radio
	Radio   hal.Capabilities
	Floor   hal.DBm // learnt at this site before a restart; may be unknown

	// Band is shared by the detectors of one node's channels. With one channel it may be nil.
	Band *Band
}

// Run is consecutive readings that were all the same.
type Run struct {
	hal.Reading
	Samples int
	Period  time.Duration // between samples
}

// Frame is something that happened to one frame.
type Frame struct {
	Fate Fate

	// Margin is how far the frame, or for an attempt the link's usual frame, lay above the
	// radio's sensitivity. It may be unknown.
	Margin hal.DB
}

// Fate is the way in which a frame ended.
type Fate uint8

// The first three concern arrivals, the rest this node's own attempts.
const (
	Heard      Fate = iota // a frame of this network, for any node
	Foreign                // intact, but not of this network
	Damaged                // failed the radio's check
	Answered               // the neighbour replied
	Unanswered             // it did not
	Deferred               // the channel was busy
)

// State is the condition of a channel.
type State string

// A detector returns the first three. The node adds the last.
const (
	Clear      State = "clear"
	Congested  State = "congested"
	Jammed     State = "jammed"
	RadioFault State = "radio_fault"
)

// Kind is the way in which a jammer behaves.
type Kind string

// The kinds that a detector can name.
const (
	Constant Kind = "constant"
	Pulse    Kind = "pulse"
	Reactive Kind = "reactive"
	Sweep    Kind = "sweep"
)

// Verdict is a state with its evidence.
type Verdict struct {
	State State
	Floor hal.DBm // the site's quiet level; unknown until learnt
	Kind  Kind    // when jammed
	Level hal.DBm // of the jammer while it is on
	Duty  float64 // share of the time that the jammer, or for congestion the traffic, is on
}
