package testbed

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
)

// Heard takes and keeps a real node's record, which may come late, twice or out of order.
// It never waits for the channel.
func (t *Testbed) Heard(r event.Record, arrived time.Time) {
	if t.Kind(r.Node) == event.Real {
		t.field.add(r, arrived)
	}
}

// field keeps the real nodes' events until the end, when their times are known best.
type field struct {
	mu     sync.Mutex
	boots  map[event.Boot]*fieldBoot
	untold []event.Record
}

type fieldBoot struct {
	// began is the latest that the boot can have begun, given when its records arrived.
	// The node's own clock may be wrong by years.
	began   time.Time
	records map[uint64]event.Record
}

func (b *fieldBoot) at(r event.Record, epoch time.Time) time.Duration {
	return b.began.Add(r.Mono).Sub(epoch)
}

func (f *field) add(r event.Record, arrived time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.boots == nil {
		f.boots = map[event.Boot]*fieldBoot{}
	}
	boot := f.boots[r.Boot]
	if boot == nil {
		boot = &fieldBoot{began: arrived, records: map[uint64]event.Record{}}
		f.boots[r.Boot] = boot
	}
	if began := arrived.Add(-r.Mono); began.Before(boot.began) {
		boot.began = began
	}
	_, bulky := r.Event.(*event.Stats)
	if _, known := boot.records[r.Seq]; !known && !bulky {
		boot.records[r.Seq], f.untold = r, append(f.untold, r)
	}
}

// news returns the records that have come since the last call, and happened since the epoch.
func (f *field) news(epoch time.Time) (records []event.Record) {
	f.mu.Lock()
	defer f.mu.Unlock()
	records, f.untold = f.untold, nil
	return slices.DeleteFunc(records, func(r event.Record) bool { return f.boots[r.Boot].at(r, epoch) < 0 })
}

// replay gives up the events since the epoch, those of each node in order.
func (f *field) replay(epoch time.Time, observe func(time.Duration, frame.NodeID, event.Event)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, boot := range slices.SortedFunc(maps.Values(f.boots), func(a, b *fieldBoot) int { return a.began.Compare(b.began) }) {
		for _, seq := range slices.Sorted(maps.Keys(boot.records)) {
			if r := boot.records[seq]; boot.at(r, epoch) >= 0 {
				observe(boot.at(r, epoch), r.Node, r.Event)
			}
		}
	}
	f.boots, f.untold = nil, nil
}
