package store

import (
	"cmp"
	"database/sql"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/input"
)

// Trial is a whole run. Its timeline is the recorder's clock.
type Trial struct {
	Info            // with Started and Ended filled in from the events if they were not recorded
	Events  []Event // in order of At, including any from before the start or after the end
	Boots   []Boot  // by node, then in order of time
	Marks   []Mark  // in order of time
	Phases  []Phase // they cover the run without overlap
	Gaps    []Gap   // those that touch the run, in order of time
	Skipped []Skipped

	Unfinished bool // it is still recording, or its recorder was killed
}

// Event is a record in its place on the timeline.
type Event struct {
	event.Record
	At    time.Time
	Error time.Duration // At is right to within this much; [Unsure] if nothing bounds it

	arrived millis // zero when imported
}

// Skipped counts the messages from one source that made no sense.
type Skipped struct {
	Source string
	Count  int
	Fault  string // of the latest; it may quote whoever sent the message
}

// Read loads the run in a folder. It may still be recording.
func Read(dir string) (*Trial, error) {
	if _, err := os.Stat(filepath.Join(dir, FileName)); errors.Is(err, fs.ErrNotExist) {
		return nil, &input.Error{File: dir, Problem: "there is no " + FileName + " here", Remedy: "name the --out folder of dipper trial or dipper testbed"}
	}
	db, err := connect(dir, false)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	t, probes, err := load(db)
	if err != nil {
		return nil, input.Unreadable(filepath.Join(dir, FileName), err)
	}
	boots := place(t.Events, probes, t.Info)
	t.frame()
	for _, b := range boots {
		t.Boots = append(t.Boots, b.summary())
	}
	t.Gaps = gapsOf(boots, t.Started, t.Ended)
	t.Phases = phasesOf(t.Marks, t.Started, t.Ended)
	t.Events = inOrder(t.Events)
	return t, nil
}

// frame gives a start and an end to a run that lacks them.
func (t *Trial) frame() {
	var first, last time.Time
	for i := range t.Events {
		e := &t.Events[i]
		if e.Error == Unsure && !t.Started.IsZero() {
			continue // one wrong clock must not stretch the run by a year
		}
		if first.IsZero() || e.At.Before(first) {
			first = e.At
		}
		if e.At.After(last) {
			last = e.At
		}
	}
	if t.Started.IsZero() {
		t.Started = first
	}
	if t.Unfinished = t.Ended.IsZero(); t.Unfinished {
		t.Ended = last.Add(time.Millisecond)
	}
	if t.Ended.Before(t.Started) {
		t.Ended = t.Started
	}
}

// inOrder sorts small keys, because an event is too large to swap often.
func inOrder(events []Event) []Event {
	type key struct {
		at    int64
		index int
	}
	keys := make([]key, len(events))
	for i := range events {
		keys[i] = key{events[i].At.UnixMilli(), i}
	}
	slices.SortFunc(keys, func(a, b key) int {
		if a.at != b.at {
			return cmp.Compare(a.at, b.at)
		}
		x, y := &events[a.index], &events[b.index]
		return cmp.Or(cmp.Compare(x.Node, y.Node), cmp.Compare(x.Boot, y.Boot), cmp.Compare(x.Seq, y.Seq))
	})
	sorted := make([]Event, len(events))
	for i, k := range keys {
		sorted[i] = events[k.index]
	}
	return sorted
}

func load(db *sql.DB) (t *Trial, probes []Probe, err error) {
	t = &Trial{}
	if t.Info, err = readInfo(db); err != nil {
		return nil, nil, err
	}
	if t.Marks, err = readMarks(db); err != nil {
		return nil, nil, err
	}
	if t.Events, err = readEvents(db); err != nil {
		return nil, nil, err
	}
	err = each(db, func(rows *sql.Rows) error {
		var s Skipped
		err := rows.Scan(&s.Source, &s.Count, &s.Fault)
		t.Skipped = append(t.Skipped, s)
		return err
	}, "SELECT source, count, fault FROM skipped ORDER BY source")
	if err != nil {
		return nil, nil, err
	}
	err = each(db, func(rows *sql.Rows) error {
		var p Probe
		var mono, asked, answered millis
		err := rows.Scan(&p.Node, &p.Boot, &mono, &asked, &answered)
		p.Mono, p.Asked, p.Answered = mono.duration(), asked.time(), answered.time()
		probes = append(probes, p)
		return err
	}, "SELECT node, boot, mono_ms, asked_ms, answered_ms FROM probes")
	return t, probes, err
}

// readEvents gives each core a share of the rows. Rows are only ever appended, so the shares
// agree even while a recorder writes.
func readEvents(db *sql.DB) ([]Event, error) {
	var count int
	if err := db.QueryRow("SELECT coalesce(max(rowid), 0) FROM events").Scan(&count); err != nil {
		return nil, err
	}
	events := make([]Event, count)
	share := count/runtime.GOMAXPROCS(0) + 1
	var readers errgroup.Group
	for from := 0; from < count; from += share {
		readers.Go(func() error { return readShare(db, from, events[from:min(from+share, count)]) })
	}
	err := readers.Wait()
	// A user may have deleted rows.
	return slices.DeleteFunc(events, func(e Event) bool { return e.Event == nil }), err
}

func readShare(db *sql.DB, after int, into []Event) error {
	// These are the types that Scan fills without reflection.
	var node, seq, mono, clock, arrived int64
	var boot, radio, name string
	var fields sql.RawBytes
	columns := []any{&node, &boot, &seq, &mono, &clock, &arrived, &radio, &name, &fields}
	next := 0
	return each(db, func(rows *sql.Rows) error {
		if err := rows.Scan(columns...); err != nil {
			return err
		}
		body, err := event.DecodeFields(name, fields)
		into[next] = Event{arrived: millis(arrived), Record: event.Record{
			Node: frame.NodeID(node), Boot: event.Boot(boot), Seq: uint64(seq), Mono: millis(mono).duration(),
			Time: millis(clock).time(), Radio: event.Radio(radio), Event: body,
		}}
		next++
		return err
	}, `SELECT node, boot, seq, mono_ms, clock_ms, coalesce(arrived_ms, 0), radio, type, fields
		FROM events WHERE rowid > ? AND rowid <= ?`, after, after+len(into))
}
