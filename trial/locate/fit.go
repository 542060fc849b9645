package locate

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/dipper-radio/dipper/hal"
)

// What is assumed of a site before any reading: log-distance path loss and log-normal shadowing.
const (
	usualExponent  = 3.0
	exponentSpread = 0.6
	usualShadowing = 5.0 // dB
	shadowingTrust = 4.0 // as much as this many readings

	// Ceilings are weighed as if independent, though all rest on one fitted power. Without this
	// discount the ellipse holds the jammer only four times in five.
	caution = 0.45

	gridSide    = 40
	refinements = 3
	negligible  = 9     // a cell this far down in log likelihood is left out of the next grid
	ellipse95   = 2.448 // standard deviations that hold 95% in two dimensions
)

// fit is the evidence about one jammer: levels that were measured, and levels it stays under.
type fit struct {
	heard, ceilings []Reading
}

// box is an area to search.
type box struct{ west, south, east, north float64 }

var nowhere = box{math.Inf(1), math.Inf(1), math.Inf(-1), math.Inf(-1)}

func (b box) with(x, y float64) box {
	return box{min(b.west, x), min(b.south, y), max(b.east, x), max(b.north, y)}
}

func (b box) grown(x, y float64) box { return box{b.west - x, b.south - y, b.east + x, b.north + y} }

// solve weighs every cell of a grid by how well a jammer there explains the evidence, and closes in
// on the cells that matter. The estimate is the mean of those weights, and the ellipse their spread.
func (f fit) solve() (Estimate, bool) {
	area := nowhere
	for _, r := range slices.Concat(f.heard, f.ceilings) {
		area = area.with(float64(r.At.X), float64(r.At.Y))
	}
	size := max(area.east-area.west, area.north-area.south)
	if len(f.heard) == 0 || size == 0 {
		return Estimate{}, false
	}
	area = area.grown(size/2, size/2)
	// Levels alone often cannot tell a weak jammer nearby from a strong one far off, and there is
	// far more room far off. So each doubling of the distance from the loudest node is as likely.
	spacing := size / math.Sqrt(float64(len(f.heard)+len(f.ceilings)))

	const cells = gridSide * gridSide
	xs, ys, weights := make([]float64, cells), make([]float64, cells), make([]float64, cells)
	var width, height float64
	for range refinements {
		width, height = (area.east-area.west)/gridSide, (area.north-area.south)/gridSide
		for i := range cells {
			xs[i], ys[i] = area.west+(float64(i%gridSide)+0.5)*width, area.south+(float64(i/gridSide)+0.5)*height
			away := float64(f.heard[0].At.Distance(hal.Position{X: hal.Meters(xs[i]), Y: hal.Meters(ys[i])})) / spacing
			weights[i] = caution*f.logLikelihood(xs[i], ys[i], (width*width+height*height)/12) - math.Log1p(away*away)
		}
		floats.AddConst(-floats.Max(weights), weights)
		area = nowhere
		for i, w := range weights {
			if w > -negligible {
				area = area.with(xs[i], ys[i])
			}
		}
		area = area.grown(width, height)
	}
	for i, w := range weights {
		weights[i] = math.Exp(w)
	}
	e := summarize(xs, ys, weights, width, height)
	return e, float64(e.Major+e.Minor) < math.Inf(1) // false for NaN too
}

// logLikelihood integrates out the jammer's power, the path-loss exponent and the shadowing, none
// of which is known. The blur, a squared distance, stands for the size of a cell.
func (f fit) logLikelihood(x, y, blur float64) float64 {
	loss := func(r *Reading) float64 { // in dB for each unit of the exponent
		dx, dy := float64(r.At.X)-x, float64(r.At.Y)-y
		return 5 * math.Log10(dx*dx+dy*dy+blur)
	}
	// Levels are regressed on loss, after taking out what the usual exponent explains.
	var sumL, sumV, sumLL, sumLV, sumVV float64
	for i := range f.heard {
		l := loss(&f.heard[i])
		v := float64(f.heard[i].Level) + usualExponent*l
		sumL, sumV, sumLL, sumLV, sumVV = sumL+l, sumV+v, sumLL+l*l, sumLV+l*v, sumVV+v*v
	}
	n := float64(len(f.heard))
	meanL, meanV := sumL/n, sumV/n
	leverage := sumLL - n*meanL*meanL + usualShadowing*usualShadowing/(exponentSpread*exponentSpread)
	slope := (sumLV - n*meanL*meanV) / leverage
	residue := sumVV - n*meanV*meanV - slope*slope*leverage + shadowingTrust*usualShadowing*usualShadowing
	freedom := n - 1 + shadowingTrust
	total := -(freedom*math.Log(residue) + math.Log(leverage)) / 2

	for i := range f.ceilings {
		l := loss(&f.ceilings[i])
		expected := meanV + slope*(l-meanL) - usualExponent*l
		spread := math.Sqrt(residue / freedom * (1 + 1/n + (l-meanL)*(l-meanL)/leverage))
		const outliers = 0.01 // a node behind a hill hears nothing, however near it is
		total += math.Log(outliers + distuv.UnitNormal.CDF((float64(f.ceilings[i].Level)-expected)/spread))
	}
	return total
}

func summarize(xs, ys, weights []float64, width, height float64) Estimate {
	xx := stat.Moment(2, xs, weights) + width*width/12
	yy := stat.Moment(2, ys, weights) + height*height/12
	xy := stat.BivariateMoment(1, 1, xs, ys, weights)
	mean, excess := (xx+yy)/2, math.Hypot((xx-yy)/2, xy)
	return Estimate{
		At:      hal.Position{X: hal.Meters(stat.Mean(xs, weights)), Y: hal.Meters(stat.Mean(ys, weights))},
		Major:   hal.Meters(ellipse95 * math.Sqrt(mean+excess)),
		Minor:   hal.Meters(ellipse95 * math.Sqrt(mean-excess)),
		Bearing: 90 - math.Atan2(2*xy, xx-yy)*90/math.Pi,
	}
}
