package store

import (
	"cmp"
	"slices"
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/gps"
)

// Basis is the evidence that put a boot on the timeline.
type Basis string

// The kinds of evidence, in order of preference.
const (
	ByProbes   Basis = "probes"    // the recorder asked the node for its monotonic time
	ByArrival  Basis = "arrival"   // its events reached the recorder as they happened
	ByPackets  Basis = "packets"   // it handled the same packets as nodes already placed
	ByGPS      Basis = "gps"       // its receiver gave the time
	ByOwnClock Basis = "own clock" // nothing better is known
)

// Boot is one run of one node.
type Boot struct {
	Node     frame.NodeID
	Name     event.Boot
	Radio    event.Radio
	Events   int
	From, To time.Time // its first and last events

	Basis Basis
	Error time.Duration // the largest among its events, or [Unsure]
	Jumps int           // how often the node's own clock stepped
	Ahead float64       // seconds by which that clock led the timeline at its last event
}

const (
	liveDelay millis = 1000 // the most that a live event is taken to spend on its way
	gpsDelay  millis = 1500 // between a receiver's fix and its report
	jumpSize  millis = 1000
)

type bootKey struct {
	node frame.NodeID
	name event.Boot
}

type boot struct {
	events []*Event // by seq
	clock  clock
	basis  Basis
}

func ownOffset(e *Event) millis { return wallMillis(e.Time) - monoMillis(e.Mono) }

// place gives every event its time, and returns the boots by node and then by time. Nothing but
// the last resort believes a node's wall clock: a boot's monotonic times differ from the timeline
// by an offset that only drifts, and each piece of evidence bounds that offset.
func place(events []Event, probes []Probe, info Info) []*boot {
	boots, byKey := bootsOf(events)
	for _, p := range probes {
		if b, mono := byKey[bootKey{p.Node, p.Boot}], monoMillis(p.Mono); b != nil && !p.Answered.Before(p.Asked) {
			b.clock.learn(mono, bounds{wallMillis(p.Asked) - mono, wallMillis(p.Answered) - mono})
			b.basis = ByProbes
		}
	}
	for _, b := range boots {
		b.placeByRecorder()
	}
	if slices.ContainsFunc(boots, (*boot).adrift) {
		placeAdrift(boots, info)
	}
	slices.SortStableFunc(boots, func(a, b *boot) int {
		return cmp.Or(cmp.Compare(a.events[0].Node, b.events[0].Node), a.events[0].At.Compare(b.events[0].At))
	})
	return boots
}

func bootsOf(events []Event) ([]*boot, map[bootKey]*boot) {
	var boots []*boot
	byKey := map[bootKey]*boot{}
	for i := range events {
		key := bootKey{events[i].Node, events[i].Boot}
		b := byKey[key]
		if b == nil {
			b = &boot{}
			boots, byKey[key] = append(boots, b), b
		}
		b.events = append(b.events, &events[i])
	}
	for _, b := range boots {
		slices.SortFunc(b.events, func(x, y *Event) int { return cmp.Compare(x.Seq, y.Seq) })
		for _, e := range b.events {
			b.clock.knotAt(monoMillis(e.Mono)).hint = ownOffset(e)
		}
	}
	slices.SortFunc(boots, func(a, b *boot) int {
		return cmp.Or(cmp.Compare(a.events[0].Node, b.events[0].Node), cmp.Compare(a.events[0].Boot, b.events[0].Boot))
	})
	return boots, byKey
}

func (b *boot) adrift() bool { return b.basis == "" }

// fix settles the clock and stamps the events, which keep their order.
func (b *boot) fix(basis Basis, otherwise func(bounds) millis) {
	b.basis = basis
	b.clock.settle(otherwise)
	latest := -unbounded
	for _, e := range b.events {
		at, within := b.clock.read(monoMillis(e.Mono))
		latest = max(latest, at)
		if e.At, e.Error = latest.time(), within; within != Unsure {
			e.Error += (latest - at).duration()
		}
	}
}

// placeByRecorder uses what the recorder saw for itself: probes, and that no event arrives before
// it happens.
func (b *boot) placeByRecorder() {
	promptest, promptestAt := unbounded, millis(0)
	for _, e := range b.events {
		if mono := monoMillis(e.Mono); e.arrived != 0 {
			b.clock.learn(mono, bounds{-unbounded, e.arrived - mono})
			if e.arrived-mono < promptest {
				promptest, promptestAt = e.arrived-mono, mono
			}
		}
	}
	if b.basis == ByProbes {
		b.fix(ByProbes, middle)
		return
	}
	// A backlog arrives in a burst. Live events arrive as far apart as they happened.
	prompt := func(e *Event) bool {
		mono := monoMillis(e.Mono)
		drift := max(mono-promptestAt, promptestAt-mono) / driftRatio
		return e.arrived != 0 && e.arrived-mono <= promptest+drift+liveDelay/2
	}
	first := slices.IndexFunc(b.events, prompt)
	if first < 0 || !slices.ContainsFunc(b.events, func(e *Event) bool { return prompt(e) && monoMillis(e.Mono-b.events[first].Mono) >= 2*liveDelay }) {
		return
	}
	for _, e := range b.events {
		if mono := monoMillis(e.Mono); prompt(e) {
			b.clock.learn(mono, bounds{e.arrived - mono - liveDelay, unbounded})
		}
	}
	b.fix(ByArrival, func(b bounds) millis { return max(middle(b), b.high-liveDelay/10) })
}

// placeAdrift places the boots that the recorder never heard live. Each one placed can place more.
func placeAdrift(boots []*boot, info Info) {
	gpsLead, leadKnown := gpsLeadOf(boots, info.Started)
	byGPS := map[*boot]bool{}
	for _, b := range boots {
		if offset, ok := b.gpsOffset(info.Started); ok && b.adrift() {
			b.suggest(offset - gpsLead)
			byGPS[b] = true
		}
	}
	packets := packetsOf(boots)
	for slices.ContainsFunc(boots, (*boot).adrift) {
		if placeByPackets(boots, packets, info.Deadline) {
			continue
		}
		adrift := slices.DeleteFunc(slices.Clone(boots), func(b *boot) bool { return !b.adrift() })
		if i := slices.IndexFunc(adrift, func(b *boot) bool { return byGPS[b] }); i >= 0 {
			adrift[i].placeByGPS(leadKnown)
			continue
		}
		// The clock that best agrees with the run goes first, so that it places the others.
		b := slices.MinFunc(adrift, func(a, b *boot) int {
			_, x := a.likeliestOffset(info)
			_, y := b.likeliestOffset(info)
			return cmp.Compare(x, y)
		})
		offset, _ := b.likeliestOffset(info)
		b.suggest(offset)
		b.fix(ByOwnClock, func(b bounds) millis { return b.high })
	}
}

func (b *boot) suggest(offset millis) {
	for i := range b.clock {
		b.clock[i].hint = offset
	}
}

// likeliestOffset is the setting of the node's own clock that puts the boot nearest to the run's
// start, and how near. Among equals it is the latest, which a time server may have corrected.
func (b *boot) likeliestOffset(info Info) (offset, distance millis) {
	first, last := monoMillis(b.events[0].Mono), monoMillis(b.events[len(b.events)-1].Mono)
	distance = unbounded
	for _, k := range b.clock {
		d := millis(0)
		if started := wallMillis(info.Started); !info.Started.IsZero() {
			d = max(0, first+k.hint-started, started-last-k.hint)
		}
		if d <= distance {
			offset, distance = k.hint, d
		}
	}
	return offset, distance
}

// gpsOffset is the median, because a receiver reports wrong dates while it starts.
func (b *boot) gpsOffset(near time.Time) (millis, bool) {
	var offsets []millis
	for _, e := range b.events {
		if fix, ok := e.Event.(*gps.Fix); ok && !fix.Time.IsZero() {
			offsets = append(offsets, wallMillis(fix.TimeNear(near))-monoMillis(e.Mono))
		}
	}
	return median(offsets)
}

// gpsLeadOf measures the recorder's clock against the receivers of nodes that it heard.
func gpsLeadOf(boots []*boot, near time.Time) (millis, bool) {
	var leads []millis
	for _, b := range boots {
		if offset, ok := b.gpsOffset(near); ok && !b.adrift() {
			leads = append(leads, offset-b.clock[len(b.clock)/2].offset)
		}
	}
	return median(leads)
}

// placeByGPS gives no bounds unless the recorder's clock has been compared with GPS.
func (b *boot) placeByGPS(leadKnown bool) {
	if k := b.clock[len(b.clock)/2]; leadKnown {
		b.clock.learn(k.period*knotPeriod, bounds{k.hint, k.hint}.widened(gpsDelay+liveDelay))
	}
	b.fix(ByGPS, func(b bounds) millis { return b.high })
}

func median(values []millis) (millis, bool) {
	if len(values) == 0 {
		return 0, false
	}
	slices.Sort(values)
	return values[len(values)/2], true
}

func (b *boot) summary() Boot {
	first, last := b.events[0], b.events[len(b.events)-1]
	s := Boot{
		Node: first.Node, Name: first.Boot, Radio: first.Radio, Events: len(b.events), From: first.At, To: last.At,
		Basis: b.basis, Ahead: float64(wallMillis(last.Time)-wallMillis(last.At)) / 1000,
	}
	offset := ownOffset(first)
	for _, e := range b.events {
		s.Error = max(s.Error, e.Error)
		if !(bounds{offset, offset}).widened(jumpSize).holds(ownOffset(e)) {
			s.Jumps++
		}
		offset = ownOffset(e)
	}
	return s
}
