package policy

import (
	"math"
	"math/rand/v2"
	"testing"
)

func (n *network) weights() (all []*float32) {
	add := func(row []float32) {
		for i := range row {
			all = append(all, &row[i])
		}
	}
	for i := range n.first {
		add(n.first[i][:])
	}
	for i := range n.second {
		add(n.second[i][:])
		add(n.last[i][:])
	}
	return all
}

// TestStepsAreGradients compares each weight's step with finite differences of equations 10 and 11.
func TestStepsAreGradients(t *testing.T) {
	const rate, nudge = 0.5, 2e-3
	for _, expected := range []bool{false, true} {
		settings := actorCriticDefaults
		settings.ActorRate, settings.CriticRate, settings.Expected = rate, rate, expected
		a := newActorCritic(&settings, rand.New(rand.NewPCG(3, 4)))
		for _, n := range []*network{a.actor, a.critic} {
			for i := range hiddenCount {
				addScaled(n.last[i][:], n.last[i][:], 20) // so that the hidden layers matter
			}
		}
		step := transition{from: 137, to: 42, role: Receive, could: PeacefulRoles | JammingRoles, canNow: Transmit.OrWait(), reward: 4, discount: 0.9}
		values, next := a.critic.forward(step.from).out, a.critic.forward(step.to).out
		target := step.reward/a.unit + step.discount*max(next[Transmit], next[Wait])
		objectives := map[*network]func() float64{
			a.critic: func() float64 { return -math.Pow(float64(target-a.critic.forward(step.from).out[step.role]), 2) / 2 },
			a.actor: func() float64 {
				p := a.act(step.from)
				chances := softmax(&p.out, step.could)
				if expected {
					return float64(dot(chances[:], values[:]))
				}
				return math.Log(float64(chances[step.role])) * float64(values[step.role])
			},
		}
		want, moving := map[*float32]float64{}, 0
		for n, objective := range objectives {
			for _, w := range n.weights() {
				was := *w
				*w = was + nudge
				above := objective()
				*w = was - nudge
				slope := (above - objective()) / (2 * nudge)
				if *w, want[w] = was, float64(was)+rate*slope; math.Abs(slope) > 0.01 {
					moving++
				}
			}
		}
		a.update(&step)
		for w, value := range want {
			if !(math.Abs(float64(*w)-value) < 3e-4) {
				t.Fatalf("expected %v: a weight became %v, but its gradient leads to %v", expected, *w, value)
			}
		}
		if moving < 50 {
			t.Errorf("only %d weights had a gradient to check", moving)
		}
	}
}

func TestQuantizingKeepsEveryChoice(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	var source qTable
	for state := range source.rows {
		spread := math.Pow(10, float64(state%7-3))
		for role := range roleCount {
			source.rows[state][role] = float32(spread * float64(random.IntN(7)-3))
		}
	}
	table := quantize(learnerDefaults.Objective, source.values)
	for state := range State(stateCount) {
		for permitted := range Roles(1 << roleCount) {
			if got, want := table.Best(state, permitted), source.best(state, permitted); got != want {
				t.Fatalf("%v became %v: among %05b it picks %d, not %d", source.rows[state], table.rows[state], permitted, got, want)
			}
		}
	}
}
