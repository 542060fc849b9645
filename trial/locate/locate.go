// Package locate estimates where jammers stand from the levels that nodes measure.
package locate

import (
	"cmp"
	"math"
	"slices"

	"github.com/dipper-radio/dipper/hal"
)

// Reading is what one node knows of the interference where it stands.
type Reading struct {
	At     hal.Position
	Level  hal.DBm // of the interference alone
	Below  bool    // it is weaker than Level, and too weak to measure
	Jammed bool    // the node's detector says so
}

// Estimate is a jammer's likely position, with the ellipse that holds it 19 times in 20.
type Estimate struct {
	At      hal.Position `json:"at"`
	Major   hal.Meters   `json:"major_m"` // half of the long axis
	Minor   hal.Meters   `json:"minor_m"`
	Bearing float64      `json:"bearing_deg"` // of the long axis, clockwise from north
	Nodes   int          `json:"nodes"`       // that measured it
}

// Holds reports whether a point lies in the ellipse.
func (e Estimate) Holds(p hal.Position) bool {
	east, north := math.Sincos(e.Bearing * math.Pi / 180)
	x, y := float64(p.X-e.At.X), float64(p.Y-e.At.Y)
	return math.Hypot((x*east+y*north)/float64(e.Major), (x*north-y*east)/float64(e.Minor)) <= 1
}

// Outline returns points around the ellipse, anticlockwise.
func (e Estimate) Outline(points int) []hal.Position {
	east, north := math.Sincos(e.Bearing * math.Pi / 180)
	outline := make([]hal.Position, points)
	for i := range outline {
		sin, cos := math.Sincos(2 * math.Pi * float64(i) / float64(points))
		along, across := cos*float64(e.Major), sin*float64(e.Minor)
		outline[i] = hal.Position{X: e.At.X + hal.Meters(along*east-across*north), Y: e.At.Y + hal.Meters(along*north+across*east)}
	}
	return outline
}

const (
	leastNodes = 3
	maxJammers = 8
	maxNodes   = 64 // of each sort around one jammer; farther ones add time and little else

	neighbours        = 5
	valley     hal.DB = 10 // a dip this deep between two loud nodes is more than shadowing
)

// Jammers returns an estimate for each separate hill of interference on which a node is jammed,
// the loudest first. Jammers with no quieter node between them are taken for one.
func Jammers(readings []Reading) (found []Estimate) {
	if len(readings) < leastNodes || !slices.ContainsFunc(readings, func(r Reading) bool { return r.Jammed }) {
		return nil
	}
	readings = slices.Clone(readings)
	slices.SortStableFunc(readings, func(a, b Reading) int { return cmp.Compare(b.Level, a.Level) })
	hills := hillsOf(readings)
	for top, peak := range readings {
		if hills[top] != top || !peak.Jammed || len(found) == maxJammers {
			continue
		}
		var heard, ceilings []Reading
		for _, i := range byDistance(readings, peak.At) {
			if r := readings[i]; hills[i] == top && !r.Below {
				heard = append(heard, r)
			} else {
				ceilings = append(ceilings, r) // whatever it hears, this jammer is no louder there
			}
		}
		if estimate, ok := (fit{heard[:min(len(heard), maxNodes)], ceilings[:min(len(ceilings), maxNodes)]}).solve(); ok {
			estimate.Nodes = len(heard)
			found = append(found, estimate)
		}
	}
	return found
}

func byDistance(readings []Reading, from hal.Position) []int {
	order, distances := make([]int, len(readings)), make([]hal.Meters, len(readings))
	for i, r := range readings {
		order[i], distances[i] = i, from.Distance(r.At)
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(distances[a], distances[b]) })
	return order
}

// hillsOf takes readings from the loudest down, and returns the index of each one's peak. As the
// level falls, a hill that meets a higher one joins it unless it stands out by a valley's depth.
func hillsOf(readings []Reading) []int {
	louder := make([][]int, len(readings))
	for i, r := range readings {
		if r.Below {
			continue
		}
		for _, j := range byDistance(readings, r.At)[:min(neighbours+1, len(readings))] {
			if i != j && !readings[j].Below {
				louder[max(i, j)] = append(louder[max(i, j)], min(i, j))
			}
		}
	}
	parent := make([]int, len(readings))
	peakOf := func(i int) int {
		for parent[i] != i {
			i = parent[i]
		}
		return i
	}
	for i, r := range readings {
		if parent[i] = i; len(louder[i]) > 0 {
			parent[i] = slices.Min(louder[i])
		}
		for _, j := range louder[i] {
			high, low := min(peakOf(i), peakOf(j)), max(peakOf(i), peakOf(j))
			if readings[low].Level.Over(r.Level) < valley {
				parent[low] = high
			}
		}
	}
	for i := range parent {
		parent[i] = peakOf(i)
	}
	return parent
}
