// Package state keeps a node's small files from one boot to the next. A file is whole or it is
// ignored, and a disk that fails is mentioned once and stops nothing.
package state

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	suffix     = ".state"
	retryEvery = 30 * time.Second

	// mendedAfter is how long writes must work for a fault to be over. A full disk takes a few
	// each time that the outbox gives up old events.
	mendedAfter = 10 * time.Minute
)

// ErrInUse means that another agent holds the directory.
var ErrInUse = errors.New("another agent is running on this state directory")

// Dir is a state directory, held by this process alone. It is safe for concurrent use.
type Dir struct {
	path string
	log  *slog.Logger
	lock *os.File // nil if the directory could not be made

	writing sync.Mutex // taken before mu

	mu      sync.Mutex
	files   map[string][]byte
	unsaved map[string]bool
	faults  map[string]error // by the name of what could not be written
	failed  time.Time        // of the latest failure, or zero once the disk is mended

	changed chan struct{}
	closing chan struct{}
	done    chan struct{}
}

// Open takes a directory and reads its files. It fails only with [ErrInUse]: without a usable
// disk, state lasts as long as the process.
func Open(path string, log *slog.Logger) (*Dir, error) {
	d := &Dir{
		path: path, log: log,
		files: map[string][]byte{}, unsaved: map[string]bool{}, faults: map[string]error{},
		changed: make(chan struct{}, 1), closing: make(chan struct{}), done: make(chan struct{}),
	}
	err := d.acquire()
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, fmt.Errorf("%s: %w; stop it, or give this node a directory of its own", path, ErrInUse)
	}
	d.Wrote(suffix, err)
	d.load()
	go d.saveInBackground()
	return d, nil
}

// InUse reports whether an agent holds a directory.
func InUse(path string) bool {
	dir, err := os.Open(path)
	if err != nil {
		return false
	}
	defer dir.Close()
	return errors.Is(syscall.Flock(int(dir.Fd()), syscall.LOCK_SH|syscall.LOCK_NB), syscall.EWOULDBLOCK)
}

// acquire locks the directory itself, which works on a full or read-only disk too.
func (d *Dir) acquire() (err error) {
	if err := os.MkdirAll(d.path, 0o750); err != nil {
		return err
	}
	if d.lock, err = os.Open(d.path); err != nil {
		return err
	}
	if err := syscall.Flock(int(d.lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		_ = d.lock.Close()
		d.lock = nil
		return err
	}
	return nil
}

func (d *Dir) load() {
	entries, _ := os.ReadDir(d.path) // acquire has reported an unreadable directory
	for _, entry := range entries {
		name, ok := strings.CutSuffix(entry.Name(), suffix)
		if !ok {
			continue
		}
		path := filepath.Join(d.path, entry.Name())
		content, err := ReadFile(path)
		if err != nil {
			d.log.Warn("starting without a state file", "error", err)
			_ = os.Rename(path, path+".damaged") // so that it is mentioned once
			continue
		}
		d.files[name] = content
	}
}

// Path is where the directory is.
func (d *Dir) Path() string { return d.path }

// Read returns what was last saved under a name, or nil. The caller does not change it.
func (d *Dir) Read(name string) []byte {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.files[name]
}

// All returns everything saved, by name.
func (d *Dir) All() map[string][]byte {
	d.mu.Lock()
	defer d.mu.Unlock()
	return maps.Clone(d.files)
}

// Save keeps a copy of content under a name, without waiting for the disk.
func (d *Dir) Save(name string, content []byte) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if old, ok := d.files[name]; ok && bytes.Equal(old, content) {
		return
	}
	d.files[name], d.unsaved[name] = bytes.Clone(content), true
	select {
	case d.changed <- struct{}{}:
	default:
	}
}

// Write is [Dir.Save] that returns once the content would survive a power failure.
func (d *Dir) Write(name string, content []byte) error {
	d.Save(name, content)
	return d.flush()
}

func (d *Dir) saveInBackground() {
	defer close(d.done)
	var retry <-chan time.Time
	for {
		select {
		case <-d.changed:
		case <-retry:
		case <-d.closing:
			_ = d.flush() // it logs
			return
		}
		if retry = nil; d.flush() != nil {
			retry = time.After(retryEvery)
		}
	}
}

func (d *Dir) flush() error {
	d.writing.Lock()
	defer d.writing.Unlock()
	d.mu.Lock()
	names := d.unsaved
	d.unsaved = map[string]bool{}
	d.mu.Unlock()
	if len(names) == 0 {
		return nil
	}

	var failure error
	for name := range names {
		if err := d.writeOne(name); err != nil {
			failure = err
			d.mu.Lock()
			d.unsaved[name] = true
			d.mu.Unlock()
		}
	}
	d.Wrote(suffix, failure)
	return failure
}

func (d *Dir) writeOne(name string) error {
	if d.lock == nil {
		if err := d.acquire(); err != nil {
			return err
		}
	}
	return WriteFile(filepath.Join(d.path, name+suffix), d.Read(name))
}

// Wrote takes the outcome of a write to the directory's disk, so that all who write there share
// one warning when it fails and one notice when it works again.
func (d *Dir) Wrote(writer string, err error) {
	d.mu.Lock()
	before := d.failed
	if delete(d.faults, writer); err != nil {
		d.faults[writer], d.failed = err, time.Now()
	} else if len(d.faults) == 0 && time.Since(d.failed) >= mendedAfter {
		d.failed = time.Time{}
	}
	after := d.failed
	d.mu.Unlock()
	switch {
	case before.IsZero() && !after.IsZero():
		d.log.Warn("cannot write to the disk; the node carries on from memory", "error", err)
	case !before.IsZero() && after.IsZero():
		d.log.Info("the disk works again")
	}
}

// Fault says why the disk cannot be written at present, or is nil.
func (d *Dir) Fault() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, err := range d.faults {
		return err
	}
	return nil
}

// Close writes what is unsaved and releases the directory.
func (d *Dir) Close() {
	close(d.closing)
	<-d.done
	if d.lock != nil {
		_ = d.lock.Close()
	}
}
