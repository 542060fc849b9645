package store_test

import (
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/input"
	"github.com/dipper-radio/dipper/trial/store"
)

var noon = time.Date(2027, 5, 1, 12, 0, 0, 0, time.UTC)

func after(d time.Duration) time.Time { return noon.Add(d) }

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// recorded fills a new store and reads it back.
func recorded(tb testing.TB, fill func(*store.Store)) *store.Trial {
	tb.Helper()
	dir := filepath.Join(tb.TempDir(), "a run?#%")
	s, err := store.Open(dir)
	must(tb, err)
	fill(s)
	must(tb, s.Close())
	trial, err := store.Read(dir)
	must(tb, err)
	return trial
}

// tick is the event that a node which started at noon reports after seq seconds.
func tick(node frame.NodeID, seq uint64) event.Record {
	mono := time.Duration(seq) * time.Second
	return event.Record{
		Node: node, Boot: "a", Seq: seq, Mono: mono, Time: after(mono), Radio: event.Real,
		Event: &event.Route{To: 9, Via: 8, Cost: float64(seq)},
	}
}

func TestEachEventIsStoredOnceInAnyOrder(t *testing.T) {
	t.Parallel()
	var want []event.Record
	for seq := range uint64(20) {
		want = append(want, tick(1, seq+1), tick(2, seq+1))
	}
	for seed := range 10 {
		fresh := 0
		trial := recorded(t, func(s *store.Store) {
			for _, r := range rapid.Permutation(append(want[7:30:30], want...)).Example(seed) {
				s.Add(r, after(time.Hour), func(isNew bool) {
					if isNew {
						fresh++
					}
				})
			}
		})
		var got []event.Record
		for _, e := range trial.Events {
			got = append(got, e.Record)
		}
		if !reflect.DeepEqual(got, want) || fresh != len(want) || len(trial.Gaps) != 0 {
			t.Fatalf("seed %d: %d fresh, gaps %v, events %v", seed, fresh, trial.Gaps, got)
		}
	}
}

func TestARecordCanBeReadWhileOpenAndContinuedLater(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for seq := range uint64(2) {
		s, err := store.Open(dir)
		must(t, err)
		s.Add(tick(1, seq+1), time.Time{}, nil)
		s.Skip("event", errors.New("'); DROP TABLE events; --"))
		must(t, s.Flush())
		trial, err := store.Read(dir)
		must(t, err)
		if n := int(seq) + 1; len(trial.Events) != n || trial.Skipped[0].Count != n {
			t.Errorf("run %d holds %+v", n, trial)
		}
		must(t, s.Close())
	}
	if files, _ := os.ReadDir(dir); len(files) != 1 {
		t.Errorf("the record is not one file: %v", files)
	}
}

func TestMarksDivideTheRunIntoPhases(t *testing.T) {
	t.Parallel()
	trial := recorded(t, func(s *store.Store) {
		must(t, s.Describe(store.Info{Title: "t", Started: noon}))
		for _, m := range []store.Mark{
			{At: after(9 * time.Minute), Text: "never reached", Phase: true, Planned: true},
			{At: after(2 * time.Minute), Text: "jammed", Phase: true, Jammer: &store.Jammer{On: true, Real: true}},
			{At: after(2 * time.Minute), Text: "jammed", Phase: true, Jammer: &store.Jammer{On: true, Real: true}},
			{At: after(time.Minute), Text: "rain"},
		} {
			must(t, s.Mark(m))
		}
		must(t, s.End(after(5*time.Minute)))
	})
	want := []store.Phase{
		{Name: store.OpeningPhase, From: noon, To: after(2 * time.Minute)},
		{Name: "jammed", From: after(2 * time.Minute), To: after(5 * time.Minute)},
	}
	if !reflect.DeepEqual(trial.Phases, want) || len(trial.Marks) != 2 || !trial.Marks[1].Jammer.Real {
		t.Errorf("phases %v, marks %v", trial.Phases, trial.Marks)
	}
}

func TestGapsAreNamed(t *testing.T) {
	t.Parallel()
	trial := recorded(t, func(s *store.Store) {
		for _, seq := range []uint64{1, 2, 6, 7} {
			s.Add(tick(1, seq), time.Time{}, nil)
		}
		again := tick(1, 1)
		again.Boot, again.Mono, again.Time, again.Event = "b", 5*time.Second, after(25*time.Second), &event.Lost{Count: 4, FromMS: 1000, ToMS: 2000}
		s.Add(again, time.Time{}, nil)
		must(t, s.End(after(time.Hour)))
		lacking, err := s.Lacking(1, "a", store.Run{First: 1, Last: 9}, noon)
		if want := []store.Run{{3, 5}, {8, 9}}; err != nil || !reflect.DeepEqual(lacking, want) {
			t.Errorf("lacking %v, %v", lacking, err)
		}
		s.AddProbe(store.Probe{Node: 1, Boot: "a", Asked: noon, Answered: noon})
		must(t, s.Flush())
		lacking, err = s.Lacking(1, "a", store.Run{First: 1, Last: 9}, after(6500*time.Millisecond))
		if want := []store.Run{{8, 9}}; err != nil || !reflect.DeepEqual(lacking, want) {
			t.Errorf("since a later start, lacking %v, %v", lacking, err)
		}
	})
	want := []store.Gap{
		{1, store.Missing, after(2 * time.Second), after(6 * time.Second), 3},
		{1, store.Restart, after(7 * time.Second), after(25 * time.Second), 0},
		{1, store.Lost, after(21 * time.Second), after(22 * time.Second), 4},
		{1, store.Silent, after(25 * time.Second), after(time.Hour), 0},
	}
	if !reflect.DeepEqual(trial.Gaps, want) {
		t.Errorf("got %v", trial.Gaps)
	}
}

func TestOtherFilesAreRefusedAndLeftAlone(t *testing.T) {
	t.Parallel()
	sqlite := func(statements string) func(string) {
		return func(path string) {
			db, err := sql.Open("sqlite", path)
			must(t, err)
			_, err = db.Exec(statements)
			must(t, errors.Join(err, db.Close()))
		}
	}
	for problem, write := range map[string]func(string){
		"not a database":   func(path string) { must(t, os.WriteFile(path, []byte(strings.Repeat("notes\n", 99)), 0o600)) },
		"not the record":   sqlite("CREATE TABLE mine (x)"),
		"version 2, not 1": sqlite("CREATE TABLE events (x); PRAGMA application_id = 0x44695472; PRAGMA user_version = 2"),
	} {
		dir := t.TempDir()
		path := filepath.Join(dir, store.FileName)
		write(path)
		before, _ := os.ReadFile(path)
		_, openErr := store.Open(dir)
		_, readErr := store.Read(dir)
		for _, err := range []error{openErr, readErr} {
			if _, ok := errors.AsType[*input.Error](err); !ok || !strings.Contains(err.Error(), problem) {
				t.Errorf("got %v, want %q", err, problem)
			}
		}
		if now, _ := os.ReadFile(path); string(now) != string(before) {
			t.Errorf("%s: the file was changed", problem)
		}
	}
}

// fill adds the usual mix of events from 50 nodes: mostly packets, and one stats in twenty.
func fill(s *store.Store, count int) {
	stats := &event.Stats{Noise: event.Level(-110), Links: make([]event.Link, 6), Routes: make([]event.Route, 3)}
	for i := range count {
		r := tick(frame.NodeID(i%50+1), uint64(i/50+1))
		r.Boot = event.Boot(fmt.Sprintf("%016x", r.Node))
		r.Event = &event.Relayed{Origin: 1, Seq: uint32(i), To: 6, Bytes: 32, From: 2}
		if r.Seq%20 == 0 {
			r.Event = stats
		}
		s.Add(r, r.Time, nil)
	}
}

func BenchmarkAdd(b *testing.B) {
	s, err := store.Open(b.TempDir())
	must(b, err)
	fill(s, b.N)
	must(b, s.Close())
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "events/s")
}

func BenchmarkReadMillion(b *testing.B) {
	dir := b.TempDir()
	s, err := store.Open(dir)
	must(b, err)
	fill(s, 1e6)
	must(b, s.Close())
	for b.Loop() {
		_, err := store.Read(dir)
		must(b, err)
	}
}
