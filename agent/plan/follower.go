package plan

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/gps"
	"github.com/dipper-radio/dipper/agent/mesh"
	"github.com/dipper-radio/dipper/agent/state"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/virtual"
)

// Node is what a plan steers.
type Node interface {
	Now() time.Duration // since the node's start
	Radio() string
	MaxPayload() int
	Knows(Methods) error

	Use(Methods)
	Place(hal.Position)
	SetJammers([]virtual.Jammer)
	Offer(mesh.Message) (frame.PacketID, error)
	Report(event.Event)
}

// Follower carries out a node's part. Its methods are safe to call from any goroutine.
type Follower struct {
	node    Node
	state   *state.Dir
	machine func() Machine
	changed chan struct{}

	mu      sync.Mutex
	part    *Part // nil when there is none
	start   time.Duration
	timing  Timing
	gpsTime time.Time // of the start

	told  Progress        // without its ElapsedMS
	due   []time.Duration // for each flow of the present stage
	saved time.Duration
}

// NewFollower resumes any part that the state directory holds. [ThisMachine] is the usual machine.
func NewFollower(node Node, dir *state.Dir, machine func() Machine) *Follower {
	f := &Follower{node: node, state: dir, machine: machine, changed: make(chan struct{}, 1)}
	f.resume()
	return f
}

// Status says which plan a node holds, and at what monotonic time it starts or started.
type Status struct {
	ID      string `json:"id"`
	StartMS int64  `json:"start_mono_ms"`
	Timing  Timing `json:"timing"`
}

// Status is the zero value when there is no plan.
func (f *Follower) Status() Status {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.part == nil {
		return Status{}
	}
	return Status{f.part.ID, f.start.Milliseconds(), f.timing}
}

// Check says why the node could not follow a part.
func (f *Follower) Check(part *Part) error { return part.check(f.node) }

// Follow replaces any earlier part. The start is given by the node's monotonic clock, and by the
// operator's own in case the node reboots before it has had the time from GPS.
func (f *Follower) Follow(part *Part, start time.Duration, byOperator time.Time) error {
	if err := f.Check(part); err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.part, f.gpsTime = part, byOperator
	f.retime(start, ByOperator)
	f.keep()
	return nil
}

// Abandon stops a plan, if it is the one that the node holds.
func (f *Follower) Abandon(id string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.part != nil && f.part.ID == id {
		f.finish()
	}
}

const gpsTolerance = 2 * time.Second

// SawTime takes the time from a GPS receiver. While the node is sure of its place in the plan this
// tells it when the plan started, and after a reboot that tells it its place.
func (f *Follower) SawTime(fix gps.Fix) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.part == nil || fix.Time.IsZero() {
		return
	}
	now, mono := fix.TimeNear(f.gpsTime), f.node.Now()
	if f.timing == ByOperator {
		f.gpsTime = now.Add(f.start - mono)
		return
	}
	// A receiver gives wrong dates while it starts, and a checkpoint can only be behind.
	elapsed := now.Sub(f.gpsTime)
	plausible := elapsed >= mono-f.start-gpsTolerance && elapsed < f.part.Length+24*time.Hour
	if f.timing == ByCheckpoint && plausible {
		f.retime(mono-elapsed, ByGPS)
		f.checkpoint()
	}
}

func (f *Follower) retime(start time.Duration, timing Timing) {
	f.start, f.timing = start, timing
	if f.part.Position != nil {
		f.node.Place(*f.part.Position)
	}
	elapsed := f.node.Now() - start
	var jammers []virtual.Jammer
	for _, j := range f.part.Jammers {
		if j.Stop == 0 || j.Stop > f.part.Length {
			j.Stop = f.part.Length
		}
		if j.Start, j.Stop = j.Start-elapsed, j.Stop-elapsed; j.Stop > 0 {
			jammers = append(jammers, j)
		}
	}
	f.node.SetJammers(jammers)
	select {
	case f.changed <- struct{}{}:
	default:
	}
}

// Run follows parts until the context ends.
func (f *Follower) Run(ctx context.Context) {
	for {
		select {
		case <-time.After(f.advance()):
		case <-f.changed:
		case <-ctx.Done():
			f.mu.Lock()
			defer f.mu.Unlock()
			if f.part != nil {
				f.checkpoint()
			}
			return
		}
	}
}

// advance does what is due, and says how long there is until more is.
func (f *Follower) advance() time.Duration {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.part == nil {
		return time.Hour
	}
	now := f.node.Now()
	if now-f.start >= f.part.Length {
		f.finish()
		return time.Hour
	}
	if now >= f.saved+checkpointEvery {
		f.checkpoint()
	}
	next := min(f.saved+checkpointEvery, f.start+f.part.Length)
	begun := slices.IndexFunc(f.part.Stages, func(s Stage) bool { return f.start+s.At > now })
	if begun < 0 {
		begun = len(f.part.Stages)
	} else {
		next = min(next, f.start+f.part.Stages[begun].At)
	}
	var stage Stage
	if begun > 0 {
		stage = f.part.Stages[begun-1]
	}
	if f.enter(Progress{Plan: f.part.ID, Stage: begun, Methods: stage.Methods, Timing: f.timing}) || len(f.due) != len(stage.Flows) {
		f.due = f.due[:0]
		for _, flow := range stage.Flows {
			f.due = append(f.due, now+rand.N(flow.Every))
		}
	}
	for i, flow := range stage.Flows {
		if f.due[i] <= now {
			// The node reports the offer, and a refusal too.
			_, _ = f.node.Offer(mesh.Message{To: flow.To, Port: frame.FlowPort, Payload: make([]byte, flow.Bytes)})
			f.due[i] = max(f.due[i], now-flow.Every) + flow.Every/10*9 + rand.N(flow.Every/5)
		}
		next = min(next, f.due[i])
	}
	return next - now
}

// enter takes up a stage's methods and reports it, unless that has been done.
func (f *Follower) enter(p Progress) bool {
	if p == f.told {
		return false
	}
	if p.Methods != f.told.Methods {
		f.node.Use(p.Methods)
	}
	f.told = p
	p.ElapsedMS = (f.node.Now() - f.start).Milliseconds()
	f.node.Report(&p)
	return true
}

// finish gives the node back its own settings.
func (f *Follower) finish() {
	f.enter(Progress{Plan: f.part.ID, Ended: true, Timing: f.timing})
	f.node.SetJammers(nil)
	f.part = nil
	f.keep()
}
