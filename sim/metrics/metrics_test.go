package metrics_test

import (
	"encoding/json"
	"io"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/jam"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/sim/metrics"
)

const s = time.Second

var schedule = metrics.Schedule{Warmup: 10 * s, Attack: 60 * s, End: 120 * s, Deadline: 5 * s}

func packet(seq uint32) event.Packet {
	return event.Packet{Origin: 1, Seq: seq, To: 9}
}

// expect takes NaN for a metric that must be left out.
func expect(t *testing.T, c *metrics.Collector, phase string, want map[string]float64) {
	t.Helper()
	got := c.Result("", 1).Phases[phase]
	for name, value := range want {
		if v, present := got[name]; present == math.IsNaN(value) || math.Abs(v-value) > 1e-9 {
			t.Errorf("%s %s = %v (present: %v), want %v", phase, name, v, present, value)
		}
	}
}

func TestPacketsBelongToThePhaseOfTheirOffer(t *testing.T) {
	c := metrics.NewCollector(schedule, 10, hal.Region{})
	for seq, p := range [][]time.Duration{
		{9 * s, 11 * s},          // warm-up
		{20 * s, 21 * s, 22 * s}, // twice
		{59 * s, 62 * s},         // arrives in the attack
		{70 * s, 76 * s},         // late
		{80 * s},                 // lost
		{119 * s, 124 * s},       // just on time, after the end
	} {
		for _, at := range p[1:] { // the destination reports first
			c.Observe(at, 9, &event.Delivered{Packet: packet(uint32(seq))})
		}
		c.Observe(p[0], 1, &event.Offered{Packet: packet(uint32(seq))})
	}
	c.Missed(90 * s)
	c.Transmitted(5*s, 1, hal.GHz, s, true)
	c.Transmitted(20*s, 1, hal.GHz, s, true)
	c.Transmitted(30*s, 1, hal.GHz, 2*s, false)
	expect(t, c, metrics.Before, map[string]float64{
		"delivery": 1, "throughput": 2.0 / 50, "latency_p50_s": 1, "latency_p95_s": 3, "duplicates": 1,
		"airtime_per_delivery_s": 1.5, "control_duty": 1.0 / 500, "jam_recall": math.NaN(),
	})
	expect(t, c, metrics.Attack, map[string]float64{"delivery": 0.25, "latency_p50_s": 5, "duplicates": 0})
	expect(t, c, metrics.All, map[string]float64{"delivery": 0.5, "offered": 6})
	if series := c.Result("", 1).Series["delivery"]; *series[9] != 1 || *series[70] != 0 || series[71] != nil {
		t.Errorf("the series has %v, %v, %v", *series[9], *series[70], series[71])
	}
}

func TestAnEmptyPhaseHasCountsAndNoShares(t *testing.T) {
	c := metrics.NewCollector(metrics.Schedule{Attack: hal.Never, End: s}, 2, hal.Region{})
	none := math.NaN()
	expect(t, c, metrics.Attack, map[string]float64{
		"loops": 0, "duplicates": 0, "duty_violations": 0, "jam_false_alarms": 0, "delivery": none, "latency_p50_s": none,
	})
}

func TestARunSettlesWhenNothingCanStillBeOnTime(t *testing.T) {
	c := metrics.NewCollector(schedule, 2, hal.Region{})
	c.Observe(118*s, 1, &event.Offered{Packet: packet(1)})
	if c.Settled(100*s) || c.Settled(122*s) || !c.Settled(123*s) {
		t.Error("it must settle at the last packet's deadline")
	}
	if c.Observe(119*s, 9, &event.Delivered{Packet: packet(1)}); !c.Settled(120 * s) {
		t.Error("it must settle at the end once all have arrived")
	}
}

func TestLoopsAreCyclesAndNotCopies(t *testing.T) {
	for crossings, want := range map[string]float64{
		"12 23 34": 0, "34 12 23": 0, "12 12 23": 0, "12 13 32 24": 0, "12 21": 1, "12 23 34 42": 1,
	} {
		c := metrics.NewCollector(schedule, 9, hal.Region{})
		c.Observe(20*s, 1, &event.Offered{Packet: packet(1)})
		for hop := range strings.FieldsSeq(crossings) {
			c.Observe(20*s, frame.NodeID(hop[1]-'0'), &event.Relayed{Packet: packet(1), From: frame.NodeID(hop[0] - '0')})
		}
		if got := c.Result("", 1).Phases[metrics.All]["loops"]; got != want {
			t.Errorf("%s: %v loops, want %v", crossings, got, want)
		}
	}
}

func TestAlarmsAreJudgedByTheTruth(t *testing.T) {
	c := metrics.NewCollector(schedule, 4, hal.Region{})
	say := func(at time.Duration, node frame.NodeID, state jam.State) {
		c.Observe(at, node, &event.Channel{State: state})
	}
	c.Jamming(60 * s)(100 * s)
	c.Exposed(60*s, 1)
	c.Exposed(60*s, 2)
	say(61*s, 1, jam.Jammed)
	say(20*s, 2, jam.Jammed) // false, and over before the jammer starts
	say(21*s, 2, jam.Jammed) // the same alarm
	say(30*s, 2, jam.Clear)
	say(70*s, 3, jam.Jammed)  // not owed, and not false
	say(110*s, 4, jam.Jammed) // false
	expect(t, c, metrics.Before, map[string]float64{"jam_false_alarms": 1, "jam_recall": math.NaN()})
	expect(t, c, metrics.Attack, map[string]float64{"jam_false_alarms": 1, "jam_recall": 0.5, "jammed_share": (59 + 50 + 10) / 240.0})
}

func TestDutyIsAuditedOverEveryHour(t *testing.T) {
	europe, _ := hal.RegionNamed("EU868")
	const onePercent, tenPercent = 868_300 * hal.KHz, 869_525 * hal.KHz
	for _, c := range []struct {
		at, airtime time.Duration
		node        frame.NodeID
		channel     hal.Hertz
		want        float64
	}{
		{30 * time.Minute, 6 * s, 1, onePercent, 0},
		{30 * time.Minute, 7 * s, 1, onePercent, 1},
		{30 * time.Minute, 7 * s, 1, onePercent + 200*hal.KHz, 1},
		{30 * time.Minute, 7 * s, 2, onePercent, 0},
		{30 * time.Minute, 7 * s, 1, tenPercent, 0},
		{time.Hour - s, 7 * s, 1, onePercent, 0},
		{time.Hour - 7*s, 7 * s, 1, onePercent, 1},
		{time.Minute, s, 1, 900 * hal.MHz, 1},
	} {
		collector := metrics.NewCollector(metrics.Schedule{End: 2 * time.Hour}, 2, europe)
		collector.Transmitted(0, 1, onePercent, 30*s, false)
		collector.Transmitted(c.at, c.node, c.channel, c.airtime, false)
		if got := collector.Result("", 1).Phases[metrics.All]["duty_violations"]; got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestIntervalsUseStudentsT(t *testing.T) {
	// The tables give t = 4.604 for 99% and four degrees of freedom.
	e := metrics.EstimateOf([]float64{1, 2, 3, 4, 5})
	if e.Mean != 3 || math.Abs(e.CI99-4.604*math.Sqrt(0.5)) > 0.001 || e.String() != "3.00 ± 3.26" {
		t.Errorf("got %#v, shown as %v", e, e)
	}
}

func runOf(setup string, seed uint64) metrics.Run {
	c := metrics.NewCollector(schedule, 3, hal.Region{})
	c.Transmitted(20*s, 1, hal.GHz, s/time.Duration(seed), true)
	return c.Result(setup, seed)
}

func TestStoredPartsMergeIntoTheFiguresOfOneRun(t *testing.T) {
	var whole, parts []metrics.Run
	for seed := range uint64(12) {
		whole = append(whole, runOf("a", seed+1))
	}
	for _, part := range [][]metrics.Run{whole[6:], whole[:7]} {
		dir := t.TempDir()
		for _, run := range part {
			if err := run.Save(dir); err != nil {
				t.Fatal(err)
			}
		}
		loaded, err := metrics.Load(dir)
		if err != nil {
			t.Fatal(err)
		}
		parts = append(parts, loaded...)
	}
	merged, err := metrics.Merge(parts)
	if err != nil || !reflect.DeepEqual(metrics.Summarize(merged), metrics.Summarize(whole)) ||
		!reflect.DeepEqual(metrics.SeriesOf(merged, "control_duty"), metrics.SeriesOf(whole, "control_duty")) {
		t.Errorf("the merged parts differ from the whole (error: %v)", err)
	}
	changed := runOf("a", 1)
	changed.Digest = "other"
	for _, stranger := range []metrics.Run{runOf("b", 20), changed} {
		if _, err := metrics.Merge(append(parts, stranger)); err == nil {
			t.Errorf("merged %s, %s", stranger.Setup, stranger.Digest)
		}
	}
}

func TestBadResultFilesAreNamed(t *testing.T) {
	for text, want := range map[string]string{`{"version": 2}`: "newer Dipper", `{"vers`: "not a whole file", `{}`: "not a whole file"} {
		path := filepath.Join(t.TempDir(), "seed-1.json")
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		if _, err := metrics.Load(filepath.Dir(path)); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), path) {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func FuzzLoad(f *testing.F) {
	whole, err := json.Marshal(runOf("a", 1))
	if err != nil {
		f.Fatal(err)
	}
	f.Add(whole)
	f.Add([]byte(`{"version":1,"seed":1,"digest":"d","phases":{"all":{"delivery":1}},"series":{"delivery":[1,null]}}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "seed-1.json"), text, 0o644); err != nil {
			t.Fatal(err)
		}
		runs, err := metrics.Load(dir)
		if err != nil {
			return
		}
		summary := metrics.Summarize(runs)
		metrics.SeriesOf(runs, "delivery")
		if _, err := json.Marshal(summary); err != nil || summary.WriteTable(io.Discard) != nil {
			t.Errorf("the results load but cannot be printed: %v", err)
		}
	})
}
