package main

import (
	"context"
	"crypto/ed25519"
	"fmt"
	"log"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"syscall"
	"testing"
	"time"

	"github.com/dipper-radio/dipper/agent/backhaul"
	"github.com/dipper-radio/dipper/agent/backhaul/mosquitto"
	"github.com/dipper-radio/dipper/agent/config"
	"github.com/dipper-radio/dipper/agent/daemon"
	"github.com/dipper-radio/dipper/agent/field"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/testenv"
	"github.com/dipper-radio/dipper/hal/virtual"
)

const (
	siteRadio = "{chip: sx1276, sf: 7, bandwidth: 500kHz, region: US915, channels: [903MHz], slack: 100ms}"
	clockJump = 365 * 24 * time.Hour
)

// adriftAgent is an agent whose wall clock jumps ahead when it is sent SIGUSR1.
func adriftAgent() {
	jump := make(chan os.Signal, 1)
	signal.Notify(jump, syscall.SIGUSR1)
	settings, err := config.LoadNode(os.Args[1], nil)
	if err != nil {
		log.Fatal(err)
	}
	log.Fatal(daemon.Run(context.Background(), daemon.Config{
		Settings: settings, Services: []daemon.Service{field.Serve},
		WallClock: func() time.Time { return time.Now().Add(time.Duration(len(jump)) * clockJump) },
		Radio: func(ctx context.Context, n *config.Node, t *config.Template, key frame.Key) (hal.Opener, func(), error) {
			port, err := virtual.Dial(ctx, virtual.Join{Address: n.Air, Key: key, Node: uint16(n.ID)})
			return func() (hal.Radio, error) { return virtual.NewRadio(port, t.Setup()), nil }, func() {}, err
		},
	}))
}

// ownLoopback is an address of this machine on which the usual ports are free.
func ownLoopback() string { return fmt.Sprintf("127.%d.%d.1", 1+rand.N(254), rand.N(256)) }

// site is a directory with keys and the files of emulated nodes, with their broker and their air.
type site struct {
	*testing.T
	dir      string
	operator ed25519.PrivateKey
	broker   *mosquitto.Broker
}

func newSite(t *testing.T, nodes int) *site {
	f := &site{T: t, dir: t.TempDir(), operator: config.NewOperatorKey(), broker: mosquitto.New(t).Start()}
	key := config.NewNetworkKey()
	f.must(config.WriteNetworkKey(f.path(config.NetworkKeyFile), key))
	f.must(config.WriteOperatorKey(f.path(config.OperatorKeyFile), f.operator))
	public, _ := config.PublicHalf(f.operator).MarshalText()
	profile := hal.LoRaProfile(7, 500*hal.KHz)
	air, err := net.Listen("tcp", "127.0.0.1:0")
	f.must(err)
	channel := virtual.BenchChannel(virtual.NewBench(profile).Line(nodes))
	go func() { _ = virtual.Serve(t.Context(), air, key, profile.NoiseFloor, channel) }()
	for id := 1; id <= nodes; id++ {
		f.write(fmt.Sprint(id, ".yaml"), fmt.Sprintf(
			"{id: %d, state: s%[1]d, emulated: true, air: '%s', operator: '%s', mqtt: {url: '%s'}, stats: 1s, radio: %s}",
			id, air.Addr(), public, f.broker.URL(), siteRadio))
	}
	return f
}

func (f *site) must(err error) {
	f.Helper()
	noError(f, err)
}

func (f *site) path(name string) string { return filepath.Join(f.dir, name) }
func (f *site) write(name, text string) { f.must(os.WriteFile(f.path(name), []byte(text), 0o600)) }
func (f *site) login() backhaul.Broker  { return backhaul.Broker{URL: f.broker.URL()} }

// process is a program running in a site's directory.
type process struct {
	*site
	cmd *exec.Cmd
	log string
}

func (f *site) start(program string, args ...string) *process {
	out, err := os.CreateTemp(f.dir, "log")
	f.must(err)
	defer out.Close()
	p := &process{f, exec.CommandContext(f.Context(), program, args...), out.Name()}
	p.cmd.Dir, p.cmd.Stdout, p.cmd.Stderr = f.dir, out, out
	f.must(p.cmd.Start())
	f.Cleanup(func() {
		if p.kill(); f.Failed() {
			f.Logf("%s said:\n%s", p.cmd.Args, p.output())
		}
	})
	return p
}

func (f *site) agent(id int) *process {
	return f.start("dipper", "agent", "-c", fmt.Sprint(id, ".yaml"))
}

func (f *site) trial(args ...string) *process {
	return f.start("dipper", append([]string{"trial", "--broker", f.broker.URL(), "--listen", "127.0.0.1:0"}, args...)...)
}

func (p *process) output() []byte {
	text, _ := os.ReadFile(p.log)
	return text
}

// says waits for a pattern in the output, and returns its last group.
func (p *process) says(pattern string) string {
	p.Helper()
	var found [][]byte
	testenv.Eventually(p.T, "output like "+pattern, func() bool {
		found = regexp.MustCompile(pattern).FindSubmatch(p.output())
		return found != nil
	})
	return string(found[len(found)-1])
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill()
	_ = p.cmd.Wait()
}

func (p *process) exits(status int) {
	p.Helper()
	defer time.AfterFunc(2*time.Minute, func() { _ = p.cmd.Process.Kill() }).Stop()
	if _ = p.cmd.Wait(); p.cmd.ProcessState.ExitCode() != status {
		p.Fatalf("%s ended with %v, want status %d", p.cmd.Args, p.cmd.ProcessState, status)
	}
}
