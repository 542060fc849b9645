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
	outlooks []outlook
}

// outlook is a channel that is forecast to a guest. Each of the network's is, listened to or not,
// since a hopping node reads a channel sooner than a message could come back.
type outlook struct {
	frequency hal.Hertz
	renewAt   time.Duration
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
	if a.listening {
		a.frequency = tuning.Frequency
		a.foresee(a.frequency)
	}
}

func (a *antenna) foresee(frequency hal.Hertz) {
	if !slices.ContainsFunc(a.outlooks, func(o outlook) bool { return virtual.SameChannel(o.frequency, frequency) }) {
		a.outlooks = append(a.outlooks[:min(len(a.outlooks), virtual.MaxForecasts-1)], outlook{frequency: frequency})
	}
}

// welcome starts afresh with a guest that knows nothing.
func (a *antenna) welcome(guest *virtual.Guest, channels []hal.Hertz) {
	a.guest, a.seen, a.outlooks = guest, true, nil
	for _, frequency := range channels {
		a.foresee(frequency)
	}
}

// refresh tells a node what its antenna reads, as far as that is news.
func (t *Testbed) refresh(a *antenna) {
	if !a.listening || !t.running() {
		return
	}
	now, revision := t.world.Now(), a.port.Revision()
	for i := range a.outlooks {
		if o := &a.outlooks[i]; now >= o.renewAt || a.revision != revision {
			a.forecast(now, o)
		}
	}
	a.revision = revision
	traffic := a.port.Traffic()
	is, was := traffic.Level.Milliwatts(), a.told.Level.Milliwatts()
	if same := max(is-was, was-is) <= trafficTolerance*was; !same || traffic.Receiving != a.told.Receiving {
		a.told = traffic
		a.guest.Tell(a.frequency, traffic)
	}
}

func (a *antenna) forecast(now time.Duration, o *outlook) {
	var steps []virtual.Step
	at := now
	for at < now+horizon {
		level, until := a.port.Background(at, o.frequency)
		steps = append(steps, virtual.Step{After: at - now, Level: level})
		at = max(until, at+finestStep)
	}
	a.guest.Forecast(o.frequency, steps)
	o.renewAt = max(at-horizon, now) + renewEvery
}
