package main

import (
	"testing"
	"time"

	"github.com/dipper-radio/dipper/agent/jam"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/testenv"
)

const adaptive = "adaptive"

func TestRecordedTargets(t *testing.T) {
	t.Parallel()
	r, err := loadRecordings(testenv.Data(t, "."))
	if err != nil {
		t.Fatal(err)
	}
	shifts := []hal.DB{-15, 0, 15}
	if n := r.falseAlarms(adaptive, shifts, 1) + r.falseAlarms(adaptive, shifts, 10) + r.falseAlarmsAfterBoot(adaptive, 50); n > 0 {
		t.Errorf("%d false alarms", n)
	}
	own := []*site{r.jammersSite}
	if o := onsets(adaptive, own, spliced(r.constant), jam.Constant, 5000, 60); o.named < o.trials || quantile(o.delays, 0.5) > 35 {
		t.Errorf("constant: %v, %d named", o, o.named)
	}
	if o := onsets(adaptive, own, spliced(r.periodic), jam.Pulse, 10_000, 60); o.named < o.trials {
		t.Errorf("periodic: %v, %d named", o, o.named)
	}
	if o := onsets(adaptive, r.sites, r.attenuated(20), jam.Constant, 1000, 150); o.caught() < 0.98 {
		t.Errorf("20 dB: %v", o)
	}
	if o := onsets(adaptive, r.sites, r.attenuated(10), jam.Constant, 5000, 150); o.caught() < 0.8 {
		t.Errorf("10 dB: %v", o)
	}
}

func TestNodesReportAConstantJammer(t *testing.T) {
	t.Parallel()
	data := testenv.Data(t, ".")
	for _, c := range constantCases(data) {
		if o, err := c.network.constant(adaptive, c.over, c.within, 3); err != nil || o.caught() < 1 {
			t.Errorf("%s at %v: %v, %v", c.name, c.over, o, err)
		}
	}
}

func TestNodesNameAReactiveJammer(t *testing.T) {
	t.Parallel()
	if o, delivery, err := reactive(adaptive, 20, 60); err != nil || o.caught() < 0.9 || delivery < 0.4 {
		t.Errorf("%v with %.2f delivered, %v", o, delivery, err)
	}
}

func TestSaturationIsCongestion(t *testing.T) {
	t.Parallel()
	r, err := saturated.run(adaptive, 1, 3*time.Minute, nil)
	if err != nil || len(r.alarms) > 0 || len(r.congested) < 18 {
		t.Errorf("%+v, %v", r, err)
	}
}

func TestStrangersAreNoJammers(t *testing.T) {
	t.Parallel()
	r, err := strangers.run(adaptive, 1, time.Hour, nil)
	if err != nil || len(r.alarms) > 0 {
		t.Errorf("%+v, %v", r, err)
	}
}
