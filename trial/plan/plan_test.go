package plan_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dipper-radio/dipper/agent/input"
	part "github.com/dipper-radio/dipper/agent/plan"
	"github.com/dipper-radio/dipper/configs"
	"github.com/dipper-radio/dipper/sim/scenario"
	"github.com/dipper-radio/dipper/trial/plan"
)

const site = `duration: 1h
nodes: {list: [{id: 1, at: [0m, 0m]}, {id: 2, at: [1km, 0m]}]}
node: {radio: {chip: sx1276, sf: 7, bandwidth: 125kHz, region: EU868, channels: [868.1MHz]}}
flows: [{from: 1, to: 2, every: 1m}]
`

const afternoon = site + `jammers: [{kind: pulse, at: [1km, 100m], power: 0dBm, period: 1s, duty: 0.25, start: 10m, stop: 20m}]
timeline:
  - {at: 0s, policy: scripted}
  - {at: 30m, routing: min-distance}
  - {at: 30m, flows: [{from: 2, to: 1, every: 2m, bytes: 8}]}
  - {at: 40m, real_jammer: on}
  - {at: 50m, flows: [], mark: "rain: heavy"}
`

func script(t *testing.T, text string) *plan.Script {
	t.Helper()
	p, err := plan.Parse("p.yaml", []byte(text), nil)
	if err != nil {
		t.Fatal(err)
	}
	s, err := p.Script()
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestEachNodeGetsItsPart(t *testing.T) {
	s := script(t, afternoon)
	switched := part.Methods{Routing: "min-distance", Policy: "scripted"}
	want := []part.Stage{
		{Policy: "scripted"},
		{At: 30 * time.Minute, Methods: switched, Flows: []part.Flow{{To: 1, Every: 2 * time.Minute, Bytes: 8}}},
		{At: 50 * time.Minute, Methods: switched},
	}
	if got := s.Info.Parts[2].Stages; fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("node 2 has the stages %v", got)
	}
	// 31.2 dB at one metre, and 30 dB for each tenfold distance.
	if j := s.Info.Parts[2].Jammers[0]; j.Level > -91 || j.Level < -91.5 || j.On != time.Second/4 || j.Stop != 20*time.Minute {
		t.Errorf("node 2 imagines %+v", j)
	}
	var marks []string
	for _, m := range s.Marks(time.Time{}) {
		marks = append(marks, fmt.Sprint(m.At.Minute(), " ", m.Text))
	}
	if want := []string{"0 before", "10 virtual jammer 1 on", "10 attack", "20 virtual jammer 1 off", "40 real jammer on", "50 rain: heavy"}; !slices.Equal(marks, want) {
		t.Errorf("the marks are %q", marks)
	}
	if _, err := scenario.Parse("source", []byte(s.Info.Source), nil); err != nil {
		t.Errorf("the recorded source is no scenario: %v", err)
	}
	if script(t, "# a comment\n"+afternoon).Digest != s.Digest || script(t, strings.Replace(afternoon, "40m", "41m", 1)).Digest == s.Digest {
		t.Error("the digest does not follow the plan's effect")
	}
}

func TestMistakesAreExplainedAtTheirLine(t *testing.T) {
	for tail, want := range map[string]string{
		"timeline:\n- {at: 1h, mark: x}":                                  ":6: timeline.0.at: the trial ends at 1h",
		"timeline:\n- {at: 9m, mark: x}\n- {at: 5m, mark: y}":             ":7: timeline.1.at: this step comes before",
		"timeline:\n- {at: 9, mark: x}":                                   ":6: timeline.0.at",
		"timeline:\n- {at: 9m}":                                           ":6: timeline.0: this step does nothing",
		"timeline:\n- {at: 9m, routing: resilent}":                        "resilient",
		"timeline:\n- {at: 9m, routing: oracle}":                          ":6: timeline.0.routing: only the simulator",
		"timeline:\n- {at: 9m, power: 27dBm}":                             ":6: timeline.0.power",
		"timeline:\n- {at: 9m, mark: \"\\e[2J\"}":                         "not one short line",
		"timeline:\n- {at: 9m, flows: [{from: 1, to: 3, every: 1s}]}":     ":6: timeline.0.flows.0.to: there is no node 3",
		"timeline:\n- {at: 9m, flows: [{from: 1, to: 2, every: 0.5ms}]}":  "no real node can send so often",
		"jammers: [{kind: reactive, at: [0m, 0m], power: 0dBm}]":          ":5: jammers.0.kind",
		"eavesdroppers: {count: 1}":                                       ":5: eavesdroppers",
		"timeline:\n" + strings.Repeat("- {at: 1m, mark: again}\n", 1000): "more than 200 steps",
	} {
		_, err := plan.Parse("p.yaml", []byte(site+tail), nil)
		if _, ok := errors.AsType[*input.Error](err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %v, want %q", tail, err, want)
		}
	}
	if _, err := plan.Parse("p.yaml", []byte(site), []string{"node.detector=threshold"}); err == nil {
		t.Error("a setting that no node would take up was accepted")
	}
}

func TestForecastFindsTheStretchThatDoesNotFit(t *testing.T) {
	p, err := plan.Parse("p.yaml", []byte(site+"timeline: [{at: 30m, flows: [{from: 2, to: 1, every: 2s}]}]"), nil)
	if err != nil {
		t.Fatal(err)
	}
	f, err := p.Forecast(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	// A packet of 32 bytes lasts about 0.11 s, and the band allows 1%.
	if calm, busy := f.Stretches[0], f.Stretches[1]; f.Fits || calm.Airtime > calm.Allowed || busy.Busiest != 2 || busy.Airtime < 0.05 || busy.Airtime > 0.1 || busy.Allowed > 0.01 {
		t.Errorf("got %+v", f)
	}
}

func FuzzParse(f *testing.F) {
	europe, _ := configs.Plan.Text("europe")
	f.Add(europe)
	f.Add([]byte(afternoon))
	f.Fuzz(func(t *testing.T, text []byte) {
		p, err := plan.Parse("p.yaml", text, nil)
		if err == nil {
			_, err = p.Script()
		}
		if _, ok := errors.AsType[*input.Error](err); err != nil && !ok {
			t.Errorf("not an explanation: %v", err)
		}
	})
}
