package report_test

import (
	"math"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/jam"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/sim/scenario"
	"github.com/dipper-radio/dipper/trial/store"
)

// measure writes whole reports, and adds the processor time of all threads to the results.
func measure(b *testing.B, dir string) {
	spent := func() time.Duration {
		var usage syscall.Rusage
		check(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	runtime.GC()
	before, events := spent(), 0
	for b.Loop() {
		if d := save(b, dir).Runs[0].Debrief; d != nil {
			events = d.Events
		}
	}
	b.ReportMetric((spent()-before).Seconds()/float64(b.N), "cpu-s/op")
	if events > 0 {
		b.ReportMetric(float64(events), "events")
	}
}

// BenchmarkMillionEvents has 100 nodes on a grid. Every 10 s each sends its stats with eight links,
// and a packet over three hops. A jammer comes on halfway.
func BenchmarkMillionEvents(b *testing.B) {
	const nodes, rounds, period = 100, 2000, 10 * time.Second
	place := func(i int) hal.Position {
		return hal.Position{X: hal.Meters(i % 10 * 500), Y: hal.Meters(i / 10 * 500)}
	}
	level := func(from, to hal.Position) *hal.DBm {
		return event.Level(hal.DBm(-17 - 30*math.Log10(float64(from.Distance(to)))))
	}
	id := func(i int) frame.NodeID { return frame.NodeID(i%nodes + 1) }
	r := newRecord(b, store.Info{Title: "grid", Source: string(must(scenario.Load("holes", nil)).YAML())})
	r.probeEvery = 10
	check(b, r.Mark(store.Mark{At: epoch.Add(rounds / 2 * period), Text: "jammed", Phase: true, Jammer: &store.Jammer{On: true, Real: true}}))
	for round := range rounds {
		at := time.Duration(round) * period
		for i := range nodes {
			floor := new(hal.DBm(-111))
			stats := event.Stats{State: jam.Clear, Noise: floor, Floor: floor, Position: new(place(i))}
			stats.FramesSent, stats.Airtime = uint64(7*round), 0.11*float64(round)
			if heard := level(hal.Position{X: 1700, Y: 2200}, place(i)); round >= rounds/2 && *heard > -106 {
				stats.State, stats.Noise = jam.Jammed, heard
			}
			for _, step := range []int{1, 9, 10, 11, 89, 90, 91, 99} {
				stats.Links = append(stats.Links, event.Link{Neighbor: id(i + step), Level: level(place(i), place((i+step)%nodes)), In: 0.97, Out: 0.95})
			}
			packet := event.Packet{Origin: id(i), Seq: uint32(round), To: id(i + 3), Port: frame.FlowPort, Bytes: 32}
			r.add(at, id(i), &stats)
			r.add(at, id(i), &event.Offered{Packet: packet})
			r.add(at, id(i+1), &event.Relayed{Packet: packet, From: id(i)})
			r.add(at, id(i+2), &event.Relayed{Packet: packet, From: id(i + 1)})
			r.add(at, id(i+3), &event.Delivered{Packet: packet, Path: []frame.NodeID{id(i), id(i + 1), id(i + 2)}})
		}
	}
	measure(b, r.end(b, rounds*period))
}

func BenchmarkThousandSeeds(b *testing.B) {
	seeds := make([]uint64, 1000)
	for i := range seeds {
		seeds[i] = uint64(i + 1)
	}
	dir, _ := simulate(b, seeds)
	measure(b, dir)
}
