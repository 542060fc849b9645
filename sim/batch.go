package sim

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/sim/metrics"
)

// ScenarioFile is the copy of the scenario, overrides applied, that lies beside stored results.
const ScenarioFile = "scenario.yaml"

// Batch is a run of several seeds.
type Batch struct {
	Seeds []uint64
	Jobs  int // seeds at a time; zero for one per core

	Dir    string // where each seed is saved as it finishes; empty for nowhere
	Events bool   // also keep its events there, as seed-N.events.jsonl

	// Options, if set, adapts each seed's world.
	Options func(seed uint64) Options

	// Progress, if set, takes each further share of a seed that is done, from any goroutine.
	Progress func(more float64)
}

// Run runs seeds in parallel. It returns those that finished, also when another fails or the
// context ends.
func (e *Experiment) Run(ctx context.Context, b Batch) ([]metrics.Run, error) {
	if b.Dir != "" {
		if err := os.WriteFile(filepath.Join(b.Dir, ScenarioFile), e.Scenario.YAML(), 0o644); err != nil {
			return nil, err
		}
	}
	var (
		mu       sync.Mutex
		finished []metrics.Run
	)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(cmp.Or(b.Jobs, runtime.GOMAXPROCS(0)))
	for _, seed := range b.Seeds {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			run, err := e.runSeed(ctx, &b, seed)
			if err != nil {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			finished = append(finished, run)
			if b.Dir == "" {
				return nil
			}
			return run.Save(b.Dir)
		})
	}
	err := group.Wait()
	return finished, err
}

func (e *Experiment) runSeed(ctx context.Context, b *Batch, seed uint64) (run metrics.Run, err error) {
	options := Options{Epoch: time.Unix(0, 0)}
	if b.Options != nil {
		options = b.Options(seed)
	}
	if b.Events {
		log, createErr := createEventLog(filepath.Join(b.Dir, fmt.Sprintf("seed-%d.events.jsonl", seed)))
		if createErr != nil {
			return run, createErr
		}
		defer func() { err = errors.Join(err, log.close()) }()
		other := options.OnEvent
		options.OnEvent = func(at time.Duration, r event.Record) {
			if log.write(r); other != nil {
				other(at, r)
			}
		}
	}
	w, err := e.NewWorld(seed, options)
	if err != nil {
		return run, err
	}
	var reported float64
	err = w.Run(ctx, func(done float64) {
		if b.Progress != nil {
			b.Progress(done - reported)
		}
		reported = done
	})
	if err != nil {
		return run, err
	}
	return w.Result(), nil
}

// eventLog writes one record a line, and keeps its first error for the end.
type eventLog struct {
	file *os.File
	out  *bufio.Writer
	err  error
}

func createEventLog(path string) (*eventLog, error) {
	file, err := os.Create(path)
	return &eventLog{file: file, out: bufio.NewWriter(file)}, err
}

func (l *eventLog) write(r event.Record) {
	if l.err != nil {
		return
	}
	var line []byte
	if line, l.err = r.MarshalJSON(); l.err == nil {
		_, l.err = l.out.Write(append(line, '\n'))
	}
}

func (l *eventLog) close() error { return cmp.Or(l.err, l.out.Flush(), l.file.Close()) }
