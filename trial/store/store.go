// Package store keeps the record of a trial or testbed run in one SQLite file, and reads it back
// with every event on one timeline.
package store

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
)

const (
	batchLimit = 4096 // writes in one transaction

	// A full queue makes callers wait, so it holds the burst of a large network's start.
	queueLimit = 8 * batchLimit
)

// Store records a run. Its methods are safe to call from any goroutine until [Store.Close].
type Store struct {
	dir    string
	db     *sql.DB
	queue  chan write
	writer sync.WaitGroup
	failed chan struct{}
	err    error // set before failed is closed
}

// write is one statement of a batch.
type write struct {
	statement string
	args      []any
	committed func(changed bool) // may be nil
}

// Open starts a record in a folder, or continues the one that is there.
func Open(dir string) (*Store, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	db, err := connect(dir, true)
	if err != nil {
		return nil, err
	}
	s := &Store{dir: dir, db: db, queue: make(chan write, queueLimit), failed: make(chan struct{})}
	s.writer.Go(s.writeBatches)
	return s, nil
}

// Add queues an event, which the caller may reuse at once. It arrived at the given time by this
// machine's clock; the zero time is for events that come from a file. Once the event is on disk,
// stored, if not nil, learns whether it was new. It runs on the store's goroutine, and must not
// call the store.
func (s *Store) Add(r event.Record, arrived time.Time, stored func(fresh bool)) {
	fields, err := json.Marshal(r.Event)
	if err != nil {
		s.Skip(r.Event.Type(), err)
		return
	}
	s.queue <- write{
		"INSERT OR IGNORE INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
		[]any{
			int64(r.Node), string(r.Boot), int64(r.Seq), r.Mono.Milliseconds(), r.Time.UnixMilli(),
			sql.NullInt64{Int64: arrived.UnixMilli(), Valid: !arrived.IsZero()}, string(r.Radio), r.Event.Type(), string(fields),
		},
		stored,
	}
}

// Skip counts a message that made no sense. The source is one of a few words, such as "event".
func (s *Store) Skip(source string, fault error) {
	s.queue <- write{
		statement: "INSERT INTO skipped VALUES (?, 1, substr(?, 1, 200)) ON CONFLICT DO UPDATE SET count = count + 1, fault = excluded.fault",
		args:      []any{source, fault.Error()},
	}
}

// Probe is a reading of a node's monotonic clock, made between two of this machine's.
type Probe struct {
	Node            frame.NodeID
	Boot            event.Boot
	Mono            time.Duration
	Asked, Answered time.Time
}

// AddProbe queues a probe.
func (s *Store) AddProbe(p Probe) {
	s.queue <- write{
		statement: "INSERT INTO probes VALUES (?, ?, ?, ?, ?)",
		args:      []any{int64(p.Node), string(p.Boot), p.Mono.Milliseconds(), p.Asked.UnixMilli(), p.Answered.UnixMilli()},
	}
}

// Flush waits until all that was queued is on disk.
func (s *Store) Flush() error { return s.commit("SELECT 1") }

// commit runs a statement after those already queued, and waits for it.
func (s *Store) commit(statement string, args ...any) error {
	done := make(chan struct{})
	s.queue <- write{statement, args, func(bool) { close(done) }}
	select {
	case <-done:
		return nil
	case <-s.failed:
		return s.err
	}
}

// Failed is closed when the store can record nothing more, as on a full disk. Close says why.
func (s *Store) Failed() <-chan struct{} { return s.failed }

// Close writes what is queued, and leaves the record as one file that is safe to copy.
func (s *Store) Close() error {
	close(s.queue)
	s.writer.Wait()
	// Without a log beside it, the file can be read from read-only media. This fails harmlessly
	// while another program has it open.
	s.db.SetMaxIdleConns(0)
	_, _ = s.db.Exec("PRAGMA busy_timeout = 0; PRAGMA journal_mode = delete")
	return errors.Join(s.err, s.db.Close())
}

// writeBatches commits whatever has queued up during the previous commit, so batches grow with
// the load and a lone event waits for nothing.
func (s *Store) writeBatches() {
	batch := make([]write, 0, batchLimit)
	for first := range s.queue {
		batch = append(batch[:0], first)
		for len(batch) < batchLimit && len(s.queue) > 0 {
			batch = append(batch, <-s.queue)
		}
		if s.err != nil {
			continue
		}
		if err := s.writeBatch(batch); err != nil {
			s.err = fmt.Errorf("cannot record into %s: %w", s.dir, err)
			close(s.failed)
		}
	}
}

func (s *Store) writeBatch(batch []write) error {
	tx, err := s.db.Begin()
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	prepared := map[string]*sql.Stmt{}
	changed := make([]int64, len(batch))
	for i, w := range batch {
		if prepared[w.statement] == nil {
			if prepared[w.statement], err = tx.Prepare(w.statement); err != nil {
				return err
			}
		}
		result, err := prepared[w.statement].Exec(w.args...)
		if err != nil {
			return err
		}
		if changed[i], err = result.RowsAffected(); err != nil {
			return err
		}
	}
	if err := tx.Commit(); err != nil {
		return err
	}
	for i, w := range batch {
		if w.committed != nil {
			w.committed(changed[i] > 0)
		}
	}
	return nil
}
