package yamldoc_test

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/dipper-radio/dipper/agent/config/yamldoc"
	"github.com/dipper-radio/dipper/agent/input"
	"github.com/dipper-radio/dipper/hal"
)

type step struct {
	At    time.Duration `yaml:"at,required"`
	Count uint8         `yaml:"count"`
}

func (s *step) SetDefaults() { s.Count = 3 }

type plan struct {
	Name  string         `yaml:"name"`
	Mode  string         `yaml:"mode" oneof:"adaptive off"`
	Live  bool           `yaml:"live"`
	Share float64        `yaml:"share" range:"0..1"`
	Wait  time.Duration  `yaml:"wait"`
	Place *hal.Position  `yaml:"place"`
	File  yamldoc.Path   `yaml:"file"`
	Size  yamldoc.Bytes  `yaml:"size"`
	Steps []step         `yaml:"steps"`
	Ranks map[int]string `yaml:"ranks"`
	Radio radio          `yaml:"radio"`
}

type radio struct {
	Power    hal.DBm     `yaml:"power"`
	Channels []hal.Hertz `yaml:"channels"`
}

func decode(text string, overrides ...string) (p plan, err error) {
	document, err := yamldoc.Parse("plan.yaml", []byte(text), overrides)
	if err == nil {
		err = document.Decode(&p)
	}
	return p, err
}

func TestSpellingsOfOneValue(t *testing.T) {
	for text, want := range map[string]plan{
		"wait: 90s":                    {Wait: 90 * time.Second},
		"wait: 1.5 min":                {Wait: 90 * time.Second},
		"wait: 1m30s":                  {Wait: 90 * time.Second},
		"wait: 0":                      {},
		"radio: {power: −9dbm}":        {Radio: radio{Power: -9}},
		"radio: {power: 1W}":           {Radio: radio{Power: 30}},
		"radio: {channels: 868.1 Mhz}": {Radio: radio{Channels: []hal.Hertz{868_100_000}}},
		"radio:\n#  power: 3dBm":       {},
		"mode: OFF":                    {Mode: "off"},
		"mode: false":                  {Mode: "off"},
		"name: 007":                    {Name: "007"},
		"---\nlive: yes\n...\n":        {Live: true},
		"share: 5%":                    {Share: 0.05},
		"size: 2KiB":                   {Size: 2048},
		"place: [-1.5km, 0]":           {Place: &hal.Position{X: -1500}},
		"ranks: {010: a}":              {Ranks: map[int]string{10: "a"}},

		"steps:\n- &a {at: 1s, count: 9}\n- {<<: *a, at: 2s}\n- at: 3s": {Steps: []step{{1e9, 9}, {2e9, 9}, {3e9, 3}}},
	} {
		if got, err := decode(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v, %v; want %+v", text, got, err, want)
		}
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if _, ok := errors.AsType[*input.Error](err); !ok || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v; want an input error with %q", err, want)
	}
}

func TestMistakesNameLineAndRemedy(t *testing.T) {
	for text, want := range map[string]string{
		"# nothing\n":                     "plan.yaml: the file is empty",
		"just words":                      "plan.yaml:1: this is not a file of settings",
		"# a\r\n# b\r\nwait: 10\r\n":      "plan.yaml:3: wait: 10 has no unit; write it like 500ms",
		"radio:\n  powar: 3dBm":           `plan.yaml:2: radio.powar: unknown key; did you mean "power"?`,
		"power: 3dBm":                     "it belongs under radio",
		"radio: {power: 0}":               "0 has no unit",
		"radio: {power: 3dB}":             "does not suit this key",
		"radio: {power: -1mW}":            "out of range",
		"wait: 1,5s":                      "has a comma",
		"wait: 1e30s":                     "out of range",
		"wait:":                           "has no value",
		"share: .nan":                     "not a number",
		"share: 2":                        "choose from 0 to 1",
		"mode: adaptiv":                   `did you mean "adaptive"?`,
		"steps:\n  - count: 1":            "plan.yaml:2: steps.0.at: this key is missing",
		"steps: [{at: 1s, count: 256}]":   "out of range",
		"steps: [{at: 1s, count: 1.5}]":   "not a whole number",
		"place: [1m, 2m, 3m]":             "not a position",
		"radio: lora":                     "must be a section",
		"name: a\nname: b":                "plan.yaml:2:",
		"name: a\n---\nname: b":           "plan.yaml:2: a second document",
		"radio:\n\tpower: 3dBm":           "indent with spaces",
		"name:\u00a0a\nwait: 1s":          "no-break spaces",
		"name: *b":                        "no anchor",
		"name: &a [*a]":                   "nest more than",
		"a: " + strings.Repeat("[", 5000): "nest more than",
		strings.Repeat("- ", 5000):        "nest more than",
		strings.Repeat("a: 1\n", 5000):    "more than 1000 keys",
		strings.Repeat("-\n", 5000):       "have no value",
		aliasBomb():                       "with its aliases expanded",
	} {
		_, err := decode(text)
		wantError(t, err, want)
	}
}

func aliasBomb() string {
	text := "a0: &a0 [x, x]\n"
	for i := range 9 {
		text += fmt.Sprintf("a%d: &a%[1]d [%sx]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 9))
	}
	return text
}

func TestLongListsAreNotMistakenForAbuse(t *testing.T) {
	for _, item := range []string{"- {at: 1s}\n", "- at: 1s\n  count: 2\n", "  -\n    at: 1s # c\n"} {
		if p, err := decode("steps:\n" + strings.Repeat(item, 1500)); err != nil || len(p.Steps) != 1500 {
			t.Errorf("%q: %d steps, %v", item, len(p.Steps), err)
		}
	}
}

func TestOverrides(t *testing.T) {
	const text = "wait: 1s\nsteps: [&a {at: 1s}, *a, {at: 5s}]"
	got, err := decode(text, "steps.1.at=2s", "steps.2=null", "steps.2={at: 7s}", "radio.channels.0=1MHz", "name=a #b=c", "wait=null")
	want := plan{Name: "a #b=c", Steps: []step{{1e9, 3}, {2e9, 3}, {7e9, 3}}, Radio: radio{Channels: []hal.Hertz{1e6}}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
	for override, want := range map[string]string{
		"wait":              "--set wait: this is not KEY=VALUE",
		"wait=":             "--set wait: this is not KEY=VALUE",
		"wait=5":            "--set wait: 5 has no unit",
		"wait.x=5":          "single value",
		"wiat=null":         "no such key",
		"steps.9.at=1s":     "steps.3 adds one",
		"steps.-1.at=1s":    "count items from 0",
		"steps.0={at: 1}":   "--set steps.0: steps.0.at: 1 has no unit",
		"steps.0={at: 1s":   "--set steps.0: ",
		"raido.power=14dBm": `--set raido.power: raido: unknown key; did you mean "radio"?`,
	} {
		_, err := decode(text, override)
		wantError(t, err, want)
	}
}

func TestPathsStartFromTheFileOrTheShell(t *testing.T) {
	files, shell := t.TempDir(), t.TempDir()
	t.Chdir(shell)
	path := filepath.Join(files, "plan.yaml")
	if err := os.WriteFile(path, []byte("\ufefffile: a.txt"), 0o600); err != nil {
		t.Fatal(err)
	}
	for want, overrides := range map[string][]string{files + "/a.txt": nil, shell + "/b.txt": {"file=b.txt"}} {
		document, err := yamldoc.Load(path, overrides)
		var p plan
		if err := errors.Join(err, document.Decode(&p)); err != nil || string(p.File) != want {
			t.Errorf("got %q, %v; want %q", p.File, err, want)
		}
	}
}

func TestLoadRefusesEndlessAndMissingFiles(t *testing.T) {
	_, err := yamldoc.Load("/dev/zero", nil)
	wantError(t, err, "over the limit of 1000 kB")
	_, err = yamldoc.Load("nowhere.yaml", nil)
	wantError(t, err, "nowhere.yaml: no such file")
}

func TestWhatIsWrittenReadsBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		metres := rapid.Float64Range(-1e8, 1e8)
		want := plan{
			Name:  rapid.OneOf(rapid.String(), rapid.StringMatching(`[-a:#'"~ \\\n,\[{&*!1.]{0,6}|null`)).Draw(t, "name"),
			Live:  rapid.Bool().Draw(t, "live"),
			Share: rapid.Float64Range(0, 1).Draw(t, "share"),
			Wait:  time.Duration(rapid.Int64Range(0, 1e6).Draw(t, "wait") * int64(math.Pow10(rapid.IntRange(0, 9).Draw(t, "digits")))),
			Place: &hal.Position{X: hal.Meters(metres.Draw(t, "x")), Y: hal.Meters(metres.Draw(t, "y"))},
			Steps: []step{{Count: rapid.Uint8().Draw(t, "count")}},
			Radio: radio{Channels: []hal.Hertz{hal.Hertz(rapid.Int64Range(1, 1e11).Draw(t, "channel"))}},
		}
		text := yamldoc.Marshal(want)
		if got, err := decode(string(text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v, %v from\n%s", got, err, text)
		}
	})
}

func FuzzDecode(f *testing.F) {
	f.Add("name: |\n  a\nsteps:\n- &a {at: 1s}\n- <<: *a\nradio: {power: 3dBm, channels: [1MHz]}\nplace: [1m, 2km]", "steps.0.count=2")
	f.Add("%YAML 1.2\n---\n? a\n: !!str b\nranks: {1: 'x'}", `name="a"`)
	f.Fuzz(func(t *testing.T, text, override string) {
		if _, err := decode(text, override); err != nil {
			wantError(t, err, "")
		}
	})
}
