// Package vampire defends a node against insiders that drain the network.
//
// A defence is one file: a type that embeds [Base], and is added to [Defences]. It accuses nodes
// through the [Docket], which sees to reports, routes and expiry.
package vampire

import (
	"math/rand/v2"
	"time"

	"github.com/dipper-radio/dipper/agent/atlas"
	"github.com/dipper-radio/dipper/agent/energy"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/jam"
	"github.com/dipper-radio/dipper/agent/method"
	"github.com/dipper-radio/dipper/agent/neighbor"
	"github.com/dipper-radio/dipper/agent/route"
)

// Defences holds the choices for the "vampire_defence" setting.
var Defences method.Registry[Env, Defence]

func init() {
	Defences.Register("off", method.None{}, func(method.None, Env) Defence { return Base{} })
}

// Defence is one way of finding and stopping vampires.
type Defence interface {
	// Routing names the node's router, at the start and whenever it changes.
	Routing(route.Router)

	// Admit judges a packet that is new to this node, before the router sees it.
	Admit(now time.Duration, p *route.Arrival) bool

	// Overheard shows a packet that was for another node to take, or that this node has had before.
	Overheard(now time.Duration, p *route.Arrival)

	// Sending shows a packet for which the router has chosen a next hop. If it changes the packet's
	// note it says so, and the router chooses again.
	Sending(p *frame.Packet, via frame.NodeID) (changed bool)

	// Advertise appends up to room bytes to a beacon, and Advertised takes a neighbour's beacon.
	Advertise(now time.Duration, field []byte, room int) []byte
	Advertised(now time.Duration, from *neighbor.Neighbor, beacon *frame.Beacon)

	// Atlas is the map of the network that the defence keeps, or nil. A router may share it.
	Atlas() *atlas.Atlas

	// Review is called once a beacon period.
	Review(now time.Duration)
}

// Env is what a defence knows of its node.
type Env struct {
	ID        frame.NodeID
	Neighbors *neighbor.Table
	Battery   *energy.Battery
	Docket    *Docket
	Rand      *rand.Rand
	Channel   func() jam.State // the detector's verdict on the channel in use
	Beacon    time.Duration    // between beacons when nothing changes: the unit for a defence's timers
}

// Base is a defence that does nothing.
type Base struct{}

// Routing does nothing.
func (Base) Routing(route.Router) {}

// Admit lets the packet in.
func (Base) Admit(time.Duration, *route.Arrival) bool { return true }

// Overheard does nothing.
func (Base) Overheard(time.Duration, *route.Arrival) {}

// Sending changes nothing.
func (Base) Sending(*frame.Packet, frame.NodeID) bool { return false }

// Advertise adds nothing.
func (Base) Advertise(_ time.Duration, field []byte, _ int) []byte { return field }

// Advertised does nothing.
func (Base) Advertised(time.Duration, *neighbor.Neighbor, *frame.Beacon) {}

// Atlas is nil.
func (Base) Atlas() *atlas.Atlas { return nil }

// Review does nothing.
func (Base) Review(time.Duration) {}
