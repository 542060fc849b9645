// Package mesh is the protocol core: one node as a state machine with no goroutine, clock or I/O.
//
// A host tells the [Node] what happened, with the time since the node's start, and the node says
// what to do through [Host]. After any call the host asks [Node.Deadline] when to call
// [Node.Wake]. Times never go back.
package mesh

import (
	"cmp"
	"math/rand/v2"
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/hop"
	"github.com/dipper-radio/dipper/agent/jam"
	"github.com/dipper-radio/dipper/agent/mac"
	"github.com/dipper-radio/dipper/agent/neighbor"
	"github.com/dipper-radio/dipper/agent/policy"
	"github.com/dipper-radio/dipper/agent/route"
	"github.com/dipper-radio/dipper/agent/spectrum"
	"github.com/dipper-radio/dipper/hal"
)

// Node is one member of a mesh.
type Node struct {
	mac       *mac.MAC
	neighbors *neighbor.Table
	spectrum  *spectrum.Spectrum
	arrival   *route.Arrival
	choresAt  time.Duration
	router    route.Router
	maxLife   time.Duration // of another's packet
	counters  event.Counters

	host   Host
	config Config
	source rand.PCG
	rand   rand.Rand
	pace   time.Duration
	job    mac.Job

	control control
	traffic traffic
	chores  chores
	guard   guard
}

// parts is the node as its parts see it, so that what they call stays out of the host's sight.
type parts struct{ *Node }

// New starts a node at time zero. The radio is listening on the first channel.
func New(config Config, host Host) *Node {
	n := &Node{config: config, host: host, source: *rand.NewPCG(config.Seed, uint64(config.ID))}
	n.rand = *rand.New(&n.source)
	c := &n.config
	c.Lifetime = cmp.Or(c.Lifetime, DefaultLifetime)
	n.maxLife = max(c.Lifetime, DefaultLifetime)
	c.Beacon = cmp.Or(c.Beacon, BeaconPeriod(&c.Profile, c.Limiter.Share(c.Channels[0])))
	n.pace = c.Profile.SendTime(typicalFrame) + c.Profile.Slack + c.Profile.AccessDelay()

	if c.Shared == nil {
		c.Shared = new(Shared)
	}
	n.arrival = &c.Shared.arrival
	n.neighbors = neighbor.New(neighbor.Config{
		ID: c.ID, Key: c.Key, Inbox: &c.Shared.inbox, Profile: &c.Profile, Period: c.Beacon,
		Counters: &n.counters, Listener: parts{n},
	})
	var hopper hop.Hopper
	if c.Hopper != nil && len(c.Channels) > 1 {
		hopper = c.Hopper(hop.Env{
			Key: c.Key, Profile: &c.Profile, Radio: c.Radio, Channels: c.Channels, Neighbors: n.neighbors,
			Rand: &n.rand, Node: parts{n}, Pace: n.pace, Beacon: c.Beacon,
		})
	}
	n.spectrum = spectrum.New(spectrum.Config{
		Profile: &c.Profile, Channels: c.Channels, Hopper: hopper, Radio: c.Radio, Detector: c.Detector,
		Saved: c.Saved[savedFloors], Listener: parts{n},
	})
	n.mac = mac.New(mac.Config{
		ID: c.ID, Profile: &c.Profile, Limiter: c.Limiter, Handshake: c.Handshake, Rand: &n.rand, Counters: &n.counters,
		Sealer: frame.NewSealer(c.Key, c.ID, c.Boot, c.Shared.inbox.Ciphers), Spectrum: n.spectrum, Neighbors: n.neighbors,
		Hopper: hopper, Radio: host, Client: parts{n},
	})
	n.startTraffic()
	n.startControl()
	n.startChores()
	n.startGuard()
	n.Use(0, c.Router, c.Policy)
	return n
}

// Use changes the routing method and the policy. Either may be nil, to keep the one in use.
func (n *Node) Use(now time.Duration, router func(route.Env) route.Router, chooser func(policy.Env) policy.Policy) {
	if chooser != nil && n.mac.Adopt(now, chooser, policy.Env{Rand: &n.rand, Saved: n.config.Saved[savedPolicy]}).Bystander {
		router = route.Bystander
	}
	if router != nil {
		n.router = router(route.Env{
			ID: n.config.ID, Profile: &n.config.Profile, Neighbors: n.neighbors, Rand: &n.rand, Node: parts{n},
			Pace: n.pace, Beacon: n.config.Beacon,
			Battery: &n.guard.battery, Accuses: n.guard.docket.Accuses, Atlas: n.guard.Atlas(),
		})
		n.guard.Routing(n.router)
		n.router.LinksChanged(now)
		parts{n}.Retry(now)
	}
}

// Received takes a frame, or the news of a damaged one. The frame is not changed.
func (n *Node) Received(now time.Duration, rx hal.Reception) {
	observed := jam.Frame{Fate: jam.Heard, Margin: n.neighbors.Margin(rx.Level)}
	if rx.Damaged {
		n.counters.Damaged++
		observed.Fate = jam.Damaged
		n.spectrum.Observed(now, observed)
		return
	}
	header, _ := frame.ReadHeader(rx.Frame) // a malformed frame is from nobody, and is rejected as a stranger's
	if header.Kind == frame.KindBeacon && frame.BootOf(rx.Frame) == n.mac.Sealer.Boot() {
		// The node would answer its own challenge, and take itself for a twin.
		n.counters.Replayed++
		return
	}
	if n.neighbors.Skips(now, header) {
		n.counters.Skipped++
		return
	}
	heard, standing := n.neighbors.Receive(now, header, &rx)
	if standing == neighbor.Rejected {
		observed.Fate = jam.Foreign
	}
	n.spectrum.Observed(now, observed)
	if n.mac.Hopper != nil && heard != nil {
		n.mac.Hopper.Heard(now, now-n.config.Profile.SendTime(len(rx.Frame)), heard, standing)
	}
	if standing != neighbor.Trusted {
		return
	}
	n.arrival.Level, n.arrival.SNR = rx.Level, rx.SNR
	n.mac.Received(now, heard)
	switch {
	case heard.Kind == frame.KindBeacon:
		n.router.Advertised(now, heard.Sender, heard.Beacon.Routing)
		n.guard.heardBeacon(now, heard)
	case heard.Kind == frame.KindUpdate:
		n.router.Advertised(now, heard.Sender, heard.Body)
	case heard.Kind == frame.KindData && heard.To == frame.Everyone:
		n.take(now, heard)
	case heard.Kind == frame.KindData && heard.To != n.mac.ID:
		n.overhear(now, heard)
	}
}

// Transmitted ends the transmission under way.
func (n *Node) Transmitted(now time.Duration, outcome Outcome) { n.mac.Transmitted(now, outcome) }

// Tuned ends a tuning. If the radio has arrived, the reading is its first valid one there.
func (n *Node) Tuned(now time.Duration, arrived bool, reading hal.Reading) {
	n.mac.Tuned(now, arrived, reading)
}

// Sampled takes readings of the tuned channel, made every [Node.SamplePeriod] while the radio was
// not transmitting. A host may hold them back for ten periods, to merge and batch them.
func (n *Node) Sampled(now time.Duration, runs ...jam.Run) { n.spectrum.Sampled(now, runs...) }

// SamplePeriod is how often the node wants the channel read at present.
func (n *Node) SamplePeriod() time.Duration { return n.spectrum.SamplePeriod() }

// Wake lets the node do what is due.
func (n *Node) Wake(now time.Duration) {
	if now >= n.choresAt {
		n.doChores(now)
	}
	n.mac.Wake(now)
}

// Deadline is when the node next needs [Node.Wake].
func (n *Node) Deadline() time.Duration { return min(n.mac.Deadline(), n.choresAt) }

// Moved gives the node its position.
func (n *Node) Moved(_ time.Duration, to hal.Position) {
	n.neighbors.Self.Located, n.neighbors.Self.Position = true, to
}

// RadioFailed stops the node from using the radio. A transmission under way has been ended first.
func (n *Node) RadioFailed(now time.Duration, fault error) {
	n.spectrum.Failed(fault)
	n.mac.Stop(now)
}

// RadioRestored says that the radio is listening again, on the first channel.
func (n *Node) RadioRestored(now time.Duration, radio hal.Capabilities) {
	n.spectrum.Restored(radio)
	n.mac.Resume(now)
	n.retryAll(now)
	n.announce(now, 1)
}

func (n parts) Report(e event.Event) { n.host.Report(e) }

func (n parts) LinksChanged(now time.Duration) { n.router.LinksChanged(now) }

func (n parts) AirChanged(now time.Duration, air neighbor.Air) {
	if n.neighbors.SetAir(now, air) {
		n.announce(now, 1)
	}
}

// Next sends control frames first: without them the data would soon have nowhere to go.
func (n parts) Next(now time.Duration) (*mac.Job, time.Duration) {
	if n.nextControl(now) {
		return &n.job, now
	}
	ready, later := n.nextPacket(now)
	if ready {
		return &n.job, now
	}
	return nil, min(later, n.control.due())
}

func (n parts) Finished(now time.Duration, result mac.Result) {
	if n.job.Kind == frame.KindData {
		n.packetFinished(now, result)
	} else {
		n.controlFinished(now)
	}
}
