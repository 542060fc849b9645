package store

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/dipper-radio/dipper/hal"
)

// Unsure is the error of a time that nothing bounds.
const Unsure = hal.Never

// millis is a time or a span in milliseconds. A wrong clock can overflow a time.Duration.
type millis int64

const (
	unbounded  millis = math.MaxInt64 / 4
	knotPeriod millis = 60_000
	driftRatio millis = 10_000 // two crystals differ by less than one part in this
)

func monoMillis(d time.Duration) millis  { return millis(d.Milliseconds()) }
func wallMillis(t time.Time) millis      { return millis(t.UnixMilli()) }
func (m millis) time() time.Time         { return time.UnixMilli(int64(m)).UTC() }
func (m millis) duration() time.Duration { return time.Duration(m) * time.Millisecond }

// bounds enclose an offset: what to add to a monotonic time to reach the timeline.
type bounds struct{ low, high millis }

var anything = bounds{-unbounded, unbounded}

func (b bounds) holds(offset millis) bool { return b.low <= offset && offset <= b.high }
func (b bounds) widened(by millis) bounds { return bounds{b.low - by, b.high + by} }

// narrowed ignores evidence that contradicts b, as after a step of the recorder's own clock.
func (b bounds) narrowed(by bounds) bounds {
	if both := (bounds{max(b.low, by.low), min(b.high, by.high)}); both.low <= both.high {
		return both
	}
	return b
}

// knot is what is known of a boot's offset during one period of its monotonic time.
type knot struct {
	period millis
	bounds
	hint   millis // the offset that the node's own clock suggests
	offset millis
}

// clock maps one boot's monotonic time to the timeline. It has a knot for each period with events
// or probes, so that it follows the drift of the node's crystal.
type clock []knot

func (c clock) find(mono millis) (int, bool) {
	return slices.BinarySearchFunc(c, mono/knotPeriod, func(k knot, period millis) int { return cmp.Compare(k.period, period) })
}

// knotAt adds the knot if it is new.
func (c *clock) knotAt(mono millis) *knot {
	i, found := c.find(mono)
	if !found {
		*c = slices.Insert(*c, i, knot{period: mono / knotPeriod, bounds: anything})
	}
	return &(*c)[i]
}

// learn takes bounds that held at one moment.
func (c *clock) learn(mono millis, b bounds) {
	k := c.knotAt(mono)
	k.bounds = k.narrowed(b.widened(knotPeriod / driftRatio))
}

// settle carries each knot's bounds to its neighbours, and chooses the offsets. The node's own
// clock is taken where it lies within the bounds, since one that is set at all is usually exact.
func (c clock) settle(otherwise func(bounds) millis) {
	carry := func(to, from int) {
		apart := max(c[to].period-c[from].period, c[from].period-c[to].period)
		c[to].bounds = c[to].narrowed(c[from].widened(apart * knotPeriod / driftRatio))
	}
	for i := 1; i < len(c); i++ {
		carry(i, i-1)
	}
	for i := len(c) - 1; i > 0; i-- {
		carry(i-1, i)
	}
	for i := range c {
		k := &c[i]
		if k.offset = k.hint; !k.holds(k.hint) {
			k.offset = otherwise(k.bounds)
		}
	}
}

func middle(b bounds) millis { return b.low + (b.high-b.low)/2 }

// read places a monotonic time for which there is a knot.
func (c clock) read(mono millis) (at millis, within time.Duration) {
	i, _ := c.find(mono)
	k := &c[i]
	if reach := max(k.offset-k.low, k.high-k.offset); reach < monoMillis(Unsure) {
		return mono + k.offset, reach.duration()
	}
	return mono + k.offset, Unsure
}
