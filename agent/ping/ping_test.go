package ping_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dipper-radio/dipper/agent/agenttest"
	"github.com/dipper-radio/dipper/agent/mesh"
	"github.com/dipper-radio/dipper/agent/ping"
	"github.com/dipper-radio/dipper/hal"
)

func TestEachHopWithItsLevel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		nodes := agenttest.Line(t, 3, agenttest.Settings())
		nodes[0].Bench.SetLoss(nodes[1].Port, nodes[2].Port, 104)
		prober := ping.Start(nodes[0].Start())
		nodes[1].Start()
		ping.Start(nodes[2].Start())
		nodes[0].Moved(hal.Position{X: 10})
		nodes[2].Moved(hal.Position{X: 310, Y: 400})
		time.Sleep(10 * time.Second)

		result, err := prober.Ping(t.Context(), ping.Probe{To: 3, Bytes: 128})
		want := "500 m away\n  out   1 > 2 (-56dBm) > 3 (-90dBm)\n  back  3 > 2 (-90dBm) > 1 (-56dBm)"
		if err != nil || !strings.HasSuffix(result.String(), want) {
			t.Errorf("got %v, %v", result, err)
		}
		row := result.Row()
		if want := []string{"2", "2", "-90", "-90", "10.0", "0.0", "310.0", "400.0", "500.0"}; !slices.Equal(row[4:13], want) {
			t.Errorf("the row is %q", row)
		}

		for probe, reason := range map[ping.Probe]string{
			{To: 2}: "no_reply", {To: 9}: "not_sent", {To: 8, Timeout: time.Minute}: "no_route",
		} {
			result, err := prober.Ping(t.Context(), probe)
			if row := result.Row(); err != nil || result.Answered || row[2] != reason || len(row) != len(ping.Columns()) {
				t.Errorf("%+v gave %q, %v", probe, row, err)
			}
		}
		for probe, want := range map[ping.Probe]error{{To: 1}: mesh.ErrDestination, {To: 3, Bytes: 1 << 30}: mesh.ErrTooLong} {
			if _, err := prober.Ping(t.Context(), probe); !errors.Is(err, want) {
				t.Errorf("%+v gave %v", probe, err)
			}
		}
	})
}
