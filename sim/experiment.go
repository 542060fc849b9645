// Package sim runs a scenario: the real node code on a simulated channel, in virtual time.
//
// An [Experiment] is a scenario made ready to run, and a [World] is one seed of it.
package sim

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/dipper-radio/dipper/agent/config"
	"github.com/dipper-radio/dipper/agent/trace"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/sim/adversary"
	"github.com/dipper-radio/dipper/sim/metrics"
	"github.com/dipper-radio/dipper/sim/scenario"
)

// Experiment is what all seeds of a scenario share. It is safe for concurrent use.
type Experiment struct {
	Scenario *scenario.Scenario
	Template *config.Template

	senses
	setup      string
	noise      *adversary.Recording
	recordings []*adversary.Recording // by entry of the scenario's jammers
}

// Prepare checks a scenario's node settings, and reads its recordings.
func Prepare(s *scenario.Scenario) (*Experiment, error) {
	template, err := s.Node.Template()
	if err != nil {
		return nil, err
	}
	if err := checkLoad(s); err != nil {
		return nil, err
	}
	e := &Experiment{Scenario: s, Template: template, senses: sensesOf(template), setup: metrics.Digest(s.YAML())}
	if noise := s.Area.Noise; noise != nil {
		floor := template.Emission.Profile.NoiseFloor
		if e.noise, err = e.load("area.noise", string(noise.Recording), noise.Rate, adversary.FloorQuantile, floor); err != nil {
			return nil, err
		}
	}
	e.recordings = make([]*adversary.Recording, len(s.Jammers))
	for i, j := range s.Jammers {
		if e.recordings[i], err = e.recordingOf(fmt.Sprint("jammers.", i), j); err != nil {
			return nil, err
		}
	}
	return e, nil
}

func (e *Experiment) recordingOf(key string, j scenario.Jammer) (*adversary.Recording, error) {
	if j.Kind != scenario.Recorded {
		return nil, nil
	}
	return e.load(key, string(j.Recording), j.Rate, adversary.JammerQuantile, j.Power)
}

func (e *Experiment) load(key, path string, rate hal.Hertz, quantile float64, level hal.DBm) (*adversary.Recording, error) {
	recorded, err := trace.Load(path)
	if err != nil {
		return nil, err
	}
	if rate > 0 {
		recorded.Period = time.Second / time.Duration(rate)
	}
	if recorded.Period <= 0 {
		return nil, e.Scenario.Source.Blame(key, "the recording does not say how fast it was sampled", "add its rate, such as rate: 1kHz")
	}
	return adversary.NewRecording(recorded.Levels, recorded.Period, quantile, level), nil
}

// Stream returns the random numbers of one concern of a seed. Draws from one stream never shift
// another's, which keeps comparisons paired.
func Stream(seed uint64, concern string, index int) *rand.Rand {
	sum := sha256.Sum256(fmt.Append(nil, seed, " ", concern, " ", index))
	return rand.New(rand.NewPCG(binary.LittleEndian.Uint64(sum[:]), binary.LittleEndian.Uint64(sum[8:])))
}
