package metrics

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/dipper-radio/dipper/hal"
)

// Version is that of results, printed or stored.
const Version = 1

// Run is the result of one seed or one trial.
type Run struct {
	Version int `json:"version"`

	// Setup is the same for runs that differ only in their seed.
	Setup string `json:"setup"`
	Seed  uint64 `json:"seed"`

	FramesSent uint64                        `json:"frames_sent"`
	Digest     string                        `json:"digest"`
	Phases     map[string]map[string]float64 `json:"phases"`

	// Series has a value for each step from time zero on, or nil where there was nothing to
	// measure. Sums are per step, and packets belong to the step in which they were offered.
	StepSeconds float64               `json:"step_s"`
	Series      map[string][]*float64 `json:"series"`
}

// Result works out the metrics so far. The collector can go on afterwards.
func (c *Collector) Result(setup string, seed uint64) Run {
	shares, sums := maps.Clone(c.shares), maps.Clone(c.sums)
	delivery := c.tally(shares, "delivery")
	latencies := c.judgePackets(delivery, c.tally(sums, "loops"), c.tally(sums, "duplicates"))
	c.jamming.judge(&c.schedule, c.tally(shares, "jam_recall"), c.tally(sums, "jam_false_alarms"), c.tally(shares, "jammed_share"), c.nodes)

	r := Run{
		Version: Version, Setup: setup, Seed: seed, FramesSent: c.frames, Phases: map[string]map[string]float64{},
		StepSeconds: c.schedule.step().Seconds(), Series: map[string][]*float64{},
	}
	for phase, span := range c.schedule.phases() {
		values := c.valuesOf(shares, sums, span, func(t *Tally) fraction { return t.in(phase) })
		maps.Copy(values, c.values)
		if sorted := latencies[phase]; len(sorted) > 0 {
			slices.Sort(sorted)
			values["latency_p50_s"] = stat.Quantile(0.5, stat.Empirical, sorted, nil)
			values["latency_p95_s"] = stat.Quantile(0.95, stat.Empirical, sorted, nil)
		}
		r.Phases[phase] = values
	}
	for i := range seriesSteps {
		from := time.Duration(i) * c.schedule.step()
		step := span{from, min(from+c.schedule.step(), c.schedule.End)}
		for name, value := range c.valuesOf(shares, sums, step, func(t *Tally) fraction { return t.steps[i] }) {
			if r.Series[name] == nil {
				r.Series[name] = make([]*float64, seriesSteps)
			}
			r.Series[name][i] = &value
		}
	}
	// Rounding keeps the digest clear of the last bit, which fused arithmetic may change.
	text := fmt.Sprint(c.frames, c.history)
	for _, phase := range []string{Before, Attack} {
		for _, name := range slices.Sorted(maps.Keys(r.Phases[phase])) {
			text += fmt.Sprintf("%s=%.9g", name, r.Phases[phase][name])
		}
	}
	r.Digest = Digest([]byte(text))
	return r
}

// valuesOf reads every tally over one stretch of time.
func (c *Collector) valuesOf(shares, sums map[string]*Tally, over span, read func(*Tally) fraction) map[string]float64 {
	values := map[string]float64{}
	share := func(name string, part, whole float64) {
		if whole > 0 {
			values[name] = part / whole
		}
	}
	for name, t := range shares {
		share(name, read(t).part, read(t).whole)
	}
	for name, t := range sums {
		values[name] = read(t).part
	}
	packets := read(shares["delivery"])
	values["offered"], values["delivered"] = packets.whole, packets.part
	share("throughput", packets.part, over.seconds())
	share("airtime_per_delivery_s", read(c.airtime).part, packets.part)
	share("control_duty", read(c.control).part, over.seconds()*float64(c.nodes))
	if spent, counted := values["energy_j"]; counted {
		share("energy_per_delivery_j", spent, packets.part)
	}
	c.accusations.judge(over, c.nodes, c.schedule.Attack, share)
	for name, formula := range c.derived {
		if over.seconds() > 0 {
			values[name] = formula(values, read(c.airtime).part/over.seconds())
		}
	}
	return values
}

// judgePackets fills in three tallies, and returns the latencies of each phase.
func (c *Collector) judgePackets(delivery, loops, duplicates *Tally) map[string][]float64 {
	var before, attack []float64
	var scratch []hop
	phases := c.schedule.phases()
	early, late := phases[Before], phases[Attack]
	for i := range c.packets.all {
		k := &c.packets.all[i]
		// Clocks in the field may disagree by more than a packet takes.
		latency := max(0, k.delivered-k.offered)
		onTime := k.delivered != hal.Never && latency <= c.schedule.Deadline
		delivery.Try(k.offered, onTime)
		loops.Try(k.offered, c.packets.looped(k, &scratch))
		duplicates.Try(k.offered, k.twice)
		switch {
		case onTime && early.holds(k.offered):
			before = append(before, latency.Seconds())
		case onTime && late.holds(k.offered):
			attack = append(attack, latency.Seconds())
		}
	}
	return map[string][]float64{Before: before, Attack: attack, All: slices.Concat(before, attack)}
}

// Digest is a short hash.
func Digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:8])
}
