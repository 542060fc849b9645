package testbed

import (
	"slices"
	"time"

	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/virtual"
	"github.com/dipper-radio/dipper/sim"
)

const (
	// A forecast covers the horizon, and is renewed long before that runs out.
	horizon    = 500 * time.Millisecond
	renewEvery = 100 * time.Millisecond
	finestStep = 250 * time.Microsecond

	// Traffic is told again when its power has changed by this share.
	trafficTolerance = 0.02
)

// antenna is a remote node's place on the channel, whether or not the node is connected.
type antenna struct {
	id    frame.NodeID
	port  *sim.Port
	guest *virtual.Guest // nil while the node is away
	seen  bool

	listening bool
	frequency hal.Hertz // the last that it listened on

	// What the guest knows.
	told     hal.Reading
	revision int
	renewAt  time.Duration
}

func (t *Testbed) newAntenna(id frame.NodeID) *antenna {
	a := &antenna{id: id, port: t.world.Port(id)}
	a.port.OnArrival = func(arrival virtual.Arrival) {
		if a.guest != nil {
			a.guest.Deliver(arrival)
		}
	}
	return a
}

// antenna finds that of a remote node.
func (t *Testbed) antenna(id frame.NodeID) *antenna {
	return t.antennas[slices.IndexFunc(t.antennas, func(a *antenna) bool { return a.id == id })]
}

func (a *antenna) listen(tuning virtual.Tuning) {
	a.port.Listen(tuning)
	a.listening, a.told.Level = tuning.Frequency != 0, hal.UnknownLevel()
	if a.listening && tuning.Frequency != a.frequency {
		a.frequency, a.renewAt = tuning.Frequency, 0
	}
}

// refresh tells a node what its antenna reads, as far as that is news.
func (t *Testbed) refresh(a *antenna) {
	if !a.listening || !t.running() {
		return
	}
	if now := t.world.Now(); now >= a.renewAt || a.revision != a.port.Revision() {
		a.forecast(now)
	}
	traffic := a.port.Traffic()
	is, was := traffic.Level.Milliwatts(), a.told.Level.Milliwatts()
	if same := max(is-was, was-is) <= trafficTolerance*was; !same || traffic.Receiving != a.told.Receiving {
		a.told = traffic
		a.guest.Tell(traffic)
	}
}

func (a *antenna) forecast(now time.Duration) {
	var steps []virtual.Step
	at := now
	for at < now+horizon {
		level, until := a.port.Background(at)
		steps = append(steps, virtual.Step{After: at - now, Level: level})
		at = max(until, at+finestStep)
	}
	a.guest.Forecast(steps)
	a.revision, a.renewAt = a.port.Revision(), max(at-horizon, now)+renewEvery
}
