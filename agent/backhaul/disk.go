package backhaul

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/dipper-radio/dipper/agent/state"
)

const (
	// syncEvery bounds what a power failure loses. Records reach the kernel at once, so a killed
	// process loses none of them.
	syncEvery = 30 * time.Second

	// cursorEvery bounds what a crash makes the node send twice. Replacing a file wears the card
	// several times as much as appending to one.
	cursorEvery = 5 * time.Minute

	retryEvery = 2 * time.Second
	cursorFile = "sent"
)

// writer moves an outbox's records to the disk, on a goroutine of its own.
type writer struct {
	*Outbox
	file     *os.File
	number   uint64 // of the segment that file holds
	unsynced bool
	saved    position
	savedAt  time.Time
}

// recover finds what earlier boots left, and starts a new segment after it.
func (o *Outbox) recover() *writer {
	o.segments, _ = listSegments(o.config.Dir) // the first write reports a broken disk
	path := filepath.Join(o.config.Dir, cursorFile)
	cursor, err := state.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(cursor, &o.sent)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) && len(o.segments) > 0 {
		o.config.Log.Warn("sending the whole outbox again", "error", err)
		_ = os.Remove(path) // so that it is mentioned once
	}
	last := o.sent.Segment
	for _, s := range o.segments {
		o.size += s.written
		last = max(last, s.number)
	}
	o.segments = append(o.segments, &segment{number: last + 1})
	return &writer{Outbox: o, saved: o.sent}
}

func (w *writer) run() {
	defer close(w.done)
	defer func() { _ = w.file.Close() }()
	syncing := time.NewTicker(syncEvery)
	defer syncing.Stop()
	for failed := false; ; {
		added, retry := w.toWrite, (<-chan time.Time)(nil)
		if failed {
			added, retry = nil, time.After(retryEvery)
		}
		select {
		case <-added:
			failed = w.outcome(w.write())
		case <-retry:
			failed = w.outcome(w.checkpoint())
		case <-syncing.C:
			failed = w.outcome(w.checkpoint())
		case <-w.closing:
			w.savedAt = time.Time{}
			w.outcome(w.checkpoint())
			return
		}
	}
}

func (w *writer) outcome(err error) (failed bool) {
	if w.config.Wrote != nil {
		w.config.Wrote(err)
	}
	if errors.Is(err, syscall.ENOSPC) {
		// Unsent records deserve the room more than sent ones.
		w.mu.Lock()
		w.evictOldest(w.config.Overwrite)
		w.mu.Unlock()
	}
	return err != nil
}

// write empties memory onto the disk, strictly in order.
func (w *writer) write() error {
	for {
		s, evicted := w.oldestUnwritten()
		for _, number := range evicted {
			_ = os.Remove(w.path(number)) // it may never have reached the disk
		}
		if len(s.pending) == 0 {
			return nil
		}
		if err := w.open(s.number); err != nil {
			return err
		}
		// After a partial write the next attempt covers the same bytes again.
		if _, err := w.file.WriteAt(s.pending, s.written); err != nil {
			return err
		}
		w.unsynced = true
		w.markWritten(s)
	}
}

func (w *writer) path(number uint64) string { return filepath.Join(w.config.Dir, segmentName(number)) }

func (w *writer) oldestUnwritten() (snapshot segment, evicted []uint64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	evicted, w.evicted = w.evicted, nil
	for _, s := range w.segments {
		if len(s.pending) > 0 {
			return *s, evicted
		}
	}
	return segment{}, evicted
}

func (w *writer) markWritten(snapshot segment) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, s := range w.segments {
		if s.number == snapshot.number {
			n := len(snapshot.pending)
			s.written += int64(n)
			s.pending = append([]byte(nil), s.pending[n:]...)
			w.inMemory -= int64(n)
		}
	}
}

// open moves on to a segment's file. The one before is synced first, so that a power failure
// cannot keep later records and lose earlier ones.
func (w *writer) open(number uint64) error {
	if w.file != nil && w.number == number {
		return nil
	}
	if err := w.sync(); err != nil {
		return err
	}
	if err := os.MkdirAll(w.config.Dir, 0o750); err != nil {
		return err
	}
	file, err := os.OpenFile(w.path(number), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o640)
	if err != nil {
		return err
	}
	_ = w.file.Close() // synced, or nil
	w.file, w.number = file, number
	return state.Sync(w.config.Dir)
}

func (w *writer) sync() error {
	if !w.unsynced {
		return nil
	}
	w.unsynced = false
	return w.file.Sync()
}

func (w *writer) checkpoint() error {
	if err := errors.Join(w.write(), w.sync()); err != nil {
		return err
	}
	w.mu.Lock()
	sent := w.sent
	w.mu.Unlock()
	if sent == w.saved || sent.Segment == w.saved.Segment && time.Since(w.savedAt) < cursorEvery {
		return nil
	}
	cursor, err := json.Marshal(sent)
	if err == nil {
		err = state.WriteFile(filepath.Join(w.config.Dir, cursorFile), cursor)
	}
	if err == nil {
		w.saved, w.savedAt = sent, time.Now()
	}
	return err
}
