package air

import (
	"math"

	"github.com/dipper-radio/dipper/hal"
)

// Site is a place from which something radiates or listens.
type Site struct {
	Key  uint32 // fixes the shadowing of its links
	At   hal.Position
	Gain hal.DB // of its antenna

	// The medium carries nothing within a Group, except to the site whose key is the sender's Peer.
	Group Group
	Peer  uint32
}

// Group is a set of sites that do not hear each other. The zero Group is none.
type Group uint8

// The groups.
const (
	Real    Group = iota + 1 // they meet on the real air
	Hostile                  // the other side spares itself, so what it loses is the network's doing
)

func (s *Site) reaches(to *Site) bool {
	return s.Group == 0 || s.Group != to.Group || s.Peer == to.Key
}

// Propagation is log-distance path loss with log-normal shadowing and fading.
type Propagation struct {
	Exponent  float64
	At1m      hal.DB // loss at one metre
	Shadowing hal.DB // standard deviation; fixed per link, and the same both ways
	Fading    hal.DB // standard deviation; drawn for each frame at each receiver
	Seed      uint64
}

// deviations bounds shadowing, so that a transmitter's reach is finite.
const deviations = 3.5

// Gain is the mean gain of the link between two sites, antennas included.
func (p *Propagation) Gain(a, b Site) hal.DB {
	distance := max(1, float64(a.At.Distance(b.At)))
	gain := a.Gain + b.Gain - p.At1m - hal.DB(10*p.Exponent*math.Log10(distance))
	if p.Shadowing > 0 {
		link := uint64(min(a.Key, b.Key))<<32 | uint64(max(a.Key, b.Key))
		share := float64(mix(p.Seed+mix(link))>>11) / (1 << 53)
		gain += p.Shadowing * hal.DB(min(max(normalQuantile(share), -deviations), deviations))
	}
	return gain
}

// Range is the distance at which path loss alone uses up a link budget.
func (p *Propagation) Range(budget hal.DB) hal.Meters {
	return hal.Meters(math.Pow(10, float64(budget-p.At1m)/(10*p.Exponent)))
}

func normalQuantile(share float64) float64 { return math.Sqrt2 * math.Erfinv(2*share-1) }

// mix is the output function of SplitMix64.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xBF58476D1CE4E5B9
	x = (x ^ x>>27) * 0x94D049BB133111EB
	return x ^ x>>31
}

// fader draws fading factors from a table of quantiles, which spares an exponential per receiver.
type fader struct {
	state   uint64
	factors [1 << fadeBits]float32
}

const fadeBits = 11

func newFader(p Propagation) *fader {
	if p.Fading == 0 {
		return nil
	}
	f := &fader{state: mix(p.Seed)}
	for i := range f.factors {
		quantile := normalQuantile((float64(i) + 0.5) / float64(len(f.factors)))
		f.factors[i] = float32((p.Fading * hal.DB(quantile)).Ratio())
	}
	return f
}

func (f *fader) next() float32 {
	f.state += 0x9E3779B97F4A7C15
	return f.factors[mix(f.state)>>(64-fadeBits)]
}
