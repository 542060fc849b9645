// Package backhaul carries events to an MQTT broker, through an outbox that outlasts the loss of
// the broker, the process or the disk.
package backhaul

import (
	"cmp"
	"encoding/json"
	"log/slog"
	"slices"
	"sync"

	"github.com/dipper-radio/dipper/agent/event"
)

const (
	defaultLimit = 16e6

	// memoryLimit bounds what waits for a slow or broken disk. Room is freed a segment at a
	// time, so no one segment may hold much of it.
	memoryLimit   = 2 << 20
	segmentMemory = memoryLimit / 16

	// Each boot starts a file, so their number needs a bound of its own.
	maxSegments = 4096
)

// share is how full the outbox may get, in thirty-seconds of its limits.
type share int64

// Records leave the last of the room to reports of losses, and those leave some to a final report.
// After a loss, records wait for room enough that its report does not take it all.
const (
	resumeShare   share = 28
	ordinaryShare share = 30
	interimShare  share = 31
	whole         share = 32
)

// OutboxConfig sets up an outbox. The zero value gives one in memory.
type OutboxConfig struct {
	Dir   string // which no other outbox uses
	Limit int64  // in bytes

	// Overwrite makes room by forgetting the oldest events even if they are unsent. It is for a
	// node that has no broker.
	Overwrite bool

	// Wrote is told how each attempt to write to the disk ended.
	Wrote func(error)
	Log   *slog.Logger
}

// Outbox is a bounded log of records, from one node or many. Those that the broker has
// acknowledged stay until their room is needed. It is safe for concurrent use.
//
// The broker and the disk each take the log in order, so whatever survives a crash is a prefix of
// each boot's records, with no gap.
type Outbox struct {
	config OutboxConfig

	mu       sync.Mutex
	segments []*segment // oldest first; the last takes new records
	size     int64
	inMemory int64
	evicted  []uint64 // segments whose files are still to be removed
	sent     position // the broker has acknowledged everything before it
	repeats  []stretch
	sources  map[source]*account
	lost     uint64

	indexing sync.Mutex
	index    map[uint64]segmentIndex

	toSend, toWrite signal
	closing, done   chan struct{}
}

// position is the start of a line.
type position struct {
	Segment uint64 `json:"segment"`
	Offset  int64  `json:"offset"`
}

func (p position) before(q position) bool {
	return cmp.Or(cmp.Compare(p.Segment, q.Segment), cmp.Compare(p.Offset, q.Offset)) < 0
}

type stretch struct{ from, to position }

// account is what the outbox remembers of one source.
type account struct {
	seq    uint64
	latest event.Record // whose envelope a report of losses borrows
	lost   event.Lost   // turned away, and not yet reported
	told   uint64       // losses reported since a record last found room
}

type signal chan struct{}

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// NewOutbox opens an outbox with whatever earlier boots left in it. It cannot fail: without a
// usable disk it works from memory.
func NewOutbox(config OutboxConfig) *Outbox {
	config.Limit = cmp.Or(config.Limit, defaultLimit)
	config.Log = cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	o := &Outbox{
		config: config, sources: map[source]*account{},
		toSend: make(signal, 1), toWrite: make(signal, 1), closing: make(chan struct{}), done: make(chan struct{}),
	}
	if config.Dir == "" {
		o.segments = []*segment{{number: 1}}
		close(o.done)
		return o
	}
	go o.recover().run()
	return o
}

// Add gives a record the next seq of its boot and keeps it, or counts it as lost if there is no
// room. It waits for neither disk nor network.
func (o *Outbox) Add(record event.Record) {
	o.mu.Lock()
	defer o.mu.Unlock()
	from := source{record.Node, record.Boot}
	a := o.sources[from]
	if a == nil {
		a = &account{}
		o.sources[from] = a
	}
	a.latest = record
	a.latest.Event = nil

	if losing := a.lost.Count+a.told > 0; !losing || o.makeRoom(0, resumeShare) {
		o.reportLoss(a, whole)
		if o.append(a, record, ordinaryShare) {
			a.told = 0
			return
		}
	}
	o.lost++
	a.lose(record)
	// Reporting each time the count doubles costs few records, and a crash hides at most half.
	if a.lost.Count >= a.told {
		o.reportLoss(a, interimShare)
	}
}

func (a *account) lose(record event.Record) {
	if a.lost.Count == 0 {
		a.lost = event.Lost{Types: map[string]uint64{}, FromMS: record.Mono.Milliseconds()}
	}
	a.lost.Count++
	a.lost.Types[record.Event.Type()]++
	a.lost.ToMS = record.Mono.Milliseconds()
}

func (o *Outbox) reportLoss(a *account, room share) {
	record := a.latest
	record.Event = &a.lost
	if a.lost.Count > 0 && o.append(a, record, room) {
		a.told += a.lost.Count
		a.lost = event.Lost{}
	}
}

func (o *Outbox) reportLosses() {
	for _, a := range o.sources {
		o.reportLoss(a, whole)
	}
}

func (o *Outbox) append(a *account, record event.Record, room share) bool {
	record.Seq = a.seq + 1
	line, err := json.Marshal(record)
	size := int64(len(line) + 1)
	if err != nil || !o.makeRoom(size, room) {
		return false
	}
	last := o.segments[len(o.segments)-1]
	if last.size() > o.config.Limit/64 || len(last.pending) > segmentMemory {
		last = &segment{number: last.number + 1}
		o.segments = append(o.segments, last)
	}
	last.pending = append(append(last.pending, line...), '\n')
	o.size += size
	o.inMemory += size
	a.seq++
	o.toSend.raise()
	o.toWrite.raise()
	return true
}

// makeRoom forgets sent segments until some more bytes fit within a share of the limits.
func (o *Outbox) makeRoom(bytes int64, room share) bool {
	within := func(used, limit int64) bool { return used <= limit/int64(whole)*int64(room) }
	for {
		if within(o.size+bytes, o.config.Limit) && (o.config.Dir == "" ||
			within(o.inMemory+bytes, memoryLimit) && within(int64(len(o.segments)), maxSegments)) {
			return true
		}
		if !o.evictOldest(o.config.Overwrite) {
			return false
		}
	}
}

func (o *Outbox) evictOldest(evenUnsent bool) bool {
	oldest := o.segments[0]
	if len(o.segments) == 1 || !evenUnsent && o.sent.before(position{oldest.number, oldest.size()}) {
		return false
	}
	o.segments = slices.Delete(o.segments, 0, 1)
	o.size -= oldest.size()
	o.inMemory -= int64(len(oldest.pending))
	if o.config.Dir != "" {
		o.evicted = append(o.evicted, oldest.number)
	}
	return true
}

// Backlog is how far the broker is behind.
type Backlog struct {
	Unsent int64  `json:"unsent_bytes"`
	Limit  int64  `json:"limit_bytes"`
	Lost   uint64 `json:"lost"` // events turned away since the start
}

// Backlog returns the present backlog.
func (o *Outbox) Backlog() Backlog {
	o.mu.Lock()
	defer o.mu.Unlock()
	backlog := Backlog{Limit: o.config.Limit, Lost: o.lost}
	for _, s := range o.segments {
		switch {
		case s.number > o.sent.Segment:
			backlog.Unsent += s.size()
		case s.number == o.sent.Segment:
			backlog.Unsent += max(0, s.size()-o.sent.Offset)
		}
	}
	return backlog
}

// Close reports any losses and writes everything to the disk.
func (o *Outbox) Close() {
	o.mu.Lock()
	o.reportLosses()
	o.mu.Unlock()
	close(o.closing)
	<-o.done
}
