package virtual

import (
	"encoding/json"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/dipper-radio/dipper/hal"
)

// Site is a scenario as one real node would find it.
type Site struct {
	// Links is the mean level at which each other real node would be heard.
	Links  map[uint16]hal.DBm `json:"links_dbm"`
	Fading hal.DB             `json:"fading_db"`

	// Jammers stand in for the channel's own while there is no connection.
	Jammers []Jammer `json:"jammers"`
}

func decodeSite(body []byte) (site Site, err error) {
	if json.Unmarshal(body, &site) != nil {
		return Site{}, errMalformed
	}
	return site, nil
}

// Jammer is interference that a tee imagines, as this node would receive it.
// Its times count from the moment that the tee is given it, and Start may lie in the past.
type Jammer struct {
	Level    hal.DBm     `json:"level_dbm"`
	Channels []hal.Hertz `json:"channels_hz,omitempty"` // all, if empty

	Start time.Duration `json:"start_ns,omitempty"`
	Stop  time.Duration `json:"stop_ns,omitempty"` // zero for never

	// A pulsed jammer sends for the first On of each Period.
	Period time.Duration `json:"period_ns,omitempty"`
	On     time.Duration `json:"on_ns,omitempty"`

	// A jammer may cover only so many of Channels, and move that block on by one every Dwell.
	Covers int           `json:"covers,omitempty"`
	Dwell  time.Duration `json:"dwell_ns,omitempty"`

	// Reaction makes a jammer silent but for the rest of the frames that it hears.
	Reaction *Reaction `json:"reaction,omitempty"`
}

// Reaction is how a reactive jammer answers a frame.
type Reaction struct {
	Hears       []uint16      `json:"hears"` // senders
	Delay       time.Duration `json:"delay_ns,omitempty"`
	Probability float64       `json:"probability"`
}

func (r *Reaction) strikes(sender uint16, airtime time.Duration) bool {
	return r.Delay < airtime && slices.Contains(r.Hears, sender) && rand.Float64() < r.Probability
}

// hits reports whether the jammer is on a channel at any moment from one time to another.
func (j *Jammer) hits(channel hal.Hertz, from, to time.Duration) bool {
	if j.Stop != 0 {
		to = min(to, j.Stop-1)
	}
	from, to = max(from-j.Start, 0), to-j.Start
	return from <= to && j.pulses(from, to) && j.covers(channel, from, to)
}

func (j *Jammer) pulses(from, to time.Duration) bool {
	return j.Period <= 0 || from%j.Period < j.On || j.On > 0 && from/j.Period != to/j.Period
}

func (j *Jammer) covers(channel hal.Hertz, from, to time.Duration) bool {
	index, count := int64(slices.Index(j.Channels, channel)), int64(len(j.Channels))
	if index < 0 || j.Covers <= 0 {
		return count == 0 || index >= 0
	}
	var first, last int64
	if j.Dwell > 0 {
		first, last = int64(from/j.Dwell), int64(to/j.Dwell)
	}
	ahead := (index + count - first%count) % count
	return ahead < int64(j.Covers)+last-first
}

// jamming is a set of jammers with the moment that their times count from.
type jamming struct {
	jammers []Jammer
	given   time.Time
}

// exposure is a stretch of time on a channel.
type exposure struct {
	channel  hal.Hertz
	from, to time.Time
	sender   uint16 // of a frame that fills it, or zero
}

// power is the sum of the jammers that touch an exposure.
func (s jamming) power(e exposure) (sum hal.Milliwatts) {
	for i := range s.jammers {
		j := &s.jammers[i]
		radiates := j.Reaction == nil || j.Reaction.strikes(e.sender, e.to.Sub(e.from))
		if radiates && j.hits(e.channel, e.from.Sub(s.given), e.to.Sub(s.given)) {
			sum += j.Level.Milliwatts()
		}
	}
	return sum
}
