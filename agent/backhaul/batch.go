package backhaul

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
)

const (
	batchSize  = 64
	maxRepeats = 256
)

var theEnd = position{Segment: math.MaxUint64}

// batch is the next records for the broker.
type batch struct {
	stretch
	repeat  bool
	records []outgoing
}

type outgoing struct {
	node frame.NodeID
	json []byte
}

// snapshot copies the segments that a stretch touches.
func (o *Outbox) snapshot(s stretch) (segments []segment) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, seg := range o.segments {
		if s.from.Segment <= seg.number && seg.number <= s.to.Segment {
			segments = append(segments, *seg)
		}
	}
	return segments
}

// next reads a batch, and reports whether there is one. Repeats go first, which keeps order for a
// subscriber that missed them.
func (o *Outbox) next() (batch, bool) {
	o.mu.Lock()
	wanted, repeat := stretch{o.sent, theEnd}, len(o.repeats) > 0
	if repeat {
		wanted = o.repeats[0]
	}
	o.mu.Unlock()

	b := batch{stretch: stretch{wanted.from, wanted.from}, repeat: repeat}
	for _, s := range o.snapshot(wanted) {
		if b.to.Segment < s.number {
			b.to = position{Segment: s.number}
		}
		for line, err := range s.lines(o.config.Dir, b.to.Offset) {
			if len(b.records) == batchSize || !b.to.before(wanted.to) {
				return b, true
			}
			b.to.Offset += int64(len(line))
			if from, _, ok := identify(line); ok && json.Valid(line) {
				b.records = append(b.records, outgoing{from.node, line[:len(line)-1]})
			} else if !repeat {
				o.config.Log.Warn("skipping a damaged part of the outbox", "file", segmentName(s.number), "error", cmp.Or(err, ErrDamaged))
			}
		}
		b.to.Offset = max(b.to.Offset, s.size())
	}
	if repeat {
		b.to = wanted.to
	}
	return b, repeat || b.to != b.from
}

// acknowledge records that the broker has a batch.
func (o *Outbox) acknowledge(b batch) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !b.repeat {
		o.sent = b.to
		if o.lost > 0 && o.makeRoom(0, resumeShare) {
			o.reportLosses()
		}
		return
	}
	if o.repeats[0].from = b.to; !b.to.before(o.repeats[0].to) {
		o.repeats = slices.Delete(o.repeats, 0, 1)
	}
}

func (o *Outbox) repeat(s stretch) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.sent.before(s.to) {
		s.to = o.sent // the rest is on its way in any case
	}
	if s.from.before(s.to) && len(o.repeats) < maxRepeats && !slices.Contains(o.repeats, s) {
		o.repeats = append(o.repeats, s)
		o.toSend.raise()
	}
}

// Span is consecutive records of one boot.
type Span struct {
	Boot  event.Boot `json:"boot"`
	First uint64     `json:"first"`
	Last  uint64     `json:"last"`
}

// segmentIndex is the spans in the first bytes of a segment.
type segmentIndex struct {
	bytes int64
	spans []Span
}

func extend(spans []Span, more Span) []Span {
	for i := len(spans) - 1; i >= 0; i-- {
		if spans[i].Boot == more.Boot && spans[i].Last+1 == more.First {
			spans[i].Last = more.Last
			return spans
		}
	}
	return append(spans, more)
}

// eachIndexed brings the index up to date, reading only what it has not seen, and visits it.
func (o *Outbox) eachIndexed(visit func(s *segment, spans []Span)) {
	o.indexing.Lock()
	defer o.indexing.Unlock()
	fresh := map[uint64]segmentIndex{}
	for _, s := range o.snapshot(stretch{to: theEnd}) {
		index := o.index[s.number]
		for line, err := range s.lines(o.config.Dir, index.bytes) {
			if err != nil {
				break // the next call goes on from here
			}
			index.bytes += int64(len(line))
			if from, seq, ok := identify(line); ok {
				index.spans = extend(index.spans, Span{from.boot, seq, seq})
			}
		}
		fresh[s.number] = index
		visit(&s, index.spans)
	}
	o.index = fresh
}

// Held lists the records in the outbox, sent or not, oldest first. The first call reads all of it.
func (o *Outbox) Held() (held []Span) {
	o.eachIndexed(func(_ *segment, spans []Span) {
		for _, span := range spans {
			held = extend(held, span)
		}
	})
	return held
}

// Resend publishes a boot's records from first to last again, as far as the outbox still holds
// them. A broker's acknowledgement does not mean that any subscriber was there to take them.
func (o *Outbox) Resend(boot event.Boot, first, last uint64) {
	var found stretch
	o.eachIndexed(func(s *segment, spans []Span) {
		if !slices.ContainsFunc(spans, func(span Span) bool { return span.Boot == boot && span.First <= last && first <= span.Last }) {
			return
		}
		at := position{Segment: s.number}
		for line, err := range s.lines(o.config.Dir, 0) {
			if err != nil {
				break // whoever misses the rest asks again
			}
			start := at
			at.Offset += int64(len(line))
			if from, seq, ok := identify(line); ok && from.boot == boot && first <= seq && seq <= last {
				if found == (stretch{}) {
					found.from = start
				}
				found.to = at
			}
		}
	})
	o.repeat(found)
}
