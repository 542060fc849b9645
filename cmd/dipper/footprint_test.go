package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/dipper-radio/dipper/agent/backhaul/mosquitto"
	"github.com/dipper-radio/dipper/agent/control"
)

var footprintFor = flag.Duration("footprint", 2*time.Minute, "how long BenchmarkFootprint watches an agent, idle and then busy")

// counter reads a number from one of a process's files under /proc.
func (p *pi) counter(file, name string) float64 {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", p.agent.Process.Pid, file))
	noError(p.tb, err)
	value, err := strconv.ParseFloat(string(regexp.MustCompile(`(?m)^` + name + `:\s*(\d+)`).FindSubmatch(text)[1]), 64)
	noError(p.tb, err)
	return value
}

func (p *pi) cpuSeconds() float64 {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.agent.Process.Pid))
	noError(p.tb, err)
	var user, system float64
	_, err = fmt.Sscan(strings.Join(strings.Fields(string(text))[13:15], " "), &user, &system)
	noError(p.tb, err)
	const ticksPerSecond = 100
	return (user + system) / ticksPerSecond
}

// BenchmarkFootprint measures the shipped binary as the middle node of three, with a broker.
func BenchmarkFootprint(b *testing.B) {
	build, err := filepath.Abs("../../build")
	noError(b, err)
	if _, err := os.Stat(filepath.Join(build, "dipper")); err != nil {
		b.Skip("needs 'make build'")
	}
	b.Setenv("PATH", build+":"+os.Getenv("PATH"))
	fleet := newFleet(b, 3, "mqtt: {url: '"+mosquitto.New(b).Start().URL()+"'}")
	p := fleet[1]

	var starts []time.Duration
	for range 9 {
		began := time.Now()
		p.start()
		starts = append(starts, time.Since(began).Round(time.Millisecond))
		p.stop(syscall.SIGTERM)
	}
	slices.Sort(starts)
	fmt.Printf("ready after %v (median of %d; slowest %v)\n\n", starts[len(starts)/2], len(starts), slices.Max(starts))

	for _, node := range fleet {
		node.start()
	}
	p.await("the line has formed", func(s control.Status) bool { return len(s.Mesh.Links) == 2 && s.Uptime > 20 })
	fmt.Println("LOAD   CPU     WRITTEN/HOUR  RESIDENT BY QUARTERS (MB)  PEAK     OF WHICH ANONYMOUS")
	watch := func(load string) {
		began, cpu, written := time.Now(), p.cpuSeconds(), p.counter("io", "write_bytes")
		var resident []float64
		for range 4 {
			time.Sleep(*footprintFor / 4)
			resident = append(resident, p.counter("status", "VmRSS")*1024/1e6)
		}
		elapsed := time.Since(began)
		fmt.Printf("%-5s  %5.2f%%  %9.2f MB  %4.1f      %.1f MB  %.1f MB\n", load,
			100*(p.cpuSeconds()-cpu)/elapsed.Seconds(), (p.counter("io", "write_bytes")-written)/1e6/elapsed.Hours(),
			resident, p.counter("status", "VmHWM")*1024/1e6, p.counter("status", "RssAnon")*1024/1e6)
	}
	watch("idle")
	for node, script := range map[*pi]string{fleet[0]: "yes busy | dipper send 2 --lines", p: "dipper listen"} {
		traffic := node.command(script)
		noError(b, traffic.Start())
		b.Cleanup(func() { _ = traffic.Wait() })
	}
	watch("busy")
}
