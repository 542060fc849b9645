package route

import (
	"math"
	"math/rand/v2"

	"github.com/dipper-radio/dipper/agent/atlas"
	"github.com/dipper-radio/dipper/hal"
)

// actorCritic learns a way from a map's first node to a goal. The state is the node reached, so
// actor and critic are tables: a preference for each link, and a value for each node.
type actorCritic struct {
	PGSettings
	nodes           []atlas.Node
	goal            int
	flagged, passed []bool
	rand            *rand.Rand

	fullest     hal.Joules // the unit of energy, as the paper's batteries hold one joule
	preferences [][]float64
	values      []float64

	visited []bool
	chances []float64
	way     []int
}

// The paper's rewards, and its limit on an episode.
const (
	flaggedReward, deadEndReward = -100, -1
	maxSteps                     = 30
)

func newActorCritic(s PGSettings, nodes []atlas.Node, goal int, random *rand.Rand) *actorCritic {
	count := len(nodes)
	a := &actorCritic{
		PGSettings: s, nodes: nodes, goal: goal, rand: random, values: make([]float64, count),
		flagged: make([]bool, count), passed: make([]bool, count), visited: make([]bool, count),
	}
	for _, n := range nodes {
		a.fullest, a.preferences = max(a.fullest, n.Energy), append(a.preferences, make([]float64, len(n.Links)))
	}
	return a
}

// train returns the way that earned most in any episode that arrived, or nil.
func (a *actorCritic) train(report func(episode int, reward float64)) (best []int) {
	most := math.Inf(-1)
	for episode := range a.Episodes {
		reward, arrived := a.episode()
		if arrived && reward > most {
			best, most = append(best[:0], a.way...), reward
		}
		if report != nil {
			report(episode, reward)
		}
	}
	return best
}

// episode walks once, learning at each step, and returns the discounted reward.
func (a *actorCritic) episode() (total float64, arrived bool) {
	const criticFactor, maxSurprise = 3, 10
	copy(a.visited, a.passed)
	a.way, a.visited[0] = a.way[:0], true
	for at, weight := 0, 1.0; ; weight *= a.Discount {
		choice := a.choose(at)
		if choice < 0 {
			a.values[at] += a.Rate * (deadEndReward - a.values[at])
			return total + weight*deadEndReward, false
		}
		link := a.nodes[at].Links[choice]
		a.way, a.visited[link.To] = append(a.way, link.To), true
		reward, over := a.reward(link)
		surprise := reward - a.values[at]
		if !over {
			surprise += a.Discount * a.values[link.To]
		}
		a.values[at] += min(criticFactor*a.Rate, 1) * surprise
		step := a.Rate * min(max(surprise, -maxSurprise), maxSurprise)
		for k, chance := range a.chances {
			a.preferences[at][k] -= step * chance
		}
		a.preferences[at][choice] += step
		if at, total = link.To, total+weight*reward; over {
			return total, at == a.goal
		}
	}
}

func (a *actorCritic) reward(link atlas.Link) (reward float64, over bool) {
	next := &a.nodes[link.To]
	switch {
	case link.To == a.goal:
		return a.Arrival, true
	case next.Energy == 0 || len(a.way) > maxSteps:
		return deadEndReward, true
	case a.flagged[link.To]:
		return flaggedReward, false
	}
	return float64(next.Energy/a.fullest) / float64(max(link.Length*link.Length, 1)), false
}

// choose draws a link by softmax over the neighbours not yet visited, or returns -1.
func (a *actorCritic) choose(at int) int {
	const limit = 50 // keeps the exponential finite
	a.chances = a.chances[:0]
	var sum float64
	for k, link := range a.nodes[at].Links {
		var weight float64
		if !a.visited[link.To] {
			weight = math.Exp(min(max(a.preferences[at][k], -limit), limit))
		}
		a.chances, sum = append(a.chances, weight), sum+weight
	}
	choice, draw := -1, a.rand.Float64()*sum
	for k, weight := range a.chances {
		if weight > 0 && draw >= 0 {
			choice, draw = k, draw-weight
		}
		a.chances[k] /= sum
	}
	return choice
}
