package policy

import (
	"math"
	"math/rand/v2"
)

const hiddenCount = 16

// network maps a one-hot state to a number for each role, through two hidden layers of ReLUs.
// Each matrix has a row for each of its inputs, and a last one of biases.
type network struct {
	first  [inputCount + 1][hiddenCount]float32
	second [hiddenCount + 1][hiddenCount]float32
	last   [hiddenCount + 1]Values
}

// pass is the activations for one state.
type pass struct {
	hot           [len(groups)]int
	first, second [hiddenCount]float32
	out           Values
}

// newNetwork draws weights that keep activations near 1. Those of the last layer are small, so that every state
// starts near the given output.
func newNetwork(random *rand.Rand, output Values) *network {
	fill := func(row []float32, deviation float64) {
		for i := range row {
			row[i] = float32(deviation * random.NormFloat64())
		}
	}
	n := new(network)
	for i := range inputCount {
		fill(n.first[i][:], math.Sqrt(1.0/float64(len(groups))))
	}
	for i := range hiddenCount {
		fill(n.second[i][:], math.Sqrt(1.0/hiddenCount))
		fill(n.last[i][:], 0.01)
	}
	n.last[hiddenCount] = output
	return n
}

func addScaled(to, row []float32, factor float32) {
	for i, x := range row[:len(to)] {
		to[i] += factor * x
	}
}

func dot(a, b []float32) (sum float32) {
	for i, x := range b[:len(a)] {
		sum += a[i] * x
	}
	return sum
}

func (n *network) forward(s State) pass {
	p := pass{hot: s.hot(), first: n.first[inputCount], second: n.second[hiddenCount], out: n.last[hiddenCount]}
	for _, i := range p.hot {
		addScaled(p.first[:], n.first[i][:], 1)
	}
	for i, x := range p.first {
		if x > 0 {
			addScaled(p.second[:], n.second[i][:], x)
		}
	}
	for i, x := range p.second {
		if x > 0 {
			addScaled(p.out[:], n.last[i][:], x)
		}
	}
	return p
}

// ascend adds to the weights the gradient of the outputs' sum, each weighted by its push.
func (n *network) ascend(p *pass, push Values) {
	var second, first [hiddenCount]float32
	for i, x := range p.second {
		if x > 0 {
			second[i] = dot(push[:], n.last[i][:])
			addScaled(n.last[i][:], push[:], x)
		}
	}
	addScaled(n.last[hiddenCount][:], push[:], 1)
	for i, x := range p.first {
		if x > 0 {
			first[i] = dot(second[:], n.second[i][:])
			addScaled(n.second[i][:], second[:], x)
		}
	}
	addScaled(n.second[hiddenCount][:], second[:], 1)
	for _, i := range p.hot {
		addScaled(n.first[i][:], first[:], 1)
	}
	addScaled(n.first[inputCount][:], first[:], 1)
}
