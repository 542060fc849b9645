package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/dipper-radio/dipper/agent/backhaul"
	"github.com/dipper-radio/dipper/agent/backhaul/mosquitto"
	"github.com/dipper-radio/dipper/agent/config"
	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/jam"
	"github.com/dipper-radio/dipper/hal/testenv"
	"github.com/dipper-radio/dipper/sim/metrics"
	"github.com/dipper-radio/dipper/sim/testbed"
	"github.com/dipper-radio/dipper/trial/store"
)

// liveTestbed is a "dipper testbed" process.
type liveTestbed struct {
	t      *testing.T
	cmd    *exec.Cmd
	dir    string
	result bytes.Buffer
}

func startTestbed(t *testing.T, args ...string) *liveTestbed {
	b := &liveTestbed{t: t, dir: t.TempDir()}
	story, err := os.Create(filepath.Join(b.dir, "story"))
	noError(t, err)
	defer story.Close()
	b.cmd = exec.CommandContext(t.Context(), "dipper", append([]string{"testbed", "--json", "--out", b.out()}, args...)...)
	b.cmd.Stdout, b.cmd.Stderr = &b.result, story
	noError(t, b.cmd.Start())
	t.Cleanup(func() {
		if _ = b.cmd.Wait(); t.Failed() {
			t.Log(b.story())
		}
		testenv.Eventually(t, "no agent is left", func() bool { return len(b.agents()) == 0 })
	})
	return b
}

func (b *liveTestbed) out() string { return filepath.Join(b.dir, "run") }

func (b *liveTestbed) story() string {
	text, err := os.ReadFile(filepath.Join(b.dir, "story"))
	noError(b.t, err)
	return string(text)
}

// await returns the last group of a pattern, once the story has it.
func (b *liveTestbed) await(pattern string) string {
	b.t.Helper()
	var groups []string
	testenv.Eventually(b.t, "the story has "+pattern, func() bool {
		groups = regexp.MustCompile(pattern).FindStringSubmatch(b.story())
		return groups != nil
	})
	return groups[len(groups)-1]
}

// agents lists the processes that run on this testbed's node files.
func (b *liveTestbed) agents() (pids []int) {
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range files {
		if line, _ := os.ReadFile(file); bytes.Contains(line, []byte(b.out()+"/node-")) {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(file)))
			pids = append(pids, pid)
		}
	}
	return pids
}

func (b *liveTestbed) interrupt() (result struct {
	metrics.Summary
	Testbed testbed.Fidelity
}) {
	noError(b.t, b.cmd.Process.Signal(os.Interrupt))
	noError(b.t, b.cmd.Wait())
	if left := b.agents(); len(left) > 0 {
		b.t.Errorf("processes %v outlast the testbed", left)
	}
	noError(b.t, json.Unmarshal(b.result.Bytes(), &result))
	return result
}

func published(t *testing.T, sub *mosquitto.Subscriber) (records []event.Record) {
	for _, payload := range sub.Payloads("/event") {
		record, err := event.Decode(payload)
		noError(t, err)
		records = append(records, record)
	}
	return records
}

func TestTestbedOnRealPositionsNoiseAndJammer(t *testing.T) {
	t.Parallel()
	const onset = 25 * time.Second
	broker := mosquitto.New(t).Start()
	sub := mosquitto.Subscribe(t, backhaul.Broker{URL: broker.URL()}, "dipper/#")
	data := func(name string) string { return testenv.Data(t, name) }
	b := startTestbed(t, "../../sim/testbed/testdata/lab.yaml", "--broker", broker.URL(), "--set", fmt.Sprint("jammers.0.start=", onset),
		"--set", "nodes.file="+data("positions-intel-lab/mote_locs.txt"),
		"--set", "area.noise.recording="+data("tossim-noise/casino-lab.txt.gz"),
		"--set", "jammers.0.recording="+data("hussain-jamming/constant_jammer.txt.gz"))
	b.await(`jammer 1 .* starts`)
	b.await(`jammed: .*\b33\b`)
	b.await(`flow 24 to 42 delivers`)
	b.await(`flow 1 to 3 delivers`)
	result := b.interrupt()

	run, err := store.Read(b.out())
	noError(t, err)
	var records []event.Record
	testenv.Eventually(t, "every stored event is on the broker", func() bool {
		records = published(t, sub)
		return len(records) >= len(run.Events)
	})
	seqs, kinds := map[event.Boot]uint64{}, map[event.Radio]int{}
	var alarmed []frame.NodeID
	for _, r := range records {
		if r.Seq == 1 {
			kinds[r.Radio]++
		}
		if seqs[r.Boot]++; r.Seq != seqs[r.Boot] {
			t.Fatalf("node %d: seq %d came in place of %d", r.Node, r.Seq, seqs[r.Boot])
		}
		if channel, ok := r.Event.(*event.Channel); ok && channel.State == jam.Jammed {
			if alarmed = append(alarmed, r.Node); r.Time.Before(run.Started.Add(onset)) {
				t.Errorf("node %d reported jamming before there was any", r.Node)
			}
		}
	}
	if !slices.Contains(alarmed, 33) || kinds[event.Emulated] != 4 || kinds[event.Simulated] != 50 || result.Testbed.Dropouts > 0 {
		t.Errorf("alarms from %v, boots %v, %+v", alarmed, kinds, result.Testbed)
	}
}

// line is three nodes, of which the outer two are emulated and cannot hear each other.
func line(spacing int, radio string) []string {
	return []string{
		"demo", "--for", "10m", "--set", "jammers=[]", "--set", "warmup=0s", "--set", "nodes.emulated=[1, 4]",
		"--set", fmt.Sprintf("nodes.list=[{id: 1, at: [0m, 0m]}, {id: 2, at: [%dm, 0m]}, {id: 4, at: [%dm, 0m]}]", spacing, 2*spacing),
		"--set", "node.radio={slack: 100ms, " + radio + "}",
	}
}

const loraRadio = "sf: 7, bandwidth: 500kHz, power: 14dBm, region: US915, channels: [903MHz]"

func TestTestbedEmulatesEachChipAndLeavesNothingWhenKilled(t *testing.T) {
	t.Parallel()
	for chip, args := range map[string][]string{
		"nrf24": line(45, "chip: nrf24, bitrate: 250kbps, power: 0dBm, region: ISM2400, channels: [2.476GHz]"),
		"rnode": line(1500, "chip: rnode, "+loraRadio),
	} {
		t.Run(chip, func(t *testing.T) {
			t.Parallel()
			b := startTestbed(t, args...)
			b.await("1 → 2 → 4")
			if agents := b.agents(); len(agents) != 2 {
				t.Errorf("the agents are %v", agents)
			}
			noError(t, b.cmd.Process.Kill())
		})
	}
}

func TestTestbedRestartsAgentsAndObeysItsDashboard(t *testing.T) {
	t.Parallel()
	pcap := filepath.Join(t.TempDir(), "air.pcap")
	b := startTestbed(t, append(line(1500, "chip: sx1276, "+loraRadio), "--listen", "127.0.0.1:0", "--capture", pcap)...)
	b.await("1 → 2 → 4")
	noError(t, syscall.Kill(b.agents()[0], syscall.SIGKILL))
	b.await(`(?s)leaves the channel.*signal: killed.*joins the channel`)

	response, err := http.Post(b.await(`Dashboard +(\S+)`)+"api/jammers", "application/json", strings.NewReader(`{"at": {"x_m": 1500, "y_m": 100}}`))
	noError(t, err)
	noError(t, response.Body.Close())
	b.await(`(?s)jammer 1 .* starts at \[1500m, 100m\].*jammed: .*\b2\b`)
	result := b.interrupt()

	run, err := store.Read(b.out())
	noError(t, err)
	if len(run.Boots) != 4 || len(run.Phases) != 2 || run.Phases[1].Name != metrics.Attack || result.Testbed.Dropouts != 1 {
		t.Errorf("boots %+v\nphases %+v\n%+v", run.Boots, run.Phases, result.Testbed)
	}
	frames, err := exec.CommandContext(t.Context(), testenv.Program(t, "tshark"), "-n", "-r", pcap).Output()
	noError(t, err)
	if got := bytes.Count(frames, []byte("\n")); uint64(got) != result.FramesSent {
		t.Errorf("the capture has %d of %d frames", got, result.FramesSent)
	}
}

func TestTestbedKeepsNoSecretAndMayBeStoppedInItsWarmUp(t *testing.T) {
	t.Parallel()
	keys, key := t.TempDir(), config.NewNetworkKey()
	noError(t, config.WriteNetworkKey(filepath.Join(keys, config.NetworkKeyFile), key))
	const password = "hunter2"
	url := strings.Replace(mosquitto.New(t).Start().URL(), "//", "//me:"+password+"@", 1)
	b := startTestbed(t, "--keys", keys, "--broker", url, "--for", "1h", "--set", "warmup=30m", "--set", "nodes.emulated=[1]")
	b.await("delivers")
	if result := b.interrupt(); result.FramesSent == 0 || result.Phases[metrics.All]["offered"].Mean != 0 {
		t.Errorf("the result is %+v", result)
	}
	found, _ := exec.CommandContext(t.Context(), "grep", "-rl", "-e", password, "-e", fmt.Sprintf("%x", key), b.dir).CombinedOutput()
	if len(found) > 0 {
		t.Errorf("secrets are in %s", found)
	}
}

func TestEmulatedNodesEscapeToClearChannels(t *testing.T) {
	t.Parallel()
	b := startTestbed(t, "escape", "--for", "10m", "--set", "jammers.0.start=12s")
	b.await(`jammer 1 .* starts`)
	b.await(`0:40  last 10s`)
	if attack := b.interrupt().Phases[metrics.Attack]; attack["delivered"].Mean < 12 || attack["duty_violations"].Mean > 0 {
		t.Errorf("under the jammer: %v", attack)
	}
}
