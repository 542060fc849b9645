package report_test

import (
	"encoding/json"
	"flag"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/gps"
	"github.com/dipper-radio/dipper/agent/jam"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/sim"
	"github.com/dipper-radio/dipper/sim/metrics"
	"github.com/dipper-radio/dipper/sim/scenario"
	"github.com/dipper-radio/dipper/trial/report"
	"github.com/dipper-radio/dipper/trial/store"
)

const hostile = `=1+1</title></svg><script>window.ran=1</script><img src=x>"`

// scripted is two hours on a 10% band. Node 1 sends to node 2 every 10 s, and is on the air for 5%
// of the first hour and 8% of the second. A jammer is on from 60 to 90 minutes, and stops every
// other packet. Node 2 notices after 3 s and clears after 7 s. Node 3 never reports.
func scripted(tb testing.TB) string {
	const on, off, end = time.Hour, 90 * time.Minute, 2 * time.Hour
	source := must(scenario.Load("europe", []string{"jammers=[]"})).YAML()
	r := newRecord(tb, store.Info{Title: hostile, Source: string(source), Positions: map[frame.NodeID]hal.Position{3: {X: 400, Y: 300}}})
	check(tb, r.Mark(store.Mark{At: epoch.Add(on), Text: hostile, Phase: true, Jammer: &store.Jammer{On: true, Real: true}}))
	check(tb, r.Mark(store.Mark{At: epoch.Add(off), Text: "after", Phase: true, Jammer: &store.Jammer{Real: true}}))
	home := gps.Place{Latitude: 48, Longitude: 11}
	r.add(0, 1, &gps.Fix{Place: home})
	r.add(0, 2, &gps.Fix{Place: home.Offset(hal.Position{X: 1000})})
	var sent event.Counters
	for at := time.Duration(0); at < end; at += 10 * time.Second {
		packet := event.Packet{Origin: 1, Seq: uint32(at / time.Second), To: 2, Port: frame.FlowPort, Bytes: 20}
		r.add(at, 1, &event.Offered{Packet: packet})
		heard := event.Stats{State: jam.Clear, Links: []event.Link{{Neighbor: 1, Level: new(hal.DBm(-100)), In: 1}}}
		if jammed := on <= at && at < off; !jammed {
			r.add(at+200*time.Millisecond, 2, &event.Delivered{Packet: packet})
		} else if heard.State, heard.Links[0].In = jam.Jammed, 0.5; packet.Seq%20 == 0 {
			r.add(at+2*time.Second, 2, &event.Delivered{Packet: packet})
		}
		switch at {
		case on:
			r.add(at+3*time.Second, 2, &event.Channel{State: jam.Jammed})
		case off:
			r.add(at+7*time.Second, 2, &event.Channel{State: jam.Clear})
		case 10 * time.Minute:
			r.seqs[1] += 4
		}
		r.add(at+8*time.Second, 2, &heard)
		if sent.FramesSent, sent.Airtime = sent.FramesSent+1, sent.Airtime+0.5; at >= time.Hour {
			sent.Airtime += 0.3
		}
		r.add(at+10*time.Second, 1, &event.Stats{State: jam.Clear, Counters: sent})
	}
	return r.end(tb, end)
}

func TestScriptedTrial(t *testing.T) {
	t.Parallel()
	r := save(t, scripted(t))
	for file, want := range map[string][]map[string]string{
		"phases.csv": {
			{"phase": "start", "offered": "360", "delivery": "1", "latency_p50_s": "0.2"},
			{"phase": "'" + hostile, "label": "'" + hostile, "offered": "180", "delivery": "0.5", "latency_p95_s": "2"},
			{"phase": "after", "from_s": "5400", "delivered": "180"},
		},
		"detections.csv": {{"jammer": "real jammer", "node": "2", "delay_s": "3", "cleared_s": "7"}},
		"links.csv":      {{"from": "1", "to": "2", "air": "real", "level_dbm": "-100", "chance_clear": "1", "chance_jammed": "0.5"}},
		"gaps.csv":       {{"node": "1", "cause": "missing", "events": "4", "from_s": "600", "to_s": "610"}},
		"clocks.csv":     {{"basis": "probes", "ahead_s": "-31536000"}, {"basis": "probes"}},
		"nodes.csv":      {{"frames_sent": "720", "lat": "48"}, {"alarms": "1"}, {"radio": "never heard"}},
	} {
		got := rows(r, file)
		if len(got) != len(want) {
			t.Fatalf("%s: got %v, want %v", file, got, want)
		}
		for i, row := range want {
			for key, value := range row {
				if got[i][key] != value {
					t.Errorf("%s, row %d: %s is %q, want %q", file, i+1, key, got[i][key], value)
				}
			}
		}
	}
	run := r.Runs[0]
	if n := run.Debrief.Nodes[0]; math.Abs(float64(n.Airtime-468)) > 0.1 || math.Abs(float64(n.BusiestHour-288)) > 0.1 || *n.Allowance != 360 {
		t.Errorf("got %+v, want 468 s of airtime, and 288 s of 360 s in the busiest hour", n)
	}
	if cautions := strings.Join(run.Cautions, "\n"); len(run.Cautions) != 2 || !strings.Contains(cautions, "from node 3") || !strings.Contains(cautions, "node 1 has gaps") {
		t.Errorf("got the cautions %q", run.Cautions)
	}
	if _, claimed := run.Phases[metrics.All]["duty_violations"]; claimed {
		t.Error("totals of airtime cannot tell breaches of the band's rules")
	}
	links := featuresOf[[][2]float64](r, "link")
	if len(links) != 1 || links[0][0] != [2]float64{11, 48} || math.Abs(links[0][1][0]-11.0134) > 1e-4 {
		t.Errorf("got %v, want a line from 48° N 11° E to 1 km east of it", links)
	}
}

// featuresOf returns the coordinates of one kind of feature on the first run's map.
func featuresOf[C any](r *report.Report, kind string) (found []C) {
	var site struct {
		Features []struct {
			Geometry   struct{ Coordinates json.RawMessage }
			Properties struct{ Kind string }
		}
	}
	must(0, json.Unmarshal([]byte(read(r.Data, "A-map.geojson")), &site))
	for _, f := range site.Features {
		if f.Properties.Kind == kind {
			found = append(found, *new(C))
			must(0, json.Unmarshal(f.Geometry.Coordinates, &found[len(found)-1]))
		}
	}
	return found
}

var sites = flag.Uint64("sites", 1, "how many seeds TestReplaysASite takes")

func TestReplaysASite(t *testing.T) {
	t.Parallel()
	var astray uint64
	for seed := uint64(1); seed <= *sites; seed++ {
		dir, world := rehearse(t, "holes", seed, "duration=12m", "warmup=3m", "node.stats=30s", "jammers=[{kind: constant, at: [500m, 300m], power: 10dBm, start: 7m}]")
		r, truth := save(t, dir), world.Result()
		d := r.Runs[0].Debrief
		for phase, name := range []string{metrics.Before, metrics.Attack} {
			for metric, slack := range map[string]float64{"offered": 0, "delivery": 0, "latency_p95_s": 0.005} {
				if got, want := d.Phases[phase].Metrics[metric], truth.Phases[name][metric]; math.Abs(got-want) > slack {
					t.Errorf("seed %d: %s %s is %v, and the simulator had %v", seed, name, metric, got, want)
				}
			}
		}
		replay := must(scenario.Load(filepath.Join(r.Data, "A-replay.yaml"), nil))
		if len(replay.Jammers) == 0 {
			t.Fatalf("seed %d: no jammer was located", seed)
		}
		again := must(must(sim.Prepare(replay)).Run(t.Context(), sim.Batch{Seeds: []uint64{1}}))[0]
		jammer, area := replay.Jammers[0], replay.Area
		miss := jammer.At.Distance(hal.Position{X: 500, Y: 300})
		t.Logf("seed %d: exponent %.2f (3), shadowing %v (4dB), %d jammer of %v (10dBm) off by %v, delivery %.3f (%.3f)", seed, area.PathLoss.Exponent,
			area.Shadowing, len(replay.Jammers), jammer.Power, miss, again.Phases[metrics.All]["delivery"], truth.Phases[metrics.All]["delivery"])
		if math.Abs(area.PathLoss.Exponent-3) > 0.4 || math.Abs(float64(area.Shadowing-4)) > 1 || jammer.Start != 7*time.Minute {
			t.Errorf("seed %d: the replay is not this site:\n%s", seed, replay.YAML())
		}
		if miss > 600 || math.Abs(float64(jammer.Power-10)) > 6 {
			astray++
		}
		if got, want := again.Phases[metrics.All]["offered"], truth.Phases[metrics.All]["offered"]; math.Abs(got/want-1) > 0.03 {
			t.Errorf("seed %d: the replay offers %v packets, want about %v", seed, got, want)
		}
		if ring := featuresOf[[][][2]float64](r, "uncertainty")[0][0]; ring[0] != ring[len(ring)-1] {
			t.Error("the ellipse is not closed")
		}
	}
	if astray > *sites/5 { // shadowing misleads now and then
		t.Errorf("the jammer is far off on %d of %d sites", astray, *sites)
	}
}

func TestUnmarkedJammersAreToldApart(t *testing.T) {
	t.Parallel()
	r, places := newRecord(t, store.Info{}), map[int]hal.Position{1: {X: 300, Y: 250}, 5: {X: 1250, Y: 1100}}
	for minute := range 8 {
		for i := range 25 {
			floor, here := hal.DBm(-111), hal.Position{X: hal.Meters(i % 5 * 400), Y: hal.Meters(i / 5 * 400)}
			stats := event.Stats{State: jam.Clear, Noise: &floor, Floor: &floor, Position: &here}
			if at, on := places[minute]; on {
				stats.State, stats.Noise = jam.Jammed, new(hal.DBm(-30*math.Log10(float64(at.Distance(here)))))
			}
			r.add(time.Duration(minute)*time.Minute, frame.NodeID(i+1), &stats)
		}
	}
	found := save(t, r.end(t, 8*time.Minute)).Runs[0].Debrief.Sightings
	if len(found) != 2 {
		t.Fatalf("got %+v, want two jammers", found)
	}
	for _, s := range found {
		if want := places[int(s.From/60)]; s.At.Distance(want) > 100 || s.To-s.From != 60 || s.Truth != nil {
			t.Errorf("got %+v, want a minute at %v", s, want)
		}
	}
}

func TestTrialWithNoPlanAndNoEnd(t *testing.T) {
	t.Parallel()
	r := newRecord(t, store.Info{Title: "walk"})
	for at := range 20 {
		for id := range frame.NodeID(2) {
			r.add(time.Duration(at)*time.Second, id+1, &event.Stats{State: jam.Clear, Position: &hal.Position{X: hal.Meters(100 * id)}})
		}
	}
	check(t, r.Close())
	cautions := strings.Join(save(t, r.dir).Runs[0].Cautions, "\n")
	if !strings.Contains(cautions, "had not ended") || !strings.Contains(cautions, "--node") {
		t.Errorf("got the cautions %q", cautions)
	}
	told := must(report.Load([]string{r.dir}, &must(scenario.Load("europe", nil)).Node)).Runs[0]
	if slices.ContainsFunc(told.Cautions, func(c string) bool { return strings.Contains(c, "replay") }) {
		t.Errorf("with the nodes' settings: got the cautions %q", told.Cautions)
	}
}
