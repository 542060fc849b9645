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
type size struct{ nodes, ns3Seconds int }

var sizes = []size{{40, 60}, {400, 6}, {2500, 2}}

const largest = 10_000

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
	repeats := flag.Int("repeats", 3, "take the median of `N` runs")
	large := flag.Bool("large", true, "also run 10,000 nodes, without ns-3")
	flag.Parse()
	log.SetFlags(0)

	if _, err := os.Stat(*yardstick); err != nil {
		log.Fatalf("%v: set DIPPER_DATA, beside which the ns-3 yardstick lies, or give its script as NS3", err)
	}
	measure(*yardstick, "40", "1") // which builds it
	fmt.Println("| Nodes | ns-3 | MB | Dipper | MB | Ratio | Delivery |\n|---|---|---|---|---|---|---|")
	for _, s := range sizes {
		var ours, theirs []outcome
		for seed := range *repeats {
			theirs = append(theirs, measure(*yardstick, strconv.Itoa(s.nodes), strconv.Itoa(s.ns3Seconds), "culled", "-92", strconv.Itoa(seed+1)))
			ours = append(ours, measure(*dipper, arguments(s.nodes, seed+1)...))
		}
		us, them := median(ours), median(theirs)
		fmt.Printf("| %d | %v | %v | %.0f | %.3f |\n", s.nodes, them, us, us.rate/them.rate, us.delivery())
	}
	if *large {
		us := measure(*dipper, arguments(largest, 1)...)
		fmt.Printf("| %d | | | %v | | %.3f |\n", largest, us, us.delivery())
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
