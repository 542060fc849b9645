package sim_test

import (
	"testing"
	"time"

	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/sim"
)

// A relay of long frames is on the air so much that its firmware holds every answer back for longer.
func TestALoadedRNodeAnswersLateButIsWaitedFor(t *testing.T) {
	const radio = `{chip: rnode, sf: 11, bandwidth: 125kHz, power: 14dBm, region: IN865, channels: [866MHz]}`
	var last struct {
		frame.Header
		end time.Duration
	}
	var slowest time.Duration
	w := build(t, line+radio, sim.Options{OnTransmission: func(sent sim.Transmission) {
		header, _ := frame.ReadHeader(sent.Data[1:])
		if header.Kind == frame.KindAck && last.Kind == frame.KindData && last.To == header.From {
			slowest = max(slowest, sent.At-last.end)
		}
		last.Header, last.end = header, sent.At+sent.Airtime
	}}, "duration=2h", "deadline=5m", "flows.0.bytes=128", "flows.0.every=15s", "area.path_loss.at_1m=15dB")
	finish(t, w)
	profile := &w.Template.Emission.Profile
	if slowest <= profile.AccessDelay()+profile.Slack || slowest > profile.LoadedAccessDelay()+profile.Slack {
		t.Errorf("the slowest answer took %v, where %v is allowed for", slowest, profile.LoadedAccessDelay())
	}
}
