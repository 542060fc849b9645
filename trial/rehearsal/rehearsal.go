// Package rehearsal runs a testbed as a field trial is run: recorded in a store, and shown on the
// dashboard.
package rehearsal

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/sim"
	"github.com/dipper-radio/dipper/sim/metrics"
	"github.com/dipper-radio/dipper/sim/testbed"
	"github.com/dipper-radio/dipper/trial"
	"github.com/dipper-radio/dipper/trial/dashboard"
	"github.com/dipper-radio/dipper/trial/store"
)

// Options adds to a testbed's. Run is its observer.
type Options struct {
	testbed.Options

	Browsers net.Listener       // for the dashboard
	Operator ed25519.PrivateKey // starts the flows of real nodes
	Capture  *sim.Capture       // may be nil; Run closes it
}

type rehearsal struct {
	Options
	experiment *sim.Experiment
	testbed    *testbed.Testbed
	store      *store.Store
	info       store.Info
	dashboard  *dashboard.Dashboard
	field      *field // nil without real nodes
	attacked   bool

	// later takes the writes that wait for the disk, which the channel must not.
	later chan func() error
}

// Run plays a scenario, and leaves its store and results in the directory. The result is nil if
// the run never started.
func Run(ctx context.Context, e *sim.Experiment, o Options) (_ *testbed.Result, err error) {
	r := &rehearsal{Options: o, experiment: e, later: make(chan func() error, 4096)}
	r.Observer = r
	if o.Capture != nil {
		r.OnTransmission = o.Capture.Transmitted
		defer func() { err = errors.Join(err, o.Capture.Close()) }()
	}
	if r.testbed, err = testbed.New(e, r.Options.Options); err != nil {
		return nil, err
	}
	r.testbed.Inspect(r.describe)
	if err := os.WriteFile(filepath.Join(o.Dir, sim.ScenarioFile), []byte(r.info.Source), 0o644); err != nil {
		return nil, err
	}
	if r.store, err = store.Open(o.Dir); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, r.store.Close()) }()

	shown := r.info
	shown.Started = time.Now() // until the real start
	r.dashboard = dashboard.New(dashboard.Options{
		Info: shown, Length: e.Scenario.Duration, Secret: rand.Text(), Control: control{r.testbed}, Mark: r.store.Mark,
	})
	fmt.Fprintf(r.Story, "Dashboard  %s\n\n", r.dashboard.URL(r.Browsers.Addr()))

	ended, err := r.play(ctx)
	if r.info.Started.IsZero() {
		return nil, err
	}
	if planned := r.info.Started.Add(e.Scenario.Duration); planned.Before(ended) {
		ended = planned
	}
	result := r.testbed.Result()
	return &result, errors.Join(err, r.store.End(ended), result.Run.Save(o.Dir))
}

// play runs the testbed beside what serves it. If any of that fails, the run ends.
func (r *rehearsal) play(ctx context.Context) (ended time.Time, err error) {
	ctx, abort := context.WithCancel(ctx)
	serving, stop := context.WithCancel(context.Background())
	var group errgroup.Group
	serve := func(task func() error) {
		group.Go(func() error {
			defer abort()
			return task()
		})
	}
	serve(func() error { return r.dashboard.Serve(serving, r.Browsers) })
	serve(func() error {
		select {
		case <-r.store.Failed():
			return errors.New("the run cannot be recorded")
		case <-serving.Done():
			return nil
		}
	})
	serve(func() (err error) {
		for write := range r.later {
			err = cmp.Or(err, write())
		}
		return err
	})
	if len(r.experiment.Scenario.Nodes.Real) > 0 {
		r.field = r.newField()
		serve(func() error {
			r.field.Run(serving)
			r.field.Forget()
			return nil
		})
	}

	err, ended = r.testbed.Run(ctx), time.Now()
	if r.field != nil && !r.info.Started.IsZero() {
		r.collect()
	}
	close(r.later)
	abort()
	stop()
	return ended, errors.Join(err, group.Wait())
}

func (r *rehearsal) describe(w *sim.World) {
	s, emission := w.Scenario, &w.Template.Emission
	r.info = store.Info{
		Title: s.Name, Network: r.Network, Warmup: s.Warmup, Deadline: s.Deadline, Source: string(s.YAML()),
		Positions: map[frame.NodeID]hal.Position{}, Region: w.Template.Region.Name,
		Profile: &emission.Profile, Channels: emission.Channels, Power: new(w.Power()),
	}
	for _, id := range w.Nodes() {
		r.info.Positions[id] = w.Position(id)
	}
}

func (r *rehearsal) Start(epoch time.Time) {
	r.info.Started = epoch
	if r.Capture != nil {
		r.Capture.Epoch = epoch
	}
	r.dashboard.Begin(epoch)
	if r.field != nil {
		r.field.Order(trial.Orders{Parts: r.field.parts, Start: epoch})
	}
	r.later <- func() error { return r.store.Describe(r.info) }
	r.markSoon(store.Mark{At: epoch, Text: metrics.Before, Phase: true})
}

func (r *rehearsal) Record(record event.Record) {
	arrived := time.Now()
	if record.Radio == event.Simulated {
		arrived = record.Time // exact, even while the channel lags
		if record.Seq%32 == 1 {
			// This tells the timeline so.
			r.store.AddProbe(store.Probe{Node: record.Node, Boot: record.Boot, Mono: record.Mono, Asked: arrived, Answered: arrived})
		}
	}
	r.store.Add(record, arrived, nil)
	r.dashboard.Observe(record, arrived)
}

func (r *rehearsal) markSoon(m store.Mark) {
	r.dashboard.Marked(m)
	r.later <- func() error { return r.store.Mark(m) }
}

func (r *rehearsal) Jammer(at time.Duration, j testbed.Jammer, news string) {
	when := r.info.Started.Add(at)
	if j.On && !r.attacked {
		r.attacked = true
		r.markSoon(store.Mark{At: when, Text: metrics.Attack, Phase: true})
	}
	r.markSoon(store.Mark{At: when, Text: news, Jammer: &store.Jammer{ID: j.ID, On: j.On, Position: &j.At}})
}

func (r *rehearsal) Notice(notice string) { r.dashboard.Notify(notice) }

// control lets the dashboard work the testbed's jammers.
type control struct{ *testbed.Testbed }

func (c control) Jammers() (shown []dashboard.Jammer) {
	for _, j := range c.Testbed.Jammers() {
		shown = append(shown, dashboard.Jammer{ID: j.ID, At: j.At, On: j.On})
	}
	return shown
}
