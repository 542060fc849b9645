package provision_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/dipper-radio/dipper/agent/config"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/input"
	"github.com/dipper-radio/dipper/agent/provision"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/board"
)

func load(t *testing.T, dir string) (*config.Node, *config.Template) {
	t.Helper()
	node, err := config.LoadNode(filepath.Join(dir, "node.yaml"), nil)
	if err != nil {
		t.Fatal(err)
	}
	template, err := node.Template()
	if err != nil {
		t.Fatal(err)
	}
	return node, template
}

func write(t *testing.T, r provision.Request) string {
	t.Helper()
	r.Out = t.TempDir()
	if _, err := provision.Write(r); err != nil {
		t.Fatal(err)
	}
	return r.Out
}

func TestEveryBoardIsLegalInEveryRegionOfItsBand(t *testing.T) {
	for _, b := range board.All() {
		for _, region := range hal.Regions() {
			dir := t.TempDir()
			_, err := provision.Write(provision.Request{IDs: []frame.NodeID{1}, Out: dir, Board: b.Name, Region: region.Name, AntennaGain: 2})
			if nordic := b.Chip == board.NRF24 || b.Chip == board.NRF5; nordic != (region.Bands[0].Low > 1000*hal.MHz) {
				left, _ := os.ReadDir(dir)
				if _, refused := errors.AsType[*input.Error](err); !refused || len(left) > 0 {
					t.Errorf("%s in %s: got %v and the files %v", b.Name, region.Name, err, left)
				}
				continue
			}
			if err != nil {
				t.Fatalf("%s in %s: %v", b.Name, region.Name, err)
			}
			_, template := load(t, dir)
			for _, channel := range template.Emission.Channels {
				if _, err := region.BandOf(template.Emission, channel); err != nil || template.Emission.AntennaGain != 2 {
					t.Errorf("%s in %s: %v, with %+v", b.Name, region.Name, err, template.Emission)
				}
			}
		}
	}
}

func TestAJoiningNodeTakesWhatTheNetworkAgreesOn(t *testing.T) {
	for _, c := range []struct{ first, region, old, new, second string }{
		{"adafruit-rfm95-bonnet", "EU868", "sf: 7", "sf: 9", "dragino-lora-hat"},
		{"adafruit-rfm95-bonnet", "EU868", "sf: 7 # higher reaches further and carries less\n  bandwidth: 125kHz", "modem: fsk\n  slack: 100ms", ""},
		{"rnode", "US915", "# position", "hopping: off\nposition: {lat: 1, lon: 2, origin: {lat: 0.00001, lon: -2}}\n#", "uputronics-ce0"},
		{"microbit-v2", "ISM2400", "2450MHz", "2460MHz", "nrf24-pa-lna"},
	} {
		dir := write(t, provision.Request{IDs: []frame.NodeID{1}, Board: c.first, Region: c.region, Network: "007", Broker: "tcp://me:p%23%20w@localhost"})
		path := filepath.Join(dir, "node.yaml")
		text, _ := os.ReadFile(path)
		if err := os.WriteFile(path, bytes.Replace(text, []byte(c.old), []byte(c.new), 1), 0o600); err != nil || !bytes.Contains(text, []byte(c.old)) {
			t.Fatalf("could not change %q: %v", c.old, err)
		}
		first, firstRadio := load(t, dir)
		second, secondRadio := load(t, write(t, provision.Request{IDs: []frame.NodeID{2}, Join: dir, Board: c.second}))

		a, b := firstRadio.Emission, secondRadio.Emission
		if a.Profile != b.Profile || !slices.Equal(a.Channels, b.Channels) {
			t.Errorf("%s emits %+v, and its companion %+v", c.first, a, b)
		}
		password, _ := second.MQTT.Secret()
		if second.Network != "007" || !bytes.Equal(second.Operator, first.Operator) || second.Hopping != first.Hopping ||
			second.MQTT.URL != "tcp://localhost:1883" || second.MQTT.User != "me" || password != "p# w" {
			t.Errorf("joining a %s gave:\n%s", c.first, second.YAML())
		}
		if origin := first.Position.Origin; origin != nil && *second.Position.Origin != *origin {
			t.Errorf("the origin moved to %v", second.Position.Origin)
		}
	}
}

func TestOnlyTheOwnerCanReadSecrets(t *testing.T) {
	result, err := provision.Write(provision.Request{IDs: []frame.NodeID{1, 2}, Out: t.TempDir(), Board: "nrf24", Region: "ISM2400", Broker: "tcp://me:hush@localhost"})
	if err != nil || len(result.Files) != 8 {
		t.Fatalf("got %+v, %v", result, err)
	}
	for _, path := range result.Files {
		info, _ := os.Stat(path)
		text, _ := os.ReadFile(path)
		if secret := filepath.Ext(path) == ".key" || bytes.Contains(text, []byte("hush")); secret && info.Mode().Perm() != 0o600 {
			t.Errorf("%s has the mode %v", path, info.Mode())
		}
	}
}
