// Package pathloss fits the log-distance model to the levels that were measured on a site.
package pathloss

import (
	"math"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/dipper-radio/dipper/hal"
)

// Sample is the mean level of one link.
type Sample struct {
	Distance hal.Meters
	Level    hal.DBm
	Below    bool // all that is known is that it is weaker than Level, as when it was never heard
}

// Model says that the level falls by 10 × Exponent dB for each tenfold distance.
type Model struct {
	Exponent  float64 `json:"exponent"`
	CI99      float64 `json:"exponent_ci99"`    // half the interval's width; zero if Assumed
	Assumed   bool    `json:"exponent_assumed"` // the links are too few or too alike in length to tell
	At1m      hal.DBm `json:"level_at_1m_dbm"`
	Shadowing hal.DB  `json:"shadowing_db"` // deviation of links from the line
	Heard     int     `json:"links_heard"`
	Unheard   int     `json:"links_unheard"`
}

// Level is what the model expects at a distance.
func (m Model) Level(at hal.Meters) hal.DBm { return m.At1m + hal.DBm(m.Exponent*fall(at)) }

// fall is the change of level in dB for an exponent of one.
func fall(d hal.Meters) float64 { return -10 * math.Log10(max(1, float64(d))) }

const (
	leastLinks         = 3
	worstError         = 0.5 // of an exponent that is still worth having
	flattest, steepest = 1, 8
)

// Fit finds the likeliest model, and reports whether any link was heard. Of the long links only
// the lucky ones are heard, so a line through those alone is too flat: the unheard ones count too.
// If the samples cannot tell the exponent, it is taken to be usual.
func Fit(samples []Sample, usual float64) (Model, bool) {
	var falls []float64
	for _, s := range samples {
		if !s.Below {
			falls = append(falls, fall(s.Distance))
		}
	}
	if len(falls) == 0 {
		return Model{}, false
	}
	blank := Model{Heard: len(falls), Unheard: len(samples) - len(falls)}
	n := float64(len(falls))
	if spread := math.Sqrt(stat.Variance(falls, nil) * (n - 1)); n >= leastLinks && spread > 1e-6 {
		m := blank.refined(samples)
		// Levels are read to about a decibel, however well a few of them line up.
		standardError := max(float64(m.Shadowing), 0.5) / spread
		if standardError <= worstError && flattest <= m.Exponent && m.Exponent <= steepest {
			m.CI99 = standardError * distuv.StudentsT{Sigma: 1, Nu: n - 2}.Quantile(0.995)
			return m, true
		}
	}
	blank.Exponent, blank.Assumed = usual, true
	return blank.refined(samples), true
}

// refined is censored regression by expectation and maximisation. The first round is plain least
// squares over the heard links; later ones give each unheard link the level that it probably has.
func (m Model) refined(samples []Sample) Model {
	const rounds, settled = 1000, 1e-4
	x, y, weights := make([]float64, len(samples)), make([]float64, len(samples)), make([]float64, len(samples))
	for i, s := range samples {
		if x[i], y[i] = fall(s.Distance), float64(s.Level); !s.Below {
			weights[i] = 1
		}
	}
	unknowns := 2
	if m.Assumed {
		unknowns = 1
	}
	var at1m, sigma, doubt float64
	for round := range rounds {
		last := [2]float64{at1m, sigma}
		if !m.Assumed {
			_, m.Exponent = stat.LinearRegression(x, y, weights, false)
		}
		at1m = stat.Mean(y, weights) - m.Exponent*stat.Mean(x, weights)
		squares, count := doubt, 0.0
		for i, w := range weights {
			off := y[i] - at1m - m.Exponent*x[i]
			squares, count = squares+w*off*off, count+w
		}
		sigma, doubt = math.Sqrt(squares/count), 0
		if round > 0 && math.Abs(at1m-last[0])+math.Abs(sigma-last[1]) < settled {
			break
		}
		for i, s := range samples {
			if s.Below {
				var variance float64
				y[i], variance = below(at1m+m.Exponent*x[i], max(sigma, 0.01), float64(s.Level))
				weights[i], doubt = 1, doubt+variance
			}
		}
	}
	m.At1m, m.Shadowing = hal.DBm(at1m), hal.DB(sigma*math.Sqrt(float64(m.Heard)/float64(max(1, m.Heard-unknowns))))
	return m
}

// below is the mean and variance of a normal variable that is known to lie under a ceiling.
func below(mean, sigma, ceiling float64) (float64, float64) {
	z := (ceiling - mean) / sigma
	switch {
	case z > 6:
		return mean, sigma * sigma
	case z < -20:
		return ceiling, 0
	}
	ratio := distuv.UnitNormal.Prob(z) / distuv.UnitNormal.CDF(z)
	return mean - sigma*ratio, sigma * sigma * (1 - z*ratio - ratio*ratio)
}
