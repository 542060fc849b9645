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
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/sim"
	"github.com/dipper-radio/dipper/sim/metrics"
	"github.com/dipper-radio/dipper/sim/testbed"
	"github.com/dipper-radio/dipper/trial/dashboard"
	"github.com/dipper-radio/dipper/trial/store"
)

// Options adds to a testbed's. Run is its observer.
type Options struct {
	testbed.Options

	Dashboard net.Listener
	Operator  ed25519.PrivateKey // starts the flows of real nodes
	Capture   *sim.Capture       // may be nil; Run closes it
}

type rehearsal struct {
	Options
	experiment *sim.Experiment
	testbed    *testbed.Testbed
	store      *store.Store
	info       store.Info

	dashboard atomic.Pointer[dashboard.Dashboard] // nil until the start
	started   chan struct{}
	attacked  bool

	// later takes the writes that wait for the disk, which the channel must not.
	later chan func() error
}

// Run plays a scenario, and leaves its store and results in the directory. The result is nil if
// the run never started.
func Run(ctx context.Context, e *sim.Experiment, o Options) (_ *testbed.Result, err error) {
	r := &rehearsal{Options: o, experiment: e, started: make(chan struct{}), later: make(chan func() error, 4096)}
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

	result, err := r.play(ctx)
	if r.info.Started.IsZero() {
		return nil, err
	}
	ended := r.info.Started.Add(min(time.Since(r.info.Started), e.Scenario.Duration))
	return &result, errors.Join(err, r.store.End(ended), result.Run.Save(o.Dir))
}

// play runs the testbed beside what serves it. If one fails, all stop.
func (r *rehearsal) play(ctx context.Context) (result testbed.Result, err error) {
	serving, stop := context.WithCancel(ctx)
	group, serving := errgroup.WithContext(serving)
	group.Go(func() error {
		select {
		case <-r.started:
			return r.dashboard.Load().Serve(serving, r.Dashboard)
		case <-serving.Done():
			return nil
		}
	})
	group.Go(func() error {
		select {
		case <-r.store.Failed():
			return errors.New("the run cannot be recorded")
		case <-serving.Done():
			return nil
		}
	})
	group.Go(func() (err error) {
		for write := range r.later {
			err = cmp.Or(err, write())
		}
		return err
	})
	result, err = r.testbed.Run(serving)
	close(r.later)
	stop()
	return result, errors.Join(err, group.Wait())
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
	d := dashboard.New(dashboard.Options{
		Info: r.info, Length: r.experiment.Scenario.Duration, Secret: rand.Text(), Control: control{r.testbed}, Mark: r.store.Mark,
	})
	r.dashboard.Store(d)
	close(r.started)
	fmt.Fprintf(r.Story, "Dashboard  %s\n\n", d.URL(r.Dashboard.Addr()))
	r.later <- func() error { return r.store.Describe(r.info) }
	r.markSoon(store.Mark{At: epoch, Text: metrics.Before, Phase: true})
}

func (r *rehearsal) Record(record event.Record) {
	arrived := time.Now()
	if record.Radio == event.Simulated {
		arrived = record.Time // exact, even while the channel lags
	}
	r.store.Add(record, arrived, nil)
	if d := r.dashboard.Load(); d != nil {
		d.Observe(record, arrived)
	}
}

func (r *rehearsal) markSoon(m store.Mark) {
	r.dashboard.Load().Marked(m)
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

func (r *rehearsal) Notice(notice string) { r.dashboard.Load().Notify(notice) }

// control lets the dashboard work the testbed's jammers.
type control struct{ *testbed.Testbed }

func (c control) Jammers() (shown []dashboard.Jammer) {
	for _, j := range c.Testbed.Jammers() {
		shown = append(shown, dashboard.Jammer{ID: j.ID, At: j.At, On: j.On})
	}
	return shown
}
