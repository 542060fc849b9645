package policy

import (
	"math/bits"
	"math/rand/v2"

	"github.com/dipper-radio/dipper/agent/method"
)

func init() {
	method.Register(&Policies, "table", method.None{}, func(_ method.None, env Env) Policy { return newTable(env.Rand) })
}

const (
	states = 4 * 4 * 16

	learningRate = 0.1
	discount     = 0.9

	dataReward  = 15
	radioCost   = 1
	waitingCost = 3 // above radioCost, or a run of failures would teach a node to fall silent

	step = dataReward / (1 - discount) / 127 // of value, per unit in the table
)

// table is Q-learning in 8-bit integers.
type table struct {
	values [states][roleCount]int8
	rand   *rand.Rand

	last   *int8   // the value of the last choice
	reward float64 // that it has earned so far
}

func newTable(random *rand.Rand) *table {
	t := &table{rand: random}
	for state := range t.values {
		t.values[state][Transmit], t.values[state][Receive] = 64, 64
	}
	return t
}

func (s Situation) state() int {
	state := min(bits.Len(uint(s.Queued)), 3)<<2 | min(bits.Len(uint(s.Attempts)), 3)
	for _, set := range [...]bool{s.RTSForUs, s.RTSForOther, s.CTSForUs, s.CTSForOther} {
		if state <<= 1; set {
			state++
		}
	}
	return state
}

func (t *table) Choose(s Situation, permitted Roles) Role {
	values, best := &t.values[s.state()], roleCount
	for role := range roleCount {
		if permitted.Has(role) && (best == roleCount || values[role] > values[best]) {
			best = role
		}
	}
	if t.last != nil {
		// Most updates are smaller than a step, so they are rounded at random.
		change := learningRate * (t.reward/step + discount*float64(values[best]) - float64(*t.last))
		*t.last = int8(int(min(max(float64(*t.last)+change, -128), 127)+128+t.rand.Float64()) - 128)
	}
	if t.last, t.reward = &values[best], -radioCost; best == Wait {
		t.reward = -waitingCost
	}
	return best
}

func (t *table) Succeeded() { t.reward += dataReward }
