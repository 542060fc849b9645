package daemon_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/dipper-radio/dipper/agent/config"
	"github.com/dipper-radio/dipper/agent/daemon"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/virtual"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func settings(t *testing.T) *config.Node {
	dir := t.TempDir()
	path := filepath.Join(dir, "node.yaml")
	err := errors.Join(
		config.WriteNetworkKey(filepath.Join(dir, config.NetworkKeyFile), config.NewNetworkKey()),
		os.WriteFile(path, []byte("id: 1\nradio: {board: adafruit-rfm95-bonnet, region: US915, sf: 7, bandwidth: 500kHz, channels: [903MHz]}\n"), 0o600),
	)
	node, loading := config.LoadNode(path, nil)
	if err = errors.Join(err, loading); err != nil {
		t.Fatal(err)
	}
	return node
}

func TestEveryExitPutsTheRadioToSleepAndFreesTheState(t *testing.T) {
	node := settings(t)
	port := virtual.NewBench(hal.LoRaProfile(7, 500*hal.KHz)).Port()
	radio := func(_ context.Context, _ *config.Node, t *config.Template, _ frame.Key) (hal.Opener, func(), error) {
		return func() (hal.Radio, error) { return virtual.NewRadio(port, t.Setup()), nil }, func() {}, nil
	}
	for complaint, end := range map[string]func(stop func() error) error{
		"":           func(stop func() error) error { return stop() },
		"no fix":     func(func() error) error { return errors.New("no fix") },
		"panic: bug": func(func() error) error { panic("bug") },
	} {
		ctx, stop := context.WithCancel(t.Context())
		var awake virtual.Tuning
		err := daemon.Run(ctx, daemon.Config{Settings: node, Radio: radio, Services: []daemon.Service{
			func(context.Context, *daemon.Node) error {
				awake = port.Tuning()
				return end(func() error { stop(); return nil })
			},
		}})
		stop()
		if (err == nil) != (complaint == "") || err != nil && !strings.HasPrefix(err.Error(), complaint) {
			t.Errorf("got %v, want %q", err, complaint)
		}
		if awake.Frequency != 903*hal.MHz || port.Tuning() != (virtual.Tuning{}) {
			t.Errorf("%q: the radio was on %v, and is left on %v", complaint, awake.Frequency, port.Tuning().Frequency)
		}
	}
}
