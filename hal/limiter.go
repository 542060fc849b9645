package hal

import (
	"fmt"
	"math"
	"slices"
	"time"
)

// Never is a time that does not come.
const Never = time.Duration(math.MaxInt64)

// MinFrame is the frame size that band rules must leave room for if the mesh is to work.
const MinFrame = 128

// Limiter enforces a region's rules on one transmitter. Times count from the node's start.
//
// Duty cycle is a token bucket for each band. It starts empty, and its depth plus an hour's refill
// equals the hourly limit, so that no restart can overspend and nothing needs saving.
// The nil Limiter allows everything; it is for simulated radios that have no region.
type Limiter struct {
	channels []Hertz
	buckets  []*bucket // by channel; channels of one band share one
	maxFrame int
}

type bucket struct {
	dwell   time.Duration
	depth   time.Duration
	refill  float64       // seconds of airtime per second; zero when duty is unlimited
	emptyAt time.Duration // when the bucket would have been empty, had it refilled since
}

// NewLimiter checks an emission against a region and returns its limiter, or a [*SetupError].
func NewLimiter(region Region, e Emission) (*Limiter, error) {
	l := &Limiter{channels: slices.Clone(e.Channels), maxFrame: MaxFrame}
	byBand := map[int]*bucket{}
	for _, channel := range e.Channels {
		index, err := region.BandOf(e, channel)
		if err != nil {
			return nil, err
		}
		if byBand[index] == nil {
			byBand[index] = newBucket(region.Bands[index], e.Profile.Airtime(MaxFrame))
		}
		b := byBand[index]
		l.buckets = append(l.buckets, b)
		for !b.fits(e.Profile.Airtime(l.maxFrame), Ordinary) {
			if l.maxFrame--; l.maxFrame < MinFrame {
				return nil, &SetupError{
					"sf",
					fmt.Sprintf("a frame of %d bytes would last %v, longer than %s allows at %v", MinFrame, e.Profile.Airtime(MinFrame).Round(time.Millisecond), region.Name, channel),
					"choose a lower spreading factor, a higher bit rate or another channel",
				}
			}
		}
	}
	return l, nil
}

func newBucket(band Band, longestFrame time.Duration) *bucket {
	b := &bucket{dwell: band.Dwell}
	if band.Duty < 1 {
		hourly := time.Duration(band.Duty * float64(time.Hour))
		b.depth = min(max(hourly/20, 2*longestFrame), hourly/2)
		b.refill = float64(hourly-b.depth) / float64(time.Hour)
	}
	return b
}

// Claim says how much of the bucket a transmission must leave behind.
type Claim uint8

// An Ordinary transmission leaves as much again as it takes, and at least a little, so that a
// saturated node can still send the Urgent ones: acknowledgements and their like.
const (
	Ordinary Claim = iota
	Urgent
)

func (b *bucket) need(airtime time.Duration, claim Claim) time.Duration {
	if claim == Urgent {
		return airtime
	}
	return 2 * airtime
}

func (b *bucket) fits(airtime time.Duration, claim Claim) bool {
	return (b.dwell == 0 || airtime <= b.dwell) && (b.refill == 0 || b.need(airtime, claim) <= b.depth)
}

func (b *bucket) timeToEarn(airtime time.Duration) time.Duration {
	return time.Duration(math.Ceil(float64(airtime) / b.refill))
}

func (l *Limiter) bucketOf(channel Hertz) *bucket {
	if i := slices.Index(l.channels, channel); i >= 0 {
		return l.buckets[i]
	}
	return nil
}

// MaxFrame is the longest frame that the rules let through on every channel.
func (l *Limiter) MaxFrame() int {
	if l == nil {
		return MaxFrame
	}
	return l.maxFrame
}

// Earliest returns the first time from now on at which a transmission is allowed, or [Never].
func (l *Limiter) Earliest(now time.Duration, channel Hertz, airtime time.Duration, claim Claim) time.Duration {
	if l == nil {
		return now
	}
	b := l.bucketOf(channel)
	switch {
	case b == nil || !b.fits(airtime, claim):
		return Never
	case b.refill == 0:
		return now
	default:
		return max(now, b.emptyAt+b.timeToEarn(b.need(airtime, claim)))
	}
}

// Spend records a transmission that [Limiter.Earliest] allowed at that time.
func (l *Limiter) Spend(at time.Duration, channel Hertz, airtime time.Duration) {
	if l == nil {
		return
	}
	if b := l.bucketOf(channel); b != nil && b.refill > 0 {
		b.emptyAt = max(b.emptyAt, at-b.timeToEarn(b.depth)) + b.timeToEarn(airtime)
	}
}

// Remaining returns the airtime in hand on a channel, and whether it is limited at all.
func (l *Limiter) Remaining(now time.Duration, channel Hertz) (airtime time.Duration, limited bool) {
	if l.Share(channel) == 1 {
		return 0, false
	}
	b := l.bucketOf(channel)
	return min(b.depth, max(0, time.Duration(float64(now-b.emptyAt)*b.refill))), true
}

// Share is the part of its time that the transmitter can use on a channel in the long run.
func (l *Limiter) Share(channel Hertz) float64 {
	if l != nil {
		if b := l.bucketOf(channel); b != nil && b.refill > 0 {
			return b.refill
		}
	}
	return 1
}
