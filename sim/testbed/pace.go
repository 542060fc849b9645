package testbed

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/hal"
)

const (
	// stride is the most that the world moves while it keeps others waiting.
	stride = 20 * time.Millisecond

	tellEvery = 500 * time.Millisecond

	// The testbed complains when it is tooFarBehind, and again at each doubling.
	tooFarBehind = time.Second

	agentStartLimit = time.Minute

	// lastWord lets the news of a remote node's last packet come in.
	lastWord = 500 * time.Millisecond
)

// pace is how the world is keeping up with the clock.
type pace struct {
	told       time.Duration
	complainAt time.Duration
}

// gather waits for the remote nodes to join.
func (t *Testbed) gather(ctx context.Context) error {
	began := time.Now()
	for said := 0; ; {
		t.mu.Lock()
		emulated, field := t.absent(event.Emulated), t.absent(event.Real)
		waited := time.Since(began)
		ready := len(emulated) == 0 && (len(field) == 0 || waited >= t.options.Wait)
		if ready && len(field) > 0 {
			t.say("starting without real %s", nameNodes(field))
		} else if len(field) > 0 && len(field) != said {
			t.say("waiting up to %v for real %s", (t.options.Wait - waited).Round(time.Second), nameNodes(field))
			said = len(field)
		}
		t.mu.Unlock()
		switch {
		case ready:
			return nil
		case len(emulated) > 0 && waited > max(agentStartLimit, t.options.Wait):
			return fmt.Errorf("emulated %s did not join the channel; see the logs in %s", nameNodes(emulated), t.options.Dir)
		case hal.Sleep(ctx, stride) != nil:
			return errors.New("stopped before the start")
		}
	}
}

func (t *Testbed) absent(kind event.Radio) (ids []frame.NodeID) {
	for _, a := range t.antennas {
		if a.guest == nil && t.Kind(a.id) == kind {
			ids = append(ids, a.id)
		}
	}
	return ids
}

// play keeps the world at the clock's time until it has finished.
func (t *Testbed) play(ctx context.Context) {
	t.mu.Lock()
	t.begin()
	t.mu.Unlock()
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-timer.C:
		case <-t.poke:
		}
		t.mu.Lock()
		t.advance()
		finished := t.chores()
		wake := t.epoch.Add(t.nextWake())
		t.mu.Unlock()
		if finished {
			return
		}
		timer.Reset(time.Until(wake))
	}
}

func (t *Testbed) begin() {
	t.epoch, t.pace.complainAt = time.Now(), tooFarBehind
	t.options.Observer.Start(t.epoch)
	f := &t.fidelity
	t.say("%d nodes start: %d simulated, %d emulated, %d real", f.Simulated+f.Emulated+f.Real, f.Simulated, f.Emulated, f.Real)
	t.world.At(t.experiment.Scenario.Duration, func() { t.say("the flows end") })
	t.publishEarlyRecords()
	t.placeRealNodes()
}

func (t *Testbed) running() bool { return !t.epoch.IsZero() && !t.over }

// advance brings the world towards the present.
func (t *Testbed) advance() {
	if t.running() {
		t.world.RunUntil(min(time.Since(t.epoch), t.world.Now()+stride))
	}
	for _, a := range t.antennas {
		t.refresh(a)
	}
}

// act changes the world from outside, at the present time.
func (t *Testbed) act(change func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.advance()
	change()
	select {
	case t.poke <- struct{}{}:
	default:
	}
}

func (t *Testbed) behind() time.Duration { return time.Since(t.epoch) - t.world.Now() }

// nextWake is exact only while a remote node could tell.
func (t *Testbed) nextWake() time.Duration {
	wake := t.world.Now() + stride/2
	for _, a := range t.antennas {
		if a.guest != nil {
			return min(wake, t.world.Next())
		}
	}
	return wake
}

// chores does what is due only now and then, and reports whether the run has finished.
func (t *Testbed) chores() (finished bool) {
	now, behind := t.world.Now(), t.behind()
	t.fidelity.Behind = max(t.fidelity.Behind, behind.Round(time.Millisecond).Seconds())
	if behind >= t.pace.complainAt {
		t.pace.complainAt = 2 * behind
		notice := fmt.Sprintf("this machine cannot keep real time, and the channel is %v behind; use fewer nodes or flows, or 'dipper sim'",
			behind.Round(100*time.Millisecond))
		t.say("%s", notice)
		t.options.Observer.Notice(notice)
	} else if behind < stride && t.pace.complainAt > tooFarBehind {
		t.pace.complainAt = tooFarBehind
		t.say("the channel is back in real time")
		t.options.Observer.Notice("")
	}
	if now-t.pace.told < tellEvery {
		return false
	}
	t.pace.told = now.Truncate(tellEvery)
	for _, r := range t.field.news(t.epoch) {
		t.story.observe(r.Node, r.Event)
	}
	t.story.tell(now)
	if s := t.experiment.Scenario; s.Nodes.Mobility.Brownian > 0 {
		t.moveAgents()
		t.placeRealNodes()
	}
	return now >= t.earliestEnd() && t.world.Finished()
}

func (t *Testbed) earliestEnd() time.Duration {
	switch s := t.experiment.Scenario; {
	case t.fidelity.Real > 0:
		return s.Duration + s.Deadline // what they have in flight is known only afterwards
	case t.fidelity.Emulated > 0:
		return s.Duration + lastWord
	default:
		return s.Duration
	}
}
