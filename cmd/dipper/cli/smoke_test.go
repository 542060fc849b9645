package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/dipper-radio/dipper/agent/config"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/virtual"
)

// servedBench carries packets between emulated nodes. It tells them no levels.
type servedBench struct{ *virtual.Bench }

type servedPort struct {
	*virtual.BenchPort
	left chan struct{}
}

func (b servedBench) Admit(guest *virtual.Guest) (virtual.Antenna, error) {
	p := servedPort{b.Port(), make(chan struct{})}
	go func() {
		for {
			select {
			case a := <-p.Arrivals():
				guest.Deliver(a)
			case <-p.left:
				return
			}
		}
	}()
	return p, nil
}

func (servedBench) TurnedAway(net.Addr, error)                   {}
func (p servedPort) Send(packet virtual.Packet, _ time.Duration) { p.BenchPort.Send(packet) }
func (servedPort) Got(time.Duration)                             {}
func (p servedPort) Left(error)                                  { close(p.left) }

// emulatedNodes serves a bench until the test ends, and returns what writes the file of a node on it.
func emulatedNodes(t *testing.T) func(id int) string {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir, key, profile := t.TempDir(), config.NewNetworkKey(), hal.LoRaProfile(7, 500*hal.KHz)
	must(config.WriteNetworkKey(filepath.Join(dir, config.NetworkKeyFile), key))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(err)
	ctx, stop := context.WithCancel(t.Context())
	served := make(chan error)
	go func() {
		served <- virtual.Serve(ctx, listener, key, profile.NoiseFloor, servedBench{virtual.NewBench(profile)})
	}()
	t.Cleanup(func() { stop(); must(<-served) })

	return func(id int) string {
		path := filepath.Join(dir, fmt.Sprint(id, ".yaml"))
		const text = "{id: %d, emulated: true, air: '%v', radio: {chip: sx1276, region: US915, channels: [903MHz], slack: 100ms}}"
		must(os.WriteFile(path, fmt.Appendf(nil, text, id, listener.Addr()), 0o600))
		return path
	}
}

// runJSON runs a command with --json, and decodes what it prints.
func runJSON[T any](t *testing.T, args ...string) (result T) {
	t.Helper()
	var out bytes.Buffer
	root := Root()
	root.SetArgs(append(args, "--json"))
	root.SetOut(&out)
	root.SetErr(io.Discard)
	if err := cmp.Or(root.ExecuteContext(t.Context()), json.Unmarshal(out.Bytes(), &result)); err != nil {
		t.Fatal(err, out.String())
	}
	return result
}

func TestSmokeOnTwoEmulatedBoards(t *testing.T) {
	file := emulatedNodes(t)
	report := runJSON[smokeReport](t, "smoke", "-c", file(1), "--with", file(2))
	if len(report.Boards) != 2 {
		t.Fatalf("%+v", report)
	}
	for _, board := range report.Boards {
		if !board.Passed || !board.Emulated || *board.Level < -57 || *board.Level > -55 {
			t.Errorf("%+v", board)
		}
	}
}
