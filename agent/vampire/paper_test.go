package vampire

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/dipper-radio/dipper/agent/atlas"
	"github.com/dipper-radio/dipper/hal"
)

func TestAMixtureFindsTheLowClusterOfAnySize(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, low := range []int{3, 30, 55} {
		values := make([]float64, 60)
		for i := range values {
			if values[i] = 1 + 0.01*random.NormFloat64(); i < low {
				values[i] -= 0.2
			}
		}
		found := lowCluster(values)
		for i := range values {
			if found[i] != (i < low) {
				t.Errorf("of %d low values, number %d is misplaced", low, i)
			}
		}
	}
	if found := lowCluster([]float64{1, 1, 1, 1, 1}); found != nil {
		t.Errorf("equal values are split: %v", found)
	}
}

func TestTheEigenvectorOfALineIsKnown(t *testing.T) {
	// The ends trust only the middle, which trusts them as 1 to 3.
	nodes := []atlas.Node{
		{Energy: 1, Links: []atlas.Link{{To: 1}}},
		{Energy: 2, Links: []atlas.Link{{To: 0}, {To: 2}}},
		{Energy: 3, Links: []atlas.Link{{To: 1}}},
	}
	p := new(trust).eigenvector(nodes, func(n *atlas.Node) hal.Joules { return n.Energy })
	for i, want := range []float64{0.125, 0.5, 0.375} {
		if math.Abs(p[i]-want) > 1e-9 {
			t.Errorf("got %v", p)
		}
	}
}
