package daemon

import (
	"context"
	"os"
	"time"

	"github.com/dipper-radio/dipper/agent/config"
	"github.com/dipper-radio/dipper/agent/energy"
	"github.com/dipper-radio/dipper/agent/mesh"
)

// watchBattery tells the node what the system's gauge reads or, without one, what is left of
// energy.battery if it was full at the agent's start. An estimate never stops a real node.
func watchBattery(ctx context.Context, n *Node) error {
	settings := &n.Settings.Energy
	for tick := time.Tick(10 * time.Second); ; {
		var battery energy.Battery
		if settings.Model != config.NoEnergyModel {
			airtime := time.Duration(n.Agent.Stats().Airtime * float64(time.Second))
			battery = energy.After(settings.Draw(n.Template).Over(n.Agent.Now(), airtime), settings.Battery)
		}
		if used, found := energy.Gauge(os.DirFS(energy.SupplyClass)); found {
			battery.Used = used
		}
		n.Agent.Do(func(_ time.Duration, node *mesh.Node) { node.SetBattery(battery) })
		select {
		case <-tick:
		case <-ctx.Done():
			return nil
		}
	}
}
