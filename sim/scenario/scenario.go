// Package scenario is the file that describes an experiment: the site, the nodes, their traffic
// and their adversaries.
package scenario

import (
	"time"

	"github.com/dipper-radio/dipper/agent/config"
	"github.com/dipper-radio/dipper/agent/config/yamldoc"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/mesh"
	"github.com/dipper-radio/dipper/hal"
)

// Scenario is one experiment.
type Scenario struct {
	// Source lets later checks point at a line: Source.Blame("flows.0.hops", problem, remedy).
	Source *yamldoc.Value `yaml:",source"`

	Version  int           `yaml:"version" range:"1..1"`
	Name     string        `yaml:"name"`
	Duration time.Duration `yaml:"duration,required" range:"1ms..366d"`
	Warmup   time.Duration `yaml:"warmup" range:"0s..366d"`
	Deadline time.Duration `yaml:"deadline" range:"1ms..24h"`

	Area  Area            `yaml:"area"`
	Nodes Nodes           `yaml:"nodes,required"`
	Node  config.Settings `yaml:"node,required"`
	Flows []Flow          `yaml:"flows"`

	Jammers       []Jammer      `yaml:"jammers"`
	Eavesdroppers Eavesdroppers `yaml:"eavesdroppers"`
	ForeignLinks  ForeignLinks  `yaml:"foreign_links"`
	Vampires      []Vampire     `yaml:"vampires"`

	// Cancellation makes the network's receivers immune to its own nodes' jamming roles.
	Cancellation bool `yaml:"cancellation"`
}

// SetDefaults gives every key the value that it has when a file leaves it out.
func (s *Scenario) SetDefaults() {
	*s = Scenario{Version: 1, Deadline: mesh.DefaultLifetime}
	s.Area.SetDefaults()
	s.Node.SetDefaults()
	s.ForeignLinks.SetDefaults()
}

// Area is how signals travel.
type Area struct {
	PathLoss    PathLoss `yaml:"path_loss"`
	Shadowing   hal.DB   `yaml:"shadowing" range:"0dB..30dB"`        // deviation, fixed per link
	Fading      hal.DB   `yaml:"fading" range:"0dB..30dB"`           // deviation, drawn per frame
	IgnoreBelow hal.DBm  `yaml:"ignore_below" range:"-300dBm..0dBm"` // unknown leaves it to the simulator
	Noise       *Noise   `yaml:"noise"`
}

// SetDefaults is a steady channel over rough ground.
func (a *Area) SetDefaults() {
	*a = Area{PathLoss: PathLoss{Exponent: 3, At1m: hal.UnknownSNR()}, IgnoreBelow: hal.UnknownLevel()}
}

// PathLoss is the log-distance model.
type PathLoss struct {
	Exponent float64 `yaml:"exponent" range:"1..8"`
	At1m     hal.DB  `yaml:"at_1m" range:"-50dB..200dB"` // [Load] makes it free space on the first channel if left out
}

// Noise is a recorded background.
type Noise struct {
	Recording yamldoc.Path `yaml:"recording,required"`
	Rate      hal.Hertz    `yaml:"rate" range:"1Hz..1MHz"` // zero takes it from the recording's time column
}

// Nodes is where the nodes stand: Count of them at random in a Disk, or as listed.
// [Load] turns a File into a List, so a loaded scenario has either a List or a Count.
type Nodes struct {
	Count int        `yaml:"count" range:"1..65534"`
	Disk  hal.Meters `yaml:"disk" range:"1cm..10000km"` // radius, around [0m, 0m]

	File  yamldoc.Path `yaml:"file"`
	Scale float64      `yaml:"scale" range:"0.000001..1000000"`

	List []Place `yaml:"list"`

	Mobility Mobility       `yaml:"mobility"`
	Emulated []frame.NodeID `yaml:"emulated" range:"1..65534"`
	Real     []frame.NodeID `yaml:"real" range:"1..65534"`
}

// IDs lists the nodes: those of the List in its order, or 1 to Count.
func (n *Nodes) IDs() []frame.NodeID {
	ids := make([]frame.NodeID, 0, n.Count+len(n.List))
	for _, place := range n.List {
		ids = append(ids, place.ID)
	}
	for i := range n.Count {
		ids = append(ids, frame.NodeID(i+1))
	}
	return ids
}

// Place is one node's position.
type Place struct {
	ID frame.NodeID `yaml:"id,required" range:"1..65534"`
	At hal.Position `yaml:"at,required"`
}

// Mobility is how nodes move.
type Mobility struct {
	Brownian yamldoc.Speed `yaml:"brownian" range:"0m/s..1000m/s"`
}

// Endpoints says which nodes a random flow may join.
type Endpoints string

// The zero value means any.
const (
	AnyEndpoints   Endpoints = "any"
	ClearEndpoints Endpoints = "clear" // outside the jammed holes
)

// Flow is steady traffic between two given nodes, or between each of Random drawn pairs.
type Flow struct {
	From   frame.NodeID `yaml:"from" range:"1..65534"`
	To     frame.NodeID `yaml:"to" range:"1..65534"`
	Random int          `yaml:"random" range:"1..100000"`

	Every time.Duration `yaml:"every,required" range:"100us..366d"`
	Bytes int           `yaml:"bytes" range:"1..65535"`

	Hops      int       `yaml:"hops" range:"1..255"` // between a drawn pair; zero for any
	Endpoints Endpoints `yaml:"endpoints" oneof:"any clear"`
}

// SetDefaults sends a small sensor reading.
func (f *Flow) SetDefaults() { *f = Flow{Bytes: 32} }
