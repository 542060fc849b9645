package testbed

import (
	"errors"
	"fmt"
	"math"

	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/sim"
	"github.com/dipper-radio/dipper/sim/scenario"
)

const (
	// maxDropped bounds the work that users can add to the channel: each jammer switched on counts.
	maxDropped = 200

	farthest hal.Meters = 1e7
)

var errNotRunning = errors.New("the testbed is not running")

// Jammer is a simulated jammer as a user sees it.
type Jammer struct {
	ID    int // from 1
	Kind  scenario.JammerKind
	At    hal.Position
	Power hal.DBm
	On    bool
}

// jammer keeps its id when it is switched off and on, which in the world takes a new one.
type jammer struct {
	*sim.Jammer
	id int
	on bool // as last told
}

func (j *jammer) view() Jammer {
	return Jammer{ID: j.id, Kind: j.Timeline.Spec.Kind, At: j.Position, Power: j.Timeline.Spec.Power, On: j.on}
}

func (t *Testbed) follow(j *sim.Jammer) {
	followed := &jammer{Jammer: j, id: len(t.jammers) + 1}
	t.jammers = append(t.jammers, followed)
	t.world.At(j.Timeline.Spec.Start, func() { t.notice(followed) })
	t.world.At(j.Timeline.Spec.Stop, func() { t.notice(followed) })
}

// notice tells of a jammer that has started or stopped.
func (t *Testbed) notice(j *jammer) {
	if j.on == j.Timeline.Active(t.world.Now()) {
		return
	}
	if j.on = !j.on; j.on {
		t.announce(j, fmt.Sprintf("(%s, %v) starts at %s", j.Timeline.Spec.Kind, j.Timeline.Spec.Power, where(j.Position)))
	} else {
		t.announce(j, "stops")
	}
}

func (t *Testbed) announce(j *jammer, news string) {
	t.story.tell(t.world.Now()) // so that what came before reads before
	news = fmt.Sprintf("simulated jammer %d %s", j.id, news)
	t.say("%s", news)
	t.options.Observer.Jammer(t.world.Now(), j.view(), news)
}

func where(p hal.Position) string { return fmt.Sprintf("[%.0fm, %.0fm]", float64(p.X), float64(p.Y)) }

// Jammers lists the jammers, on or off.
func (t *Testbed) Jammers() []Jammer {
	t.mu.Lock()
	defer t.mu.Unlock()
	views := make([]Jammer, len(t.jammers))
	for i, j := range t.jammers {
		views[i] = j.view()
	}
	return views
}

// AddJammer starts a constant jammer, as strong as the scenario's first or else as a node.
func (t *Testbed) AddJammer(at hal.Position) error {
	return t.steer(at, func() error {
		spec := scenario.Jammer{Kind: scenario.Constant, Power: t.world.Power()}
		if given := t.experiment.Scenario.Jammers; len(given) > 0 {
			spec.Power = given[0].Power
		}
		j, err := t.drop(spec, at)
		if err == nil {
			t.follow(j)
		}
		return err
	})
}

// MoveJammer puts a jammer elsewhere.
func (t *Testbed) MoveJammer(id int, to hal.Position) error {
	return t.steerJammer(id, to, func(j *jammer) error {
		j.Move(to)
		t.announce(j, "moves to "+where(to))
		return nil
	})
}

// SwitchJammer turns a jammer on or off, in place of what the scenario had in store for it.
func (t *Testbed) SwitchJammer(id int, on bool) error {
	return t.steerJammer(id, hal.Position{}, func(j *jammer) error {
		if on && j.on {
			return nil
		}
		old := j.Jammer
		if on {
			spec := old.Timeline.Spec
			spec.Start, spec.Stop = 0, 0
			fresh, err := t.drop(spec, old.Position)
			if err != nil {
				return err
			}
			j.Jammer = fresh
		}
		old.Stop()
		t.notice(j)
		return nil
	})
}

func (t *Testbed) drop(spec scenario.Jammer, at hal.Position) (*sim.Jammer, error) {
	if t.dropped == maxDropped {
		return nil, fmt.Errorf("one run can switch on %d jammers", maxDropped)
	}
	t.dropped++
	return t.world.AddJammer(spec, at)
}

func (t *Testbed) steerJammer(id int, at hal.Position, change func(*jammer) error) error {
	return t.steer(at, func() error {
		if id < 1 || id > len(t.jammers) {
			return fmt.Errorf("there is no jammer %d", id)
		}
		return change(t.jammers[id-1])
	})
}

func (t *Testbed) steer(at hal.Position, change func() error) (err error) {
	if reach := at.Distance(hal.Position{}); reach > farthest || math.IsNaN(float64(reach)) {
		return errors.New("that place is off the map")
	}
	err = errNotRunning
	t.act(func() {
		if t.running() {
			err = change()
			t.placeRealNodes()
		}
	})
	return err
}
