package main

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/dipper-radio/dipper/agent/config"
	"github.com/dipper-radio/dipper/agent/control"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/testenv"
	"github.com/dipper-radio/dipper/hal/virtual"
)

// pi is a place for an agent process: a directory with a node file for an emulated SX1276.
type pi struct {
	tb     testing.TB
	dir    string
	key    frame.Key
	socket string
	client *control.Client
	agent  *exec.Cmd
}

// newFleet prepares a line of nodes, each of which reaches only its neighbours.
func newFleet(tb testing.TB, count int, settings string) (fleet []*pi) {
	profile, key := hal.LoRaProfile(7, 500*hal.KHz), config.NewNetworkKey()
	ports := virtual.NewBench(profile).Line(count)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	noError(tb, err)
	ctx, stop := context.WithCancel(context.Background())
	tb.Cleanup(stop)
	go func() { _ = virtual.Serve(ctx, listener, key, profile.NoiseFloor, virtual.BenchChannel(ports)) }()

	for i := range ports {
		p := &pi{tb: tb, dir: tb.TempDir(), key: key}
		p.socket = filepath.Join(p.dir, "state", "control.sock")
		p.client = control.NewClient(p.socket)
		noError(tb, config.WriteNetworkKey(filepath.Join(p.dir, config.NetworkKeyFile), key))
		noError(tb, os.WriteFile(filepath.Join(p.dir, "node.yaml"), fmt.Appendf(nil, `id: %d
state: state
air: %s
emulated: true
radio: {chip: sx1276, sf: 7, bandwidth: 500kHz, power: 14dBm, region: US915, channels: [903MHz], slack: 100ms}
%s
`, i+1, listener.Addr(), settings), 0o600))
		fleet = append(fleet, p)
	}
	return fleet
}

func noError(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// command is a shell command in the node's directory, which is killed when the test ends.
func (p *pi) command(script string) *exec.Cmd {
	cmd := exec.CommandContext(p.tb.Context(), "sh", "-c", script)
	cmd.Dir = p.dir
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	return cmd
}

// run returns all that a shell command prints, and checks its exit status.
func (p *pi) run(status int, script string) string {
	p.tb.Helper()
	cmd := p.command(script)
	output, _ := cmd.CombinedOutput()
	if got := cmd.ProcessState.ExitCode(); got != status {
		p.tb.Errorf("%s: exit status %d, want %d\n%s", script, got, status, output)
	}
	return string(output)
}

// prints checks that a shell command prints certain things.
func (p *pi) prints(status int, script string, parts ...string) {
	p.tb.Helper()
	output := p.run(status, script)
	for _, part := range parts {
		if !strings.Contains(output, part) {
			p.tb.Errorf("%s: no %q in\n%s", script, part, output)
		}
	}
}

// launch starts an agent through a script that ends by executing it.
func (p *pi) launch(script string) {
	agent, log := p.command(script), new(bytes.Buffer)
	agent.Stderr = log
	noError(p.tb, agent.Start())
	p.agent = agent
	p.tb.Cleanup(func() {
		if _ = agent.Wait(); p.tb.Failed() {
			p.tb.Logf("%s:\n%s", script, log)
		}
	})
}

func (p *pi) start() control.Status {
	p.tb.Helper()
	p.launch("exec dipper agent")
	return p.await("the agent answers", func(control.Status) bool { return true })
}

func (p *pi) await(what string, holds func(control.Status) bool) (status control.Status) {
	p.tb.Helper()
	testenv.Eventually(p.tb, what, func() bool {
		var err error
		status, err = p.client.Status(p.tb.Context())
		return err == nil && holds(status)
	})
	return status
}

// stop signals the agent, and returns its log once it has exited.
func (p *pi) stop(signal syscall.Signal) (log string) {
	p.tb.Helper()
	noError(p.tb, p.agent.Process.Signal(signal))
	if err := p.agent.Wait(); err != nil && signal != syscall.SIGKILL {
		p.tb.Errorf("after %v: %v", signal, err)
	}
	return p.agent.Stderr.(*bytes.Buffer).String()
}
