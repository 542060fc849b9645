package metrics

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/hal"
)

// Between measures the packets and alarms of any stretch, such as a phase of a field trial. The
// warm-up stays left out.
func (c *Collector) Between(from, to time.Duration) map[string]float64 {
	over := span{max(from, c.schedule.Warmup), min(to, c.schedule.End)}
	part := NewCollector(Schedule{over.from, hal.Never, over.to, c.schedule.Deadline}, c.nodes, hal.Region{})
	part.packets.hops, part.jamming.alarms, part.jamming.active = c.packets.hops, c.jamming.alarms, c.jamming.active
	for _, k := range c.packets.all {
		if over.holds(k.offered) {
			part.packets.all = append(part.packets.all, k)
		}
	}
	values := part.Result("", 0).Phases[All]
	measured := []string{
		"delivery", "offered", "delivered", "throughput", "latency_p50_s", "latency_p95_s", "loops", "duplicates",
		"jammed_share", "jam_false_alarms",
	}
	maps.DeleteFunc(values, func(name string, _ float64) bool { return !slices.Contains(measured, name) })
	return values
}

// Traffic returns a run whose only series are delivery and throughput, with so many steps pooled
// into one.
func (r Run) Traffic(steps int) Run {
	pool := func(name string) []float64 {
		var sums []float64
		for chunk := range slices.Chunk(r.Series[name], steps) {
			sum := 0.0
			for _, value := range chunk {
				sum += *cmp.Or(value, new(0.0))
			}
			sums = append(sums, sum)
		}
		return sums
	}
	offered, delivered := pool("offered"), pool("delivered")
	r.StepSeconds, r.Series = r.StepSeconds*float64(steps), map[string][]*float64{}
	for i := range min(len(offered), len(delivered)) {
		var delivery *float64
		if offered[i] > 0 {
			delivery = new(delivered[i] / offered[i])
		}
		r.Series["delivery"] = append(r.Series["delivery"], delivery)
		r.Series["throughput"] = append(r.Series["throughput"], new(delivered[i]/r.StepSeconds))
	}
	return r
}

// Alarms yields when each of a node's alarms was raised and cleared, in order. One that still
// stands is cleared at [hal.Never].
func (c *Collector) Alarms(node frame.NodeID) iter.Seq2[time.Duration, time.Duration] {
	return func(yield func(from, to time.Duration) bool) {
		for _, a := range c.jamming.alarms[node] {
			if !yield(a.from, a.to) {
				return
			}
		}
	}
}
