package jam_test

import (
	"testing"
	"time"

	"github.com/dipper-radio/dipper/agent/jam"
	"github.com/dipper-radio/dipper/hal"
)

func named(t *testing.T, name string, env jam.Env) *listener {
	t.Helper()
	build, err := jam.Detectors.Configure(name, nil)
	if err != nil {
		t.Fatal(err)
	}
	return listen(build(env))
}

func TestThresholdOnSlotsTellsAJammerFromTraffic(t *testing.T) {
	l := named(t, "threshold", jam.Env{Profile: hal.IdealProfile(0, ms, quiet, 5), Floor: hal.UnknownLevel()})
	l.run(time.Second, quiet+5)
	l.want(t, jam.Clear, 0)
	for range 20 {
		l.run(50*ms, quiet+30)
		l.run(ms, quiet)
	}
	l.want(t, jam.Clear, 0)
	l.run(128*ms, quiet+6)
	l.want(t, jam.Jammed, 1)
	l.run(4*ms, quiet)
	l.want(t, jam.Clear, 1)
}

func TestThresholdAveragesItsWindow(t *testing.T) {
	l := listen(jam.NewThreshold(jam.ThresholdSettings{Level: new(hal.DBm(-60))}, unknownRadio))
	l.run(time.Hour, -90)
	l.run(63*ms, -30)
	l.want(t, jam.Clear, 0)
	l.run(ms, -30)
	l.want(t, jam.Jammed, 1)
}

func TestOpenThreadNeedsEightWholeSeconds(t *testing.T) {
	for _, play := range []func(*listener, time.Duration, hal.DBm){(*listener).hold, (*listener).run} {
		l := named(t, "openthread", loraRadio)
		play(l, 20*time.Second, quiet)
		play(l, 7900*ms, quiet+20)
		l.want(t, jam.Clear, 0)
		play(l, 200*ms, quiet+20)
		l.want(t, jam.Jammed, 1)
		play(l, 10*time.Second, quiet)
		l.want(t, jam.Clear, 1)
	}
}

func TestOpenThreadMissesPulses(t *testing.T) {
	l := named(t, "openthread", loraRadio)
	l.play(time.Minute, pulses(quiet+40, 490*ms, 500*ms))
	l.want(t, jam.Clear, 0)
}
