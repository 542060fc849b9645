package scenario_test

import (
	"errors"
	"math"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/dipper-radio/dipper/agent/input"
	"github.com/dipper-radio/dipper/configs"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/sim/scenario"
)

func load(t *testing.T, name string, overrides ...string) *scenario.Scenario {
	t.Helper()
	s, err := scenario.Load(name, overrides)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if _, ok := errors.AsType[*input.Error](err); !ok || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v; want an input error with %q", err, want)
	}
}

func checkReadsBack(t *testing.T, s *scenario.Scenario) {
	t.Helper()
	again, err := scenario.Parse("again.yaml", s.YAML(), nil)
	if err != nil {
		t.Fatalf("%v in\n%s", err, s.YAML())
	}
	if string(again.YAML()) != string(s.YAML()) || !reflect.DeepEqual(again.Nodes, s.Nodes) || !reflect.DeepEqual(again.Flows, s.Flows) {
		t.Errorf("it changed:\n%s\n%s", s.YAML(), again.YAML())
	}
}

func TestBuiltInsLoadAndReadBack(t *testing.T) {
	for _, name := range configs.Scenario.Names() {
		checkReadsBack(t, load(t, name))
	}
}

func TestDefaults(t *testing.T) {
	s := load(t, "blanket", "jammers.0.kind=sweep", "jammers.1={kind: pulse, power: 1W}", "foreign_links.count=2")
	if loss := s.Area.PathLoss.At1m; math.Abs(float64(loss)-31.56) > 0.01 {
		t.Errorf("free space at 903MHz is %v", loss)
	}
	if sweep := s.Jammers[0]; sweep.Covers != 4 || sweep.Count != 3 || sweep.Dwell != 2*time.Second {
		t.Errorf("the sweep is %+v", sweep)
	}
	if pulse := s.Jammers[1]; pulse.Covers != 8 || pulse.Count != 1 || pulse.Power != 30 || pulse.Period != time.Second || pulse.Duty != 0.5 {
		t.Errorf("the pulse is %+v", pulse)
	}
	if ids := s.Nodes.IDs(); s.Deadline != 30*time.Second || s.ForeignLinks.Power != 14 || len(ids) != 40 || ids[39] != 40 {
		t.Errorf("got\n%s", s.YAML())
	}
}

func TestIdealRadioNeedsNoRegion(t *testing.T) {
	template, err := load(t, "speed").Node.Template()
	if err != nil {
		t.Fatal(err)
	}
	if c := template.Mesh(); c.Limiter != nil || c.Beacon != time.Second || c.Radio.Power != 16 || c.Profile != hal.IdealProfile(hal.Mbps, 0, -94, 12) {
		t.Errorf("got %+v", c)
	}
}

func TestAnOverrideDisplacesTheKeysOfTheOldChoice(t *testing.T) {
	s := load(t, "europe", "node.radio.modem=fsk", "nodes.count=9", "nodes.disk=1km", "flows.0.random=2")
	if s.Node.Radio.SF != 0 || len(s.Nodes.IDs()) != 9 || s.Flows[0].From != 0 || s.Flows[1].From != 6 {
		t.Errorf("got\n%s", s.YAML())
	}
	checkReadsBack(t, s)
	s = load(t, "holes", "jammers.0.at=[0m, 0m]", "flows.0.from=1", "flows.0.to=2")
	if s.Jammers[0].Count != 1 || s.Flows[0].Random != 0 {
		t.Errorf("got\n%s", s.YAML())
	}
	checkReadsBack(t, s)
}

func TestMistakes(t *testing.T) {
	for overrides, want := range map[string]string{
		"duration=1m":                      "europe:4: warmup: a warm-up of 5m0s leaves nothing",
		"duration=400d":                    "choose from 1ms to 366d",
		"nodes.count=1000000000":           "choose from 1 to 65534",
		"nodes.count=5":                    "no area to stand in",
		"nodes.disk=1km":                   "does not go with nodes.list",
		"nodes.list=[]":                    "there are no nodes",
		"nodes.list.1.id=1":                "--set nodes.list.1.id: two nodes have the id 1",
		"nodes.list.5=null":                "europe:19: flows.0.to: there is no node 6",
		"nodes.file=gone.csv":              "gone.csv: no such file",
		"nodes.real=[2,9]":                 "nodes.real.1: there is no node 9",
		"nodes.real=2 nodes.emulated=2":    "already emulated or real",
		"routing=flood":                    "it belongs under node",
		"node.radio.region=null":           "europe:17: node.radio.region: the radio has no region",
		"flows.0.to=1":                     "ends where it starts",
		"flows.0.to=null":                  "lacks an end",
		"flows.0.hops=2":                   "does not go with from and to",
		"flows.0.bytes=500":                "do not fit one packet",
		"flows.0.random=100000":            "more than 100000 flows",
		"jammers.0.dwell=1s":               "does not go with a constant jammer",
		"jammers.0.count=2":                "places one jammer",
		"jammers.0.covers=2":               "only 1 of the 2 channels",
		"jammers.0.stop=10m":               "count both from the start",
		"jammers.0.kind=recorded":          "needs a trace",
		"area.noise.recording=no.txt":      "no.txt: no such file",
		"vampires={kind: flood, share: 1}": "no honest node",
		"id=1":                             "a node's file",
	} {
		list := strings.Fields(overrides)
		if strings.Contains(overrides, "{") {
			list = []string{overrides}
		}
		_, err := scenario.Load("europe", list)
		wantError(t, err, want)
	}
}

func TestNames(t *testing.T) {
	t.Chdir(t.TempDir())
	_, err := scenario.Load("hoels", nil)
	wantError(t, err, `did you mean "holes"?`)
	text, _ := configs.Scenario.Text("europe")
	if err := errors.Join(os.Mkdir("holes", 0o700), os.WriteFile("speed", text, 0o600)); err != nil {
		t.Fatal(err)
	}
	if built, file := load(t, "holes").Name, load(t, "speed").Name; built != "holes" || file != "europe" {
		t.Errorf("got %q and %q: a file hides a built-in scenario, and a directory does not", built, file)
	}
}

func FuzzParse(f *testing.F) {
	for _, name := range configs.Scenario.Names() {
		text, _ := configs.Scenario.Text(name)
		f.Add(text, "jammers.0.kind=pulse")
	}
	f.Fuzz(func(t *testing.T, text []byte, override string) {
		if strings.Contains(string(text)+override, "file") {
			return // it would read outside the test
		}
		s, err := scenario.Parse("fuzz.yaml", text, []string{override})
		if err != nil {
			wantError(t, err, "")
			return
		}
		checkReadsBack(t, s)
	})
}

func BenchmarkLoad(b *testing.B) {
	for b.Loop() {
		if _, err := scenario.Load("europe", nil); err != nil {
			b.Fatal(err)
		}
	}
}
