package sim

import (
	"time"

	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/mac"
	"github.com/dipper-radio/dipper/agent/policy"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/sim/air"
)

// A simulated node's radio is the only one that can take the jamming roles.
var _ mac.Interferer = (*station)(nil)

// Jam implements [mac.Interferer].
func (s *station) Jam(span time.Duration) {
	s.noise = span
	s.after(0, beginning, arming)
}

func (s *station) beginNoise() {
	w := s.w
	s.catchUp()
	s.pauseSampling()
	var spared air.Antenna
	if w.Scenario.Cancellation {
		spared = air.Antenna(len(w.stations))
	}
	w.medium.BeginNoise(w.now, s.antenna, s.tuning.Frequency, w.Power(), spared)
	w.collector.Transmitted(w.now, s.id, s.tuning.Frequency, s.noise, false)
	w.collector.Sum("own_jamming_s").Add(w.now, s.noise.Seconds(), 0)
	if w.energy != nil {
		w.energy.jammed(s, s.noise)
	}
	s.after(s.noise, ending, jamming)
}

func (s *station) endNoise() {
	s.w.medium.End(s.w.now, s.antenna, nil)
	s.state, s.step = listening, never
	s.resumeSampling()
}

// Sense implements [mac.Interferer].
func (s *station) Sense() hal.Reading {
	power, receiving, _ := s.w.medium.Sense(s.antenna, s.w.now)
	return s.w.reading(power, receiving)
}

// Arena implements [mac.Interferer].
func (s *station) Arena() *policy.Arena {
	w := s.w
	return &policy.Arena{Centre: w.boundary.centre, Radius: w.boundary.radius, Range: w.reach(), Spare: s.spare, Nodes: len(w.stations)}
}

// reach is how far a frame carries, without shadowing.
func (w *World) reach() hal.Meters {
	emission := &w.Template.Emission
	return w.medium.Config().Propagation.Range(w.Power().Over(emission.Profile.Sensitivity()) + 2*emission.AntennaGain)
}

// numberSpares puts in a random order the simulated nodes at which no flow starts or ends.
func (w *World) numberSpares() {
	ends := map[frame.NodeID]bool{}
	for _, f := range w.flows {
		ends[f.From], ends[f.To] = true, true
	}
	spares := 0
	for _, i := range Stream(w.seed, "spares", 0).Perm(len(w.stations)) {
		if s := w.stations[i]; !ends[s.id] && s.port == nil {
			spares++
			s.spare = spares
		}
	}
}

// measureUtility adds the paper's equation 3, with its weights, wherever the other side is present.
func (w *World) measureUtility() {
	if w.Scenario.Eavesdroppers.Count+w.Scenario.ForeignLinks.Count == 0 {
		return
	}
	const looks = 2000
	holding := w.collector.Share("nodes_waiting")
	w.every(w.Scenario.Duration/looks+1, func() {
		var count float64
		for _, s := range w.stations {
			if s.node != nil && s.state != sending && s.node.Backlog() > 0 {
				count++
			}
		}
		holding.Add(w.now, count, 1)
	})
	slot, weights := w.Template.Emission.Profile.SendTime(hal.MaxFrame).Seconds(), policy.PaperWeights
	w.collector.Derive("utility", func(values map[string]float64, radiating float64) float64 {
		return float64(weights.Throughput)*values["throughput"]*slot +
			float64(weights.Cooperative)*values["eavesdrop_failed"] + float64(weights.Adversarial)*values["red_jammed"] -
			float64(weights.Energy)*radiating - float64(weights.Delay)*values["nodes_waiting"]
	})
}
