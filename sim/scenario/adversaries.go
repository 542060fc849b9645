package scenario

import (
	"time"

	"github.com/dipper-radio/dipper/agent/config/yamldoc"
	"github.com/dipper-radio/dipper/hal"
)

// JammerKind is the way in which a jammer behaves.
type JammerKind string

// The kinds of jammer.
const (
	Constant JammerKind = "constant"
	Pulse    JammerKind = "pulse"
	Sweep    JammerKind = "sweep"
	Chaser   JammerKind = "chaser"
	Reactive JammerKind = "reactive"
	Recorded JammerKind = "recorded"
)

// Jammer is one jammer At a point, or Count alike on the boundary. [Load] fills in Count, Covers
// and the keys of its kind.
type Jammer struct {
	Kind   JammerKind    `yaml:"kind,required" oneof:"constant pulse sweep chaser reactive recorded"`
	Count  int           `yaml:"count" range:"1..1000"`
	At     *hal.Position `yaml:"at"`
	Power  hal.DBm       `yaml:"power,required" range:"-100dBm..100dBm"` // in each channel covered
	Covers int           `yaml:"covers" range:"1..1000"`                 // channels, from the first
	Start  time.Duration `yaml:"start" range:"0s..366d"`
	Stop   time.Duration `yaml:"stop" range:"1ms..366d"` // zero for never

	// A pulse jammer is on for the share Duty of every Period.
	Period time.Duration `yaml:"period" range:"10us..24h"`
	Duty   float64       `yaml:"duty" range:"0.001..1"`

	// A sweep or a chaser moves after each Dwell.
	Dwell time.Duration `yaml:"dwell" range:"10us..24h"`

	// A reactive jammer that hears a frame above Threshold jams the rest of it, after Delay and
	// with that Probability. An unknown Threshold is the sensitivity of the nodes' radio.
	Threshold   hal.DBm       `yaml:"threshold" range:"-200dBm..30dBm"`
	Delay       time.Duration `yaml:"delay" range:"0s..10s"`
	Probability float64       `yaml:"probability" range:"0.001..1"`

	// A recorded jammer replays a trace, shifted so that its 90th percentile is Power.
	Recording yamldoc.Path `yaml:"recording"`
	Rate      hal.Hertz    `yaml:"rate" range:"1Hz..1MHz"` // zero takes it from the recording's time column
}

// SetDefaults marks the threshold as not given.
func (j *Jammer) SetDefaults() { *j = Jammer{Threshold: hal.UnknownLevel()} }

// Eavesdroppers are the other side's listeners, on the boundary.
type Eavesdroppers struct {
	Count int `yaml:"count,required" range:"0..1000"`
}

// ForeignLinks are the other side's traffic, on the boundary.
type ForeignLinks struct {
	Count int           `yaml:"count,required" range:"0..1000"`
	Power hal.DBm       `yaml:"power" range:"-100dBm..100dBm"` // [Load] makes it the nodes' if left out
	Duty  float64       `yaml:"duty" range:"0.00001..1"`
	Burst time.Duration `yaml:"burst" range:"10us..1h"` // mean length

	// Longest cuts bursts short, as a radio's largest frame does. Zero sets no limit.
	Longest time.Duration `yaml:"longest" range:"10us..1h"`
}

// SetDefaults is light traffic in short bursts.
func (f *ForeignLinks) SetDefaults() {
	*f = ForeignLinks{Power: hal.UnknownLevel(), Duty: 0.05, Burst: 8 * time.Millisecond}
}

// VampireKind is the way in which an insider drains the network.
type VampireKind string

// The kinds of vampire.
const (
	Carousel VampireKind = "carousel"
	Stretch  VampireKind = "stretch"
	Flood    VampireKind = "flood"
	Absent   VampireKind = "absent" // never switched on: the same network without its vampires
)

// Vampire is a share of the nodes that turn hostile.
type Vampire struct {
	Kind  VampireKind   `yaml:"kind,required" oneof:"carousel stretch flood absent"`
	Share float64       `yaml:"share,required" range:"0..1"`
	Start time.Duration `yaml:"start" range:"0s..366d"`

	// Stealthy vampires tell no lie that their own beacon gives away.
	Stealthy bool `yaml:"stealthy"`
}
