package capture_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dipper-radio/dipper/agent/capture"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/testenv"
	"github.com/dipper-radio/dipper/hal/virtual"
)

// dissect returns the fields that tshark finds, one frame a line.
func dissect(t *testing.T, pcap string, fields ...string) string {
	t.Helper()
	plugin := filepath.Join(t.TempDir(), "dipper.lua")
	testenv.Must(t, os.WriteFile(plugin, []byte(capture.Dissector), 0o600))
	args := []string{"-n", "-X", "lua_script:" + plugin, "-r", pcap, "-T", "fields", "-E", "separator=|"}
	for _, field := range fields {
		args = append(args, "-e", field)
	}
	var complaints strings.Builder
	tshark := exec.CommandContext(t.Context(), testenv.Program(t, "tshark"), args...)
	tshark.Stderr = &complaints
	out, err := tshark.Output()
	if err != nil {
		t.Fatal(err, complaints.String())
	}
	return string(out)
}

func TestTsharkReadsEveryKindOfFrame(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "air.pcap")
	file, err := capture.Create(path)
	testenv.Must(t, err)
	sealer, want := frame.NewSealer(frame.Key{1}, 7, frame.BootID{0xAB}, nil), ""
	for kind := frame.KindBeacon; kind <= frame.KindAck; kind++ {
		sealed := sealer.Seal(kind, 300, nil, make([]byte, kind-1))
		file.Add(capture.Frame{Time: time.Unix(0, 0), Node: 7, Data: sealed})
		boot := ""
		if kind == frame.KindBeacon {
			boot = fmt.Sprintf("%x", sealer.Boot())
		}
		want += fmt.Sprintf("%s sent at node 7|7|300|%d|%s|%x|\n", kind, sealer.Counter(), boot, sealed[len(sealed)-12:])
	}
	file.Add(capture.Frame{Time: time.Unix(0, 0), Node: 7, Direction: capture.Damaged})
	file.Add(capture.Frame{Time: time.Unix(0, 0), Node: 7, Direction: capture.Received, Data: []byte{0x41}})
	want += "frame damaged at node 7||||||\nforeign received at node 7||||||\n"
	testenv.Must(t, file.Close())

	got := dissect(t, path, "_ws.col.Info", "dipper.from", "dipper.to", "dipper.counter", "dipper.boot", "dipper.tag", "_ws.lua.error")
	if got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
	if _, err := capture.Create(path); err == nil {
		t.Error("a capture was overwritten")
	}
}

func TestATapRecordsBothDirections(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "node.pcap")
	setup := hal.Setup{Profile: hal.LoRaProfile(7, 500*hal.KHz), Channel: 903 * hal.MHz, Power: 14}
	synctest.Test(t, func(t *testing.T) {
		tap, err := capture.NewTap(path, 5, setup)
		testenv.Must(t, err)
		bench := virtual.NewBench(setup.Profile)
		node, err := tap.Wrap(func() (hal.Radio, error) { return virtual.NewRadio(bench.Port(), setup), nil })()
		testenv.Must(t, err)
		testenv.Must(t, virtual.NewRadio(bench.Port(), setup).Transmit(t.Context(), []byte("in")))
		_, _, err = node.Receive(time.Second)
		testenv.Must(t, err)
		testenv.Must(t, node.Tune(2440*hal.MHz))
		testenv.Must(t, node.Transmit(t.Context(), []byte("out")))
		testenv.Must(t, tap.Close())
	})
	got := dissect(t, path, "dipper_radio.direction", "dipper_radio.node", "dipper_radio.frequency",
		"dipper_radio.airtime", "dipper_radio.level", "dipper_radio.power")
	if want := "1|5|903000000|7744|-56|\n0|5|2440000000|7744||14\n"; got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

// FuzzDissector cuts each frame at every length, since starting tshark is what takes the time.
func FuzzDissector(f *testing.F) {
	f.Add(frame.NewSealer(frame.Key{1}, 7, frame.BootID{}, nil).Seal(frame.KindBeacon, frame.Everyone, []byte{1, 2}, []byte("body")))
	f.Fuzz(func(t *testing.T, data []byte) {
		path := filepath.Join(t.TempDir(), "air.pcap")
		file, err := capture.Create(path)
		testenv.Must(t, err)
		for length := range min(len(data), hal.MaxFrame) + 1 {
			file.Add(capture.Frame{Time: time.Unix(0, 0), Node: 7, Data: data[:length]})
		}
		testenv.Must(t, file.Close())
		if faults := strings.Trim(dissect(t, path, "_ws.lua.error", "_ws.malformed"), "|\n"); faults != "" {
			t.Error(faults)
		}
	})
}
