package rehearsal_test

import (
	"context"
	"flag"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/dipper-radio/dipper/agent/backhaul"
	"github.com/dipper-radio/dipper/agent/config"
	"github.com/dipper-radio/dipper/agent/daemon"
	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/field"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/spibus"
	"github.com/dipper-radio/dipper/hal/sx127x"
	"github.com/dipper-radio/dipper/hal/virtual"
	"github.com/dipper-radio/dipper/sim/chip"
	"github.com/dipper-radio/dipper/sim/metrics"
	"github.com/dipper-radio/dipper/sim/scenario"
	"github.com/dipper-radio/dipper/sim/testbed"
	"github.com/dipper-radio/dipper/trial/broker"
	"github.com/dipper-radio/dipper/trial/rehearsal"
	"github.com/dipper-radio/dipper/trial/store"
)

var length = flag.Duration("for", 15*time.Second, "how long the mixed network's flows run")

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func listen(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	return listener
}

// nodeFile is what an operator writes for a Pi that is to join a testbed.
func nodeFile(t *testing.T, id frame.NodeID, o rehearsal.Options) *config.Node {
	dir := t.TempDir()
	operator, err := config.PublicHalf(o.Operator).MarshalText()
	check(t, err)
	check(t, config.WriteNetworkKey(filepath.Join(dir, config.NetworkKeyFile), o.Key))
	check(t, os.WriteFile(filepath.Join(dir, "node.yaml"), fmt.Appendf(nil, `id: %d
operator: %s
air: %s
mqtt: {url: '%s'}
radio: {board: adafruit-rfm95-bonnet, sf: 7, bandwidth: 500kHz, power: 14dBm, region: US915, channels: [903MHz]}
`, id, operator, o.Air.Addr(), o.Broker.URL), 0o600))
	node, err := config.LoadNode(filepath.Join(dir, "node.yaml"), nil)
	check(t, err)
	return node
}

// The real nodes are whole daemons. Only their air is a stand-in: a bench, on which all hear all.
func TestRealNodesFollowTheScenarioAndAreRecorded(t *testing.T) {
	s, err := scenario.Load("demo", []string{"nodes.emulated=[]", "nodes.real=[1, 2, 4]", "deadline=5s", fmt.Sprint("duration=", *length)})
	check(t, err)
	experiment, err := testbed.Prepare(s)
	check(t, err)
	key := config.NewNetworkKey()
	guarded, err := broker.Start(broker.Options{Key: key, Guarded: true})
	check(t, err)
	defer guarded.Close()
	o := rehearsal.Options{Browsers: listen(t), Operator: config.NewOperatorKey(), Options: testbed.Options{
		Seed: 1, Key: key, Network: config.DefaultNetwork, Air: listen(t), Dir: t.TempDir(), Wait: time.Minute, Story: io.Discard,
		Broker: backhaul.Broker{URL: guarded.URL(), Username: backhaul.User, Password: backhaul.Password(key)},
	}}

	var pis sync.WaitGroup
	defer pis.Wait()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	air := virtual.NewBench(experiment.Template.Emission.Profile)
	radio := func(_ context.Context, _ *config.Node, template *config.Template, _ frame.Key) (hal.Opener, func(), error) {
		return spibus.Opener(chip.NewSX127x(air.Port()).Claim, sx127x.New, template.Setup()), func() {}, nil
	}
	for _, id := range s.Nodes.Real {
		pi := daemon.Config{Settings: nodeFile(t, id, o), Radio: radio, Services: []daemon.Service{field.Serve}}
		pis.Go(func() {
			if err := daemon.Run(ctx, pi); err != nil {
				t.Error(err)
			}
		})
	}

	result, err := rehearsal.Run(ctx, experiment, o)
	check(t, err)
	all := result.Run.Phases[metrics.All]
	t.Logf("mixed: delivery %.3f of %v packets; %v", all["delivery"], all["offered"], result.Fidelity)
	if due := (s.Duration - s.Warmup).Seconds(); all["offered"] < due*0.75 || all["offered"] > due*1.25 || all["delivered"] == 0 {
		t.Errorf("the results are %v", all)
	}
	run, err := store.Read(o.Dir)
	check(t, err)
	for _, boot := range run.Boots {
		if (boot.Radio == event.Real) != (boot.Node == 1 || boot.Node == 2 || boot.Node == 4) {
			t.Errorf("node %d is stored as %s", boot.Node, boot.Radio)
		}
	}
	for _, e := range run.Events {
		if delivered, ok := e.Event.(*event.Delivered); ok && len(delivered.Path) < 2 {
			t.Errorf("a packet took %v, a short cut that only the bench has", delivered.Path)
		}
	}
	if len(run.Boots) != 8 {
		t.Errorf("the store has %+v", run.Boots)
	}
}
