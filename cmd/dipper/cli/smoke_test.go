package cli

import (
	"bytes"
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

func TestSmokeOnTwoEmulatedBoards(t *testing.T) {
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
	defer func() { stop(); must(<-served) }()

	file := func(id int) string {
		path := filepath.Join(dir, fmt.Sprint(id, ".yaml"))
		const text = "{id: %d, emulated: true, air: '%v', radio: {chip: sx1276, region: US915, channels: [903MHz], slack: 100ms}}"
		must(os.WriteFile(path, fmt.Appendf(nil, text, id, listener.Addr()), 0o600))
		return path
	}
	var out bytes.Buffer
	root := newRoot()
	root.SetArgs([]string{"smoke", "-c", file(1), "--with", file(2), "--json"})
	root.SetOut(&out)
	root.SetErr(io.Discard)
	must(root.ExecuteContext(ctx))

	var report smokeReport
	must(json.Unmarshal(out.Bytes(), &report))
	if len(report.Boards) != 2 {
		t.Fatal(out.String())
	}
	for _, board := range report.Boards {
		if !board.Passed || !board.Emulated || *board.Level < -57 || *board.Level > -55 {
			t.Error(out.String())
		}
	}
}
