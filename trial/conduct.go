package trial

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/dipper-radio/dipper/agent/frame"
)

const (
	lookEvery    = 100 * time.Millisecond
	connectGrace = 2 * time.Second // before a missing broker is worth a word
	rollCall     = 7 * time.Second // in which a node that has lost the broker tries again
)

// conduct takes the run from wherever it stands to its end.
func (t *Trial) conduct(ctx context.Context) error {
	if t.info.Started.IsZero() {
		if err := t.start(ctx); err != nil {
			return err
		}
	}
	if !t.Finish {
		if err := t.record(ctx); err != nil || t.planned() && ctx.Err() != nil {
			return err
		}
	}
	if err := t.end(); err != nil {
		return err
	}
	return t.collect(ctx)
}

// until shows what it is waiting for until there is nothing, the deadline passes or the context ends.
func (t *Trial) until(ctx context.Context, deadline time.Time, waiting func() (notice string, done bool)) error {
	for began := time.Now(); ; {
		notice, done := waiting()
		if done || !deadline.IsZero() && time.Now().After(deadline) {
			return nil
		}
		t.notify(notice, time.Since(began) > connectGrace)
		select {
		case <-ctx.Done():
			return nil
		case <-t.store.Failed():
			return errors.New("the trial cannot be recorded; nodes keep their events")
		case <-time.After(lookEvery):
		}
	}
}

func (t *Trial) notify(notice string, brokerDue bool) {
	detail := ""
	if fault := t.recorder.Fault(); fault != nil && brokerDue {
		notice, detail = "The broker is out of reach. Nodes keep their events until it is back.", fmt.Sprintf(" (%v)", fault)
	}
	if notice != t.notice {
		t.notice = notice
		t.dashboard.Notify(notice)
		t.say("%s%s", notice, detail)
	}
}

func (t *Trial) say(format string, args ...any) {
	if line := fmt.Sprintf(format, args...); line != "" {
		fmt.Fprintf(t.Story, "%s  %s\n", time.Now().Format(time.TimeOnly), line)
	}
}

func after(limit time.Duration) time.Time {
	if limit == 0 {
		return time.Time{}
	}
	return time.Now().Add(limit)
}

// behind lists the nodes whose standing is not yet good enough.
func (t *Trial) behind(nodes []frame.NodeID, good func(Standing) bool) []frame.NodeID {
	return slices.DeleteFunc(slices.Clone(nodes), func(id frame.NodeID) bool { return good(t.recorder.Standing(id)) })
}

func obeys(s Standing) bool { return s.Obeys }

// named leaves none out, since the operator must go and see to each.
func named(nodes []frame.NodeID) string { return frame.NameNodes(nodes, len(nodes)) }

func (t *Trial) cast() []frame.NodeID { return slices.Sorted(maps.Keys(t.info.Parts)) }

// start fixes a plan's start only when every node has found that it can follow its part.
func (t *Trial) start(ctx context.Context) error {
	if !t.planned() {
		t.info.Started = time.Now()
		return t.store.Describe(t.info)
	}
	t.recorder.Order(Orders{Parts: t.info.Parts})
	var refusals error
	err := t.until(ctx, after(t.Wait), func() (string, bool) {
		absent := t.behind(t.cast(), obeys)
		for _, id := range absent {
			if why := t.recorder.Standing(id).Refusal; why != "" {
				refusals = errors.Join(refusals, fmt.Errorf("node %d refuses the plan: %.300q", id, why))
			}
		}
		return "Waiting for " + named(absent) + ".", len(absent) == 0 || refusals != nil
	})
	if err = errors.Join(err, refusals); err != nil {
		return err
	}
	if ctx.Err() != nil {
		return errors.New("interrupted before the plan started")
	}
	t.info.Started = time.Now().Add(t.Lead).Truncate(time.Millisecond)
	t.dashboard.Begin(t.info.Started)
	marks := t.Script.Marks(t.info.Started)
	if err := t.store.Begin(t.info, marks); err != nil {
		return err
	}
	t.say("The plan starts at %s and ends at %s.", t.info.Started.Format(time.TimeOnly), t.info.Started.Add(t.Length).Format(time.TimeOnly))
	for _, m := range marks {
		t.dashboard.Marked(m)
	}
	return nil
}

func (t *Trial) record(ctx context.Context) error {
	if !t.planned() {
		t.info.Ended = time.Time{}
		if err := t.store.Describe(t.info); err != nil {
			return err
		}
		t.say("Recording. Interrupt to end the run.")
		return t.until(ctx, after(t.Length), func() (string, bool) { return "", false })
	}
	t.recorder.Order(Orders{Parts: t.info.Parts, Start: t.info.Started})
	marks, err := t.store.Marks()
	if err != nil {
		return err
	}
	began, allHold := time.Now(), false
	err = t.until(ctx, t.info.Started.Add(t.Length), func() (string, bool) {
		for ; len(marks) > 0 && marks[0].At.Before(time.Now()); marks = marks[1:] {
			if marks[0].At.After(began.Add(-time.Second)) {
				t.say("%s", marks[0].Text)
			}
		}
		if absent := t.behind(t.cast(), obeys); len(absent) > 0 && time.Since(began) > connectGrace {
			return "No word that the plan has reached " + named(absent) + ".", false
		} else if len(absent) == 0 && !allHold {
			allHold = true
			t.say("All %d nodes hold the plan, and will follow it with or without the broker.", len(t.info.Parts))
		}
		return "", false
	})
	if err == nil && ctx.Err() != nil {
		t.say("The nodes go on with the plan. Run 'dipper trial --out %s' to record the rest; add --finish to stop them.", t.Dir)
	}
	return err
}

func (t *Trial) end() error {
	if !t.info.Ended.IsZero() {
		return nil
	}
	t.info.Ended = time.Now()
	if planned := t.info.Started.Add(t.Length); t.planned() && planned.Before(t.info.Ended) {
		t.info.Ended = planned
	}
	return t.store.End(t.info.Ended)
}

// collect waits until nothing can be in flight, and each node has handed over all up to then.
// An interruption is how a run with no plan ends, so that gets a moment too.
func (t *Trial) collect(ctx context.Context) error {
	upTo, limit, rolled := t.info.Ended.Add(t.info.Deadline), t.Collect, time.Now()
	if t.Finish && !t.planned() {
		rolled = rolled.Add(rollCall)
	}
	if ctx.Err() != nil {
		ctx, limit = context.WithoutCancel(ctx), min(limit, roundEvery)
	}
	if t.Operator == nil {
		return t.until(ctx, time.Now().Add(limit), func() (string, bool) { return "Taking late events.", !t.Finish })
	}
	t.recorder.Order(Orders{Parts: t.info.Parts, Over: true})
	var late []frame.NodeID
	err := t.until(ctx, time.Now().Add(max(0, time.Until(upTo))+limit), func() (string, bool) {
		nodes := append(t.cast(), t.recorder.Online()...)
		slices.Sort(nodes)
		late = t.behind(slices.Compact(nodes), func(s Standing) bool { return s.Obeys && s.Collected.After(upTo) })
		if time.Now().Before(upTo.Add(connectGrace)) || len(late) == 0 {
			return "The run has ended. Collecting its last events.", len(late) == 0 && time.Now().After(rolled)
		}
		return "The run has ended. Collecting from " + named(late) + ".", false
	})
	if len(late) > 0 {
		t.say("Events may be left on %s. Fetch them with 'dipper trial --out %s' and --finish, or --import from an SD card.", named(late), t.Dir)
	}
	return err
}
