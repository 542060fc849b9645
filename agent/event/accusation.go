package event

import (
	"fmt"

	"github.com/dipper-radio/dipper/agent/frame"
)

func init() {
	Register[Accusation]()
	Register[Pardon]()
}

// Offence is what a node is accused of.
type Offence string

// The offences that a node can witness.
const (
	Looping    Offence = "looping"    // it sent a packet on a route with a loop
	Stretching Offence = "stretching" // it sends packets away from their destination, or the long way round
	Lying      Offence = "lying"      // it offers routes that its own links rule out
	Flooding   Offence = "flooding"   // it sprays packets that nobody answers
	Rebooting  Offence = "rebooting"
)

// The offences that the published methods infer.
const (
	Draining   Offence = "draining"   // its battery falls faster than others'
	Scattering Offence = "scattering" // the spread of its destinations has jumped
)

// Accusation says that this node takes another for a vampire. It stands until a [Pardon], or the
// end of this boot.
type Accusation struct {
	Accused frame.NodeID `json:"accused"`
	Offence Offence      `json:"offence"`
	Expires float64      `json:"expires_in_s"` // unless the offence goes on
	Evidence
}

// Evidence is what an accusation rests on.
type Evidence struct {
	Seen  string         `json:"evidence"`
	Route []frame.NodeID `json:"route,omitempty"` // of the packet that was seen, as far as it was known
}

// Pardon says that an accusation has expired.
type Pardon struct {
	Accused frame.NodeID `json:"accused"`
}

// Type names the event on the wire.
func (*Accusation) Type() string { return "accusation" }
func (*Pardon) Type() string     { return "pardon" }

func (a *Accusation) String() string {
	return fmt.Sprintf("accuses node %d of %s: %s", a.Accused, a.Offence, a.Seen)
}

func (p *Pardon) String() string { return fmt.Sprintf("pardons node %d", p.Accused) }
