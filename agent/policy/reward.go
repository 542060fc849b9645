package policy

// Weights are those of the paper's equation 3.
type Weights struct {
	Throughput  float32 `yaml:"throughput" range:"0..1000"`
	Cooperative float32 `yaml:"cooperative_jamming" range:"0..1000"`
	Adversarial float32 `yaml:"adversarial_jamming" range:"0..1000"`
	Energy      float32 `yaml:"energy" range:"0..1000"`
	Delay       float32 `yaml:"delay" range:"0..1000"`
}

// PaperWeights put throughput first.
var PaperWeights = Weights{Throughput: 15, Cooperative: 5, Adversarial: 3, Energy: 3, Delay: 1}

// Objective is what a learner strives for. A table keeps the one that it was trained with.
type Objective struct {
	Weights  Weights `yaml:"weights"`
	Discount float32 `yaml:"discount" range:"0..0.99"` // for each slot

	// Jamming lets it take the jamming roles, on the simulated channel.
	Jamming bool `yaml:"jamming"`

	// LiteralRewards reads equations 4 to 8 to the letter: a handshake pays like data, cooperative
	// jamming pays even if it ruins the exchange, and waiting is free.
	LiteralRewards bool `yaml:"literal_rewards"`
}

// payoff is a choice's utility, by what may come of it.
type payoff struct {
	sure float32
	upon [Succeeded + 1]float32
}

// payoffOf is the paper's equations 4 to 8.
func (o *Objective) payoffOf(role Role, s *Situation) (p payoff) {
	w := &o.Weights
	delay := when(s.Queued > 0, w.Delay)
	switch role {
	case Transmit:
		p.sure, p.upon[Deferred], p.upon[Succeeded] = -w.Energy, w.Energy-delay, w.Throughput
	case Receive:
		p.sure, p.upon[Succeeded] = -delay, when(s.RTSForUs, w.Throughput)
	case CooperativeJam:
		p.sure, p.upon[Succeeded] = -w.Energy-delay, when(s.RTSForOther, w.Cooperative*float32(s.Exposed))
	case AdversarialJam:
		p.sure = when(s.Foreign, w.Adversarial*float32(s.Exposed)) - w.Energy - delay
	default:
		// Equation 3 charges for every packet that waits, and the caller's does too.
		p.sure = when(!o.LiteralRewards, -delay-when(s.RTSForUs, w.Delay))
	}
	switch {
	case !o.LiteralRewards:
	case role == Transmit:
		p.upon[Succeeded] = when(!s.CTSForOther, w.Throughput)
		p.upon[Cleared] = p.upon[Succeeded]
	default:
		p.sure, p.upon[Succeeded] = p.sure+p.upon[Succeeded], 0
	}
	return p
}

func when(condition bool, value float32) float32 {
	if condition {
		return value
	}
	return 0
}

// hopes is each role's utility if all goes well. Jamming is taken to reach a third of its targets,
// because a node that tries it in vain harms its neighbours.
func (o *Objective) hopes() Values {
	w := &o.Weights
	return Values{
		Transmit: w.Throughput - w.Energy, Receive: w.Throughput,
		CooperativeJam: w.Cooperative/3 - w.Energy, AdversarialJam: w.Adversarial/3 - w.Energy,
	}
}

// scale is the size of the largest reward or cost.
func (o *Objective) scale() float32 {
	w := &o.Weights
	return max(w.Throughput, w.Energy+w.Delay, when(o.Jamming, max(w.Cooperative, w.Adversarial)), 1e-3)
}
