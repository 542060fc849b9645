package rehearsal

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/plan"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/sim"
	"github.com/dipper-radio/dipper/sim/testbed"
	"github.com/dipper-radio/dipper/trial"
	"github.com/dipper-radio/dipper/trial/dashboard"
)

const (
	collectLimit = 15 * time.Second
	collectEvery = 100 * time.Millisecond
)

// field is the real nodes. They are steered and recorded through the broker, as in a trial.
type field struct {
	*trial.Recorder
	parts map[frame.NodeID]*plan.Part
}

func (r *rehearsal) newField() *field {
	f, id := &field{}, "testbed-"+rand.Text()
	r.testbed.Inspect(func(w *sim.World) { f.parts = partsOf(w, id) })
	f.Recorder = trial.NewRecorder(trial.RecorderConfig{
		Broker: r.Broker, Network: r.Network, Session: id, Store: r.store, Watcher: watcher{r.dashboard, r.testbed},
		Operator: r.Operator, Since: time.Now(), Only: r.experiment.Scenario.Nodes.Real, Log: r.Log,
	})
	f.Order(trial.Orders{Parts: f.parts})
	return f
}

// partsOf gives each real node the scenario's methods, position and flows. Jammers reach it over
// the channel instead, where users can move them.
func partsOf(w *sim.World, id string) map[frame.NodeID]*plan.Part {
	s, parts := w.Scenario, map[frame.NodeID]*plan.Part{}
	methods := plan.Methods{Routing: s.Node.Routing, Policy: s.Node.Policy}
	for _, node := range s.Nodes.Real {
		parts[node] = &plan.Part{
			ID: id, Radio: plan.RadioOf(w.Template), Length: s.Duration + s.Deadline, Position: new(w.Position(node)),
			Stages: []plan.Stage{{Methods: methods}, {At: s.Duration, Methods: methods}},
		}
	}
	for _, flow := range w.Flows() {
		if part := parts[flow.From]; part != nil {
			part.Stages[0].Flows = append(part.Stages[0].Flows, plan.Flow{To: flow.To, Every: flow.Every, Bytes: flow.Bytes})
		}
	}
	return parts
}

// collect calls the real nodes off and waits for their last events. It names those that owe some.
func (r *rehearsal) collect() {
	r.field.Order(trial.Orders{Parts: r.field.parts, Over: true})
	ended, owing := time.Now(), slices.Clone(r.experiment.Scenario.Nodes.Real)
	ctx, cancel := context.WithTimeout(context.Background(), collectLimit)
	defer cancel()
	for slices.ContainsFunc(r.field.Online(), func(id frame.NodeID) bool { return slices.Contains(owing, id) }) &&
		hal.Sleep(ctx, collectEvery) == nil {
		owing = slices.DeleteFunc(owing, func(id frame.NodeID) bool {
			standing := r.field.Standing(id)
			return standing.Obeys && standing.Collected.After(ended)
		})
	}
	if len(owing) > 0 {
		fmt.Fprintf(r.Story, "The results may lack packets of real nodes %v; check their mqtt.url, network and operator.\n", owing)
	}
}

// watcher shows the real nodes' events, and counts them towards the results.
type watcher struct {
	*dashboard.Dashboard
	testbed *testbed.Testbed
}

func (w watcher) Observe(r event.Record, arrived time.Time) {
	w.Dashboard.Observe(r, arrived)
	w.testbed.Heard(r, arrived)
}
