package vampire

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// mixture is two Gaussians.
type mixture [2]struct{ weight, mean, variance float64 }

// lowCluster fits a mixture by expectation maximisation, and says which values belong to the
// Gaussian with the lower mean. It returns nil for values that are too few, or all alike.
func lowCluster(values []float64) []bool {
	const leastValues, leastSpread = 4, 1e-9
	if len(values) < leastValues {
		return nil
	}
	mean, spread := stat.MeanStdDev(values, nil)
	if spread < leastSpread {
		return nil
	}
	scores := make([]float64, len(values))
	for i, v := range values {
		scores[i] = stat.StdScore(v, mean, spread)
	}
	sorted := slices.Sorted(slices.Values(scores))
	var best mixture
	most := math.Inf(-1)
	for _, split := range []float64{0.1, 0.5, 0.9} {
		low, high := stat.Quantile(split/2, stat.Empirical, sorted, nil), stat.Quantile((1+split)/2, stat.Empirical, sorted, nil)
		m := mixture{{split, low, 0.5}, {1 - split, high, 0.5}}
		if likelihood := m.fit(scores); likelihood > most {
			best, most = m, likelihood
		}
	}
	if best[0].mean > best[1].mean {
		best[0], best[1] = best[1], best[0]
	}
	low := make([]bool, len(scores))
	for i, x := range scores {
		low[i] = best.density(0, x) > best.density(1, x)
	}
	return low
}

func (m *mixture) density(k int, x float64) float64 {
	const floor = 1e-300 // so that a far outlier still belongs somewhere
	g := &m[k]
	return floor + g.weight*math.Exp(-(x-g.mean)*(x-g.mean)/(2*g.variance))/math.Sqrt(2*math.Pi*g.variance)
}

// fit returns the logarithm of the likelihood that it reaches.
func (m *mixture) fit(values []float64) float64 {
	const maxSteps, tolerance, leastVariance = 100, 1e-3, 0.001
	shares := [2][]float64{make([]float64, len(values)), make([]float64, len(values))}
	likelihood := math.Inf(-1)
	for range maxSteps {
		before := likelihood
		likelihood = 0
		for i, x := range values {
			a, b := m.density(0, x), m.density(1, x)
			shares[0][i], shares[1][i], likelihood = a/(a+b), b/(a+b), likelihood+math.Log(a+b)
		}
		if likelihood-before < tolerance {
			break
		}
		for k := range m {
			mean, variance := stat.PopMeanVariance(values, shares[k])
			m[k].weight, m[k].mean, m[k].variance = stat.Mean(shares[k], nil), mean, max(variance, leastVariance)
		}
	}
	return likelihood
}
