package sim

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/virtual"
	"github.com/dipper-radio/dipper/sim/adversary"
	"github.com/dipper-radio/dipper/sim/air"
	"github.com/dipper-radio/dipper/sim/metrics"
	"github.com/dipper-radio/dipper/sim/scenario"
)

// Jammer is one jammer of a world. Change it only through its methods.
type Jammer struct {
	Position hal.Position
	Timeline *adversary.Timeline

	w        *World
	key      uint32
	source   *air.Source
	antennas []air.Antenna // of a jammer that listens
	stopped  func(at time.Duration)
}

// listener is an adversary that follows the traffic, with what reschedules it.
type listener struct {
	adversary.Listener
	reschedule func()
}

// Each kind of site has its own range of keys, so that adding one leaves the others' shadowing.
const (
	jammerKeys = (iota + 1) << 24
	eavesdropperKeys
	foreignKeys
)

func (w *World) addAdversaries() {
	for i, spec := range w.Scenario.Jammers {
		random := Stream(w.seed, "jammers", i)
		for range max(1, spec.Count) {
			at := w.boundary.at(anyAngle(random))
			if spec.At != nil {
				at = *spec.At
			}
			w.addJammer(spec, at, w.recordings[i])
		}
	}
	random := Stream(w.seed, "eavesdroppers", 0)
	for i := range w.Scenario.Eavesdroppers.Count {
		site := air.Site{Key: eavesdropperKeys + uint32(i), At: w.boundary.at(anyAngle(random)), Group: air.Hostile}
		w.spies = append(w.spies, adversary.NewEavesdropper(w.medium, site, w.Template.Emission.Channels))
		w.spying = w.collector.Share("eavesdrop_failed")
	}
	for i := range w.Scenario.ForeignLinks.Count {
		w.addForeignLink(i)
	}
}

// addForeignLink puts the receiver along the boundary, as far off as leaves the link a margin.
func (w *World) addForeignLink(i int) {
	const margin hal.DB = 6
	spec, emission := w.Scenario.ForeignLinks, &w.Template.Emission
	random := Stream(w.seed, "foreign links", i)
	angle := anyAngle(random)
	to := air.Site{Key: foreignKeys + 2*uint32(i) + 1, Group: air.Hostile}
	from := w.medium.Add(air.Site{Key: to.Key - 1, At: w.boundary.at(angle), Group: air.Hostile, Peer: to.Key})
	for arc := math.Pi / 3; arc > 1e-6; arc *= 0.9 {
		to.At = w.boundary.at(angle + arc)
		if spec.Power.Plus(w.medium.Gain(from, to)).Over(emission.Profile.Sensitivity()) >= margin {
			break
		}
	}
	tuning := virtual.Tuning{Frequency: emission.Channels[i%len(emission.Channels)], Waveform: emission.Profile.Waveform()}
	tuning.Waveform.Variant = foreignKeys + uint32(i)
	link := &adversary.ForeignLink{
		Spec: spec, Medium: w.medium, From: from, To: w.medium.Add(to), Tuning: tuning, Random: random,
		Ended: w.collector.Share("red_jammed").Try,
	}
	link.Start()
	w.drive(link)
}

// drive wakes an actor at its deadlines, and returns what to call when the deadline may have moved.
func (w *World) drive(actor adversary.Actor) (reschedule func()) {
	var t timer
	reschedule = func() { w.queue.set(t, momentOf(max(w.now, actor.Deadline()), deciding)) }
	t = w.queue.add(fireFunc(func() {
		actor.Wake(w.now)
		reschedule()
	}))
	reschedule()
	return reschedule
}

// Jammers lists every jammer, those that have stopped included.
func (w *World) Jammers() []*Jammer { return w.jammers }

// AddJammer adds one jammer, which starts no earlier than now. It ignores Count and At.
func (w *World) AddJammer(spec scenario.Jammer, at hal.Position) (*Jammer, error) {
	switch {
	case spec.Kind == scenario.Pulse && spec.Period <= 0:
		return nil, errors.New("a pulse jammer needs a period")
	case (spec.Kind == scenario.Sweep || spec.Kind == scenario.Chaser) && spec.Dwell <= 0:
		return nil, fmt.Errorf("a %s jammer needs a dwell", spec.Kind)
	}
	recording, err := w.recordingOf("jammers", spec)
	if err != nil {
		return nil, err
	}
	spec.Start = max(spec.Start, w.now)
	w.collector.Attacked(spec.Start)
	return w.addJammer(spec, at, recording), nil
}

func (w *World) addJammer(spec scenario.Jammer, at hal.Position, recording *adversary.Recording) *Jammer {
	channels := w.Template.Emission.Channels
	j := &Jammer{Position: at, Timeline: adversary.NewTimeline(spec, channels, recording), w: w, key: jammerKeys + uint32(len(w.jammers))}
	w.jammers = append(w.jammers, j)
	w.changeBackground(func() { j.source = w.medium.AddSource(j.site(), j.Timeline) })

	listen := func(build func(air.Antenna) adversary.Listener) {
		antenna := w.medium.Add(j.site())
		l := build(antenna)
		j.antennas, w.listeners = append(j.antennas, antenna), append(w.listeners, &listener{l, w.drive(l)})
	}
	switch spec.Kind {
	case scenario.Chaser:
		listen(func(a air.Antenna) adversary.Listener {
			return adversary.NewChaser(j.Timeline, w.medium, a, w.changeBackground)
		})
	case scenario.Reactive:
		random := Stream(w.seed, "reactive", len(w.jammers))
		for _, channel := range channels[:j.Timeline.Spec.Covers] {
			listen(func(a air.Antenna) adversary.Listener {
				return adversary.NewReactive(j.Timeline, w.medium, a, channel, random)
			})
		}
	}
	j.stopped = w.collector.Jamming(spec.Start)
	j.stopped(j.Timeline.Spec.Stop)
	w.At(spec.Start, w.noteExposures)
	return j
}

func (j *Jammer) site() air.Site { return air.Site{Key: j.key, At: j.Position, Group: air.Hostile} }

// GainTo is the true mean gain from the jammer to a node.
func (j *Jammer) GainTo(id frame.NodeID) hal.DB {
	return j.w.medium.Gain(j.w.byID[id].antenna, j.site())
}

// LevelAt is the jammer's level at a node while it radiates.
func (j *Jammer) LevelAt(id frame.NodeID) hal.DBm { return j.Timeline.Spec.Power.Plus(j.GainTo(id)) }

// Move puts the jammer elsewhere.
func (j *Jammer) Move(to hal.Position) {
	j.Position = to
	j.w.changeBackground(func() { j.w.medium.MoveSource(j.source, to) })
	for _, a := range j.antennas {
		j.w.medium.Move(a, to)
	}
	j.w.noteExposures()
}

// Stop silences the jammer for good.
func (j *Jammer) Stop() {
	spec := &j.Timeline.Spec
	j.w.changeBackground(func() { spec.Stop = min(spec.Stop, j.w.now) })
	j.stopped(spec.Stop)
}

// changeBackground alters a timeline. Nodes first take the samples that are due under the old one.
func (w *World) changeBackground(apply func()) {
	for _, s := range w.stations {
		s.catchUp()
	}
	apply()
	w.medium.Refresh()
	for _, s := range w.stations {
		if s.node != nil {
			s.stir()
			s.leave()
		} else if s.port != nil {
			s.port.changing()
		}
	}
}

func (w *World) noteExposures() {
	for _, s := range w.stations {
		w.noteExposure(s)
	}
}

// noteExposure records a node that the active jammers hit hard enough to owe an alarm.
func (w *World) noteExposure(s *station) {
	var total hal.Milliwatts
	for _, j := range w.jammers {
		if j.Timeline.Active(w.now) && j.Timeline.Threatens(s.tuning.Frequency) {
			total += j.LevelAt(s.id).Milliwatts()
		}
	}
	if (s.node != nil || s.port != nil) && s.vampire == nil && total.DBm().Over(w.Template.Emission.Profile.NoiseFloor) >= metrics.ExposureMargin {
		w.collector.Exposed(w.now, s.id)
	}
}
