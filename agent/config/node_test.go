package config_test

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/dipper-radio/dipper/agent/config"
	"github.com/dipper-radio/dipper/agent/input"
	"github.com/dipper-radio/dipper/agent/jam"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/board"
)

const bonnet = `id: 7
radio:
  board: adafruit-rfm95-bonnet
  region: EU868
  channels: [869.525MHz]
  bandwidth: 125kHz
  power: 14dBm
`

func write(t testing.TB, text string) string {
	path := filepath.Join(t.TempDir(), "node.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func load(t *testing.T, path string, overrides ...string) (*config.Node, *config.Template) {
	t.Helper()
	node, err := config.LoadNode(path, overrides)
	if err != nil {
		t.Fatal(err)
	}
	template, err := node.Template()
	if err != nil {
		t.Fatal(err)
	}
	return node, template
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if _, ok := errors.AsType[*input.Error](err); !ok || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v; want an input error with %q", err, want)
	}
}

func TestMistakesInTheFile(t *testing.T) {
	for _, c := range []struct{ old, new, want string }{
		{bonnet, "", "node.yaml: the file is empty"},
		{"id: 7\n", "", "node.yaml: id: this key is missing"},
		{"region", "regoin", `node.yaml:4: radio.regoin: unknown key; did you mean "region"?`},
		{"14dBm", "14", "node.yaml:7: radio.power: 14 has no unit"},
		{"  region: EU868\n", "", "node.yaml:2: radio.region: the radio has no region"},
		{"869.525MHz", "915MHz", "node.yaml:5: radio.channels: EU868 does not allow"},
		{"125kHz", "500kHz", "node.yaml:5: radio.channels: EU868 does not allow a signal 500kHz wide"},
		{"EU868\n  channels: [869.525MHz]", "US915\n  channels: [903MHz]", "node.yaml:6: radio.bandwidth: US915 allows no signal narrower"},
		{"14dBm", "20dBm\n  antenna_gain: 12dBi", "node.yaml:7: radio.power: EU868 allows 29.15dBm EIRP"},
		{"14dBm", "25dBm", "node.yaml:7: radio.power: an sx1276 cannot transmit at 25dBm"},
		{"bandwidth: 125kHz", "bitrate: 50kbps", "node.yaml:6: radio.bitrate: this key does not go with the lora modem"},
		{"board: adafruit-rfm95-bonnet", "chip: sx1276", "radio.spi: the radio has no SPI device"},
		{"id: 7", "nodes: {count: 7}", "this is a scenario"},
	} {
		_, err := config.LoadNode(write(t, strings.Replace(bonnet, c.old, c.new, 1)), nil)
		wantError(t, err, c.want)
	}
}

func TestMistakesInOverrides(t *testing.T) {
	path := write(t, bonnet)
	for overrides, want := range map[string]string{
		"id=65535":                         "choose from 1 to 65534",
		"network=a/b":                      "MQTT topic",
		"version=2":                        "out of range",
		"routing=resiliant":                `--set routing: there is no method "resiliant"; did you mean "resilient"?`,
		"routing=oracle":                   "needs the simulator",
		"hopping=blind":                    "needs the simulator",
		"operator=00ff":                    "not a public key",
		"radio.chip=nrf24":                 "carries an sx1276",
		"radio.chip=sx1278":                "cannot tune to 869.525MHz",
		"radio.chip=sx1277 radio.sf=10":    "no spreading factor 10",
		"radio.reset=22":                   "wanted by both",
		"radio.reset=D4":                   "not a pin",
		"radio.channels.1=869.525MHz":      "listed twice",
		"radio.channels.1=869.55MHz":       "overlap",
		"radio.channels=[]":                "has 0 channels",
		"radio.board=null":                 "has no chip",
		"emulated=true":                    "set air",
		"air=laptop":                       "not HOST:PORT",
		"position.lat=50":                  "lat and lon go together",
		"energy.battery=5J":                "drains nothing",
		"mqtt.url=laptop:1883":             "not a broker's address",
		"mqtt.url=tcp://h mqtt.ca=a.pem":   "not be encrypted",
		"mqtt.url=tls://h mqtt.cert=a":     "cert and key go together",
		"mqtt.url=tcp://h mqtt.password=x": "without a user",

		"radio.board=null radio.chip=ideal":             "only in simulation",
		"position.at=[0m,0m] position.gpsd=localhost:1": "two ways",
	} {
		_, err := config.LoadNode(path, strings.Fields(overrides))
		wantError(t, err, want)
	}
}

func TestDefaults(t *testing.T) {
	path := write(t, bonnet)
	node, template := load(t, path, "radio.interrupt=none", "radio.reset=GPIO5", "mqtt.url=tls://ann:s3cret@hub")
	dir := filepath.Dir(path)
	if got, want := []string{string(node.KeyFile), string(node.State), string(node.Control)},
		[]string{dir + "/network.key", dir + "/state-7", dir + "/state-7/control.sock"}; !reflect.DeepEqual(got, want) {
		t.Errorf("paths are %v, want %v", got, want)
	}
	if want := (config.MQTT{URL: "tls://hub:8883", User: "ann", Password: "s3cret", Outbox: 64e6}); node.MQTT != want {
		t.Errorf("mqtt is %+v, want %+v", node.MQTT, want)
	}
	if want := (board.Wiring{SPI: "/dev/spidev0.1", Reset: 5}); template.Board.Wiring != want {
		t.Errorf("wiring is %+v, want %+v", template.Board.Wiring, want)
	}
	if a, b := template.Mesh(), template.Mesh(); a.Limiter == nil || a.Limiter == b.Limiter || a.Router == nil || a.Detector == nil || a.Policy == nil {
		t.Errorf("each node needs its methods and a limiter of its own: %+v", a)
	}
}

func TestRadioSettingsGiveProfileAndPower(t *testing.T) {
	const ism = " radio.region=ISM2400 radio.channels=[2450MHz] radio.power=null"
	teed := hal.LoRaProfile(9, 125*hal.KHz)
	teed.Slack = 100 * time.Millisecond
	path := write(t, bonnet)
	for overrides, want := range map[string]struct {
		profile hal.Profile
		power   hal.DBm
	}{
		"radio.sf=9 radio.slack=100ms":            {teed, 14},
		"radio.modem=fsk radio.power=25mW":        {hal.FSKProfile(50 * hal.Kbps), 13},
		"radio.profile=rnode":                     {hal.RNodeProfile(7, 125*hal.KHz), 14},
		"radio.board=rnode radio.serial=/dev/tty": {hal.RNodeProfile(7, 125*hal.KHz), 14},
		"radio.board=nrf24" + ism:                 {hal.ShockBurstProfile(250 * hal.Kbps), 0},
		"radio.board=nrf24-pa-lna" + ism:          {hal.ShockBurstProfile(250 * hal.Kbps), -12},

		"radio.power=null radio.channels=[868.1MHz] radio.antenna_gain=6dB": {hal.LoRaProfile(7, 125*hal.KHz), 10},
		"radio.bandwidth=null radio.channels=[903MHz] radio.region=us915":   {hal.LoRaProfile(7, 500*hal.KHz), 14},
	} {
		_, template := load(t, path, strings.Fields(overrides)...)
		if got := template.Setup(); got.Profile != want.profile || got.Power != want.power || template.Capabilities.Power != want.power {
			t.Errorf("%s: got %+v, want %+v", overrides, got, want)
		}
	}
}

func TestExplainGivesADriversErrorItsLine(t *testing.T) {
	node, _ := load(t, write(t, bonnet))
	wantError(t, node.Explain(&hal.SetupError{Setting: "board", Problem: "p", Remedy: "r"}), "node.yaml:3: radio.board: p; r")
	if err := node.Explain(os.ErrClosed); !errors.Is(err, os.ErrClosed) {
		t.Errorf("another error became %v", err)
	}
}

type probeSettings struct {
	Hold time.Duration `yaml:"hold"`
	Gain hal.DB        `yaml:"gain"`
}

func (s *probeSettings) Validate() error {
	if s.Gain < 0 {
		return errors.New("gain is negative")
	}
	return nil
}

type probe struct {
	jam.Detector
	probeSettings
}

func init() {
	jam.Detectors.Register("probe", probeSettings{Hold: time.Second, Gain: 3}, func(s probeSettings, _ jam.Env) jam.Detector {
		return probe{probeSettings: s}
	})
}

func TestAnOutsideMethodHasItsOwnSettings(t *testing.T) {
	path := write(t, bonnet+"methods:\n  probe: {gain: 9dB}\n")
	node, _ := load(t, path, "detector=probe")
	_, template := load(t, write(t, string(node.YAML())))
	if got, want := template.Mesh().Detector(jam.Env{}).(probe).probeSettings, (probeSettings{time.Second, 9}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	for override, want := range map[string]string{
		"methods.probe.hodl=1s":          `did you mean "hold"?`,
		"methods.probe.gain=-1dB":        "node.yaml:9: methods.probe: gain is negative",
		"methods.prob.gain=1dB":          `did you mean "probe"?`,
		"methods.detector/probe.hold=10": "has no unit",
	} {
		_, err := config.LoadNode(path, []string{override})
		wantError(t, err, want)
	}
}

func TestExamplesLoadAndReadBack(t *testing.T) {
	paths, _ := filepath.Glob("../../configs/nodes/*.yaml")
	if len(paths) == 0 {
		t.Fatal("there are no examples")
	}
	operator, _ := config.PublicHalf(config.NewOperatorKey()).MarshalText()
	for _, path := range paths {
		node, template := load(t, path, "operator="+string(operator))
		again, templateAgain := load(t, write(t, string(node.YAML())))
		if string(again.YAML()) != string(node.YAML()) || len(again.Operator) != 32 || again.KeyFile != node.KeyFile ||
			templateAgain.Setup() != template.Setup() || templateAgain.Board != template.Board {
			t.Errorf("%s changed:\n%s\n%s", path, node.YAML(), again.YAML())
		}
	}
}

func FuzzLoadNode(f *testing.F) {
	f.Add(bonnet+"mqtt: {url: 'tcp://a:b@c'}\nposition: {lat: 1, lon: 2}\nmethods: {threshold: {margin: 3dB}}", "radio.sf=12")
	f.Fuzz(func(t *testing.T, text, override string) {
		node, err := config.LoadNode(write(t, text), []string{override})
		if err != nil {
			wantError(t, err, "")
			return
		}
		_, template := load(t, write(t, string(node.YAML())))
		if template.Chip != config.Ideal && template.Mesh().Limiter == nil {
			t.Error("a real radio has no limiter")
		}
	})
}
