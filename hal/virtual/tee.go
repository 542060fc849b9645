package virtual

import (
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/dipper-radio/dipper/hal"
)

// assumedMargin is how far above the sensitivity a tee takes a frame to be when neither the radio
// nor a site gives its level.
const assumedMargin hal.DB = 10

// TeeOptions describes the real radio under a [Tee].
type TeeOptions struct {
	Setup hal.Setup

	// Join is the simulated channel. With no Address the tee only applies virtual jammers.
	Join Join

	// Sender reads who sent a frame. Without it, geometry does not act on real frames.
	Sender func(frame []byte) (node uint16, ok bool)
}

// Tee puts a real radio in a scenario. What the node sends goes to the real air and to the
// simulated channel, and it hears both. Real frames are lost where the scenario's distances or
// jammers would lose them. Nothing that a tee does adds to what the radio radiates.
//
// A tee outlives the radios that it wraps, and is safe for concurrent use.
type Tee struct {
	options TeeOptions
	client  *Client // nil without a channel

	mu      sync.Mutex
	site    Site
	standIn jamming // the site's
	planned jamming
}

// NewTee returns at once, and joins the channel whenever it can.
func NewTee(o TeeOptions) *Tee {
	profile := o.Setup.Profile
	t := &Tee{options: o}
	if o.Join.Address != "" {
		t.client = newClient(o.Join, &TeedRadio{
			Tuning: Tuning{Frequency: o.Setup.Channel, Waveform: profile.Waveform()}, Slack: profile.Slack,
		})
		t.client.memory, t.client.onSite = profile.SendTime(hal.MaxFrame), t.place
		t.client.start(nil)
	}
	return t
}

// Wrap tees every radio that open brings up.
func (t *Tee) Wrap(open hal.Opener) hal.Opener {
	return func() (hal.Radio, error) {
		radio, err := open()
		if err != nil {
			return nil, err
		}
		return t.attach(radio), nil
	}
}

// SetJammers replaces the virtual jammers. They act whether or not there is a channel.
func (t *Tee) SetJammers(jammers []Jammer) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.planned = jamming{jammers: slices.Clone(jammers), given: time.Now()}
}

// Connected reports whether the tee is on a simulated channel at present.
func (t *Tee) Connected() bool { return t.client != nil && t.client.Connected() }

// Close leaves the channel.
func (t *Tee) Close() error {
	if t.client == nil {
		return nil
	}
	return t.client.Close()
}

func (t *Tee) place(site Site) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.site, t.standIn = site, jamming{jammers: site.Jammers, given: time.Now()}
}

// jamming is the power of the jammers that the tee applies by itself.
func (t *Tee) jamming(e exposure) hal.Milliwatts {
	connected := t.Connected()
	t.mu.Lock()
	defer t.mu.Unlock()
	power := t.planned.power(e)
	if !connected {
		power += t.standIn.power(e)
	}
	return power
}

// background is the highest level on the simulated channel in an interval, or the noise floor.
func (t *Tee) background(from, to time.Time) hal.DBm {
	floor := t.options.Setup.Profile.NoiseFloor
	if !t.Connected() {
		return floor
	}
	return max(floor, t.client.peak(from, to))
}

// sender is zero for a frame that names none.
func (t *Tee) sender(frame []byte) uint16 {
	if t.options.Sender != nil {
		if node, named := t.options.Sender(frame); named {
			return node
		}
	}
	return 0
}

// geometry draws the level that a real frame would have in the site, if its sender is placed there.
func (t *Tee) geometry(sender uint16) (hal.DBm, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	mean, placed := t.site.Links[sender]
	return mean.Plus(t.site.Fading * hal.DB(rand.NormFloat64())), placed
}
