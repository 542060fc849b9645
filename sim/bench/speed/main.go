// Speed compares dipper sim with ns-3, in frames sent per CPU-second of the whole process.
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"math"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"syscall"

	"github.com/dipper-radio/dipper/sim/metrics"
)

// size is a network, and how many seconds of it ns-3 simulates in about a quarter of a minute.
// With none, only Dipper runs it.
type size struct{ nodes, ns3Seconds int }

var sizes = []size{{40, 60}, {250, 0}, {400, 6}, {1000, 0}, {2500, 2}, {10_000, 0}}

const largeSize = 5000 // from which a network is run once

// outcome is what either simulator prints, and what its process used.
type outcome struct {
	Frames float64                                `json:"frames_sent"`
	Phases map[string]map[string]metrics.Estimate `json:"phases"`

	rate      float64
	megabytes int64
}

func (o outcome) String() string { return fmt.Sprintf("%.0f | %d", o.rate, o.megabytes) }

func (o outcome) delivery() float64 { return o.Phases[metrics.All]["delivery"].Mean }

func main() {
	dipper := flag.String("dipper", "build/dipper", "the `program` to measure")
	yardstick := flag.String("ns3", "", "the `script` that builds and runs the ns-3 scenario")
	repeats := flag.Int("repeats", 7, "take the median of `N` runs")
	large := flag.Bool("large", true, "also run 10,000 nodes")
	flag.Parse()
	log.SetFlags(0)

	if _, err := os.Stat(*yardstick); err != nil {
		log.Fatalf("%v: set DIPPER_DATA, beside which the ns-3 yardstick lies, or give its script as NS3", err)
	}
	measure(*yardstick, "40", "1") // which builds it
	fmt.Println("| Nodes | ns-3 | MB | Dipper | MB | Ratio | Delivery | A frame's cost, over that with a tenth of the nodes |\n|---|---|---|---|---|---|---|---|")
	rates := map[int]float64{}
	for _, s := range sizes {
		runs := *repeats
		if s.nodes >= largeSize {
			if runs = 1; !*large {
				break
			}
		}
		var ours, theirs []outcome
		for seed := 1; seed <= runs; seed++ {
			if s.ns3Seconds > 0 {
				theirs = append(theirs, measure(*yardstick, strconv.Itoa(s.nodes), strconv.Itoa(s.ns3Seconds), "culled", "-92", strconv.Itoa(seed)))
			}
			ours = append(ours, measure(*dipper, arguments(s.nodes, seed)...))
		}
		us, peer, ratio, growth := median(ours), " | ", "", ""
		if rates[s.nodes] = us.rate; theirs != nil {
			them := median(theirs)
			peer, ratio = them.String(), fmt.Sprintf("%.0f", us.rate/them.rate)
		}
		if tenth := rates[s.nodes/10]; tenth > 0 {
			growth = fmt.Sprintf("%.2f", tenth/us.rate)
		}
		fmt.Printf("| %d | %s | %v | %s | %.3f | %s |\n", s.nodes, peer, us, ratio, us.delivery(), growth)
	}
}

// arguments keep the density of nodes and of flows.
func arguments(nodes, seed int) []string {
	return []string{
		"sim", "speed", "--json", "--seeds", strconv.Itoa(seed),
		"--set", fmt.Sprint("nodes.count=", nodes),
		"--set", fmt.Sprintf("nodes.disk=%.0fm", 51*math.Sqrt(float64(nodes)/10)),
		"--set", fmt.Sprint("flows.0.random=", nodes/8),
	}
}

func measure(program string, arguments ...string) (o outcome) {
	command := exec.CommandContext(context.Background(), program, arguments...)
	command.Stderr = os.Stderr
	printed, err := command.Output()
	if err == nil {
		err = json.Unmarshal(printed, &o)
	}
	if err != nil {
		log.Fatalf("%s: %v", program, err)
	}
	state := command.ProcessState
	o.rate = o.Frames / (state.UserTime() + state.SystemTime()).Seconds()
	if usage, ok := state.SysUsage().(*syscall.Rusage); ok {
		o.megabytes = int64(usage.Maxrss) >> 10 //nolint:unconvert // 32 bits on a Pi Zero
	}
	return o
}

func median(runs []outcome) outcome {
	slices.SortFunc(runs, func(a, b outcome) int { return cmp.Compare(a.rate, b.rate) })
	return runs[len(runs)/2]
}
