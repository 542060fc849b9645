package main

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/dipper-radio/dipper/agent/config"
	"github.com/dipper-radio/dipper/hal/virtual"
)

// standIns do on one machine what a guide does on several.
const standIns = `sudo() { "$@"; }
scp() { cp "$1" "$2" "../${3%:}"; }
systemctl() {
	test "$*" = "restart dipper" || return
	dipper agent >agent.log 2>&1 &
	until dipper status >/dev/null 2>&1; do kill -0 $! || return; sleep 0.1; done
}
export DIPPER_CONFIG=etc/node.yaml
`

var (
	guideStep = regexp.MustCompile("(?m)^(\\w+)\\$ (.+)$|^```yaml\n# (\\S+)\n([^`]+)")
	inMinutes = regexp.MustCompile(`(duration|start|stop|at): (\d+)m\b`)
)

// reader follows a guide on hosts that are directories, with emulated radios in a line.
type reader struct {
	*site
	said bytes.Buffer
}

func follow(t *testing.T, guide string) *reader {
	t.Parallel()
	text, err := os.ReadFile(filepath.Join("..", "..", "docs", guide))
	noError(t, err)
	r := &reader{site: &site{T: t, dir: t.TempDir()}}
	for _, host := range []string{"laptop", "pi1", "pi2", "pi3"} {
		r.must(os.MkdirAll(r.path(host+"/etc"), 0o755))
	}
	here := strings.NewReplacer("/etc/dipper", "etc", "192.168.1.10", ownLoopback(), "every: 20s", "every: 3s")

	emulated := false
	for _, step := range guideStep.FindAllStringSubmatch(here.Replace(string(text)), -1) {
		host, command, file, content := step[1], step[2], step[3], step[4]
		if file != "" {
			r.write("laptop/"+file, inMinutes.ReplaceAllString(content, "$1: ${2}s")+"deadline: 3s\n")
			continue
		}
		shell := (&pi{tb: t, dir: r.path(host)}).command(standIns + command)
		output, err := shell.CombinedOutput()
		t.Cleanup(func() { _ = shell.Cancel() }) // for any agent that it has left running
		fmt.Fprintf(&r.said, "%s$ %s\n%s", host, command, output)
		if err != nil {
			t.Fatalf("%v:\n%s", err, &r.said)
		}
		if !emulated {
			r.emulate()
			emulated = true
		}
	}
	return r
}

// emulate puts the fleet that the guide's first command has written on a simulated channel.
func (r *reader) emulate() {
	files, _ := filepath.Glob(r.path("laptop/fleet/node-*/node.yaml"))
	node, err := config.LoadNode(files[0], nil)
	r.must(err)
	template, err := node.Template()
	r.must(err)
	key, err := config.ReadNetworkKey(string(node.KeyFile))
	r.must(err)
	air, err := net.Listen("tcp", "127.0.0.1:0")
	r.must(err)
	profile := template.Emission.Profile
	channel := virtual.BenchChannel(virtual.NewBench(profile).Line(len(files)))
	go func() { _ = virtual.Serve(r.Context(), air, key, profile.NoiseFloor, channel) }()
	for _, file := range files {
		text, err := os.ReadFile(file)
		r.must(err)
		added := fmt.Appendf(nil, "\nemulated: true\nair: %s\nradio:\n  slack: 100ms", air.Addr())
		r.must(os.WriteFile(file, bytes.Replace(text, []byte("\nradio:"), added, 1), 0o600))
	}
}

func (r *reader) saw(patterns ...string) {
	r.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).Match(r.said.Bytes()) {
			r.Errorf("nothing like %s in:\n%s", pattern, &r.said)
		}
	}
}

func TestGuideToTheFirstNodes(t *testing.T) {
	follow(t, "first-nodes.md").saw(
		`ok +radio +the emulated sx1276 answers\n`, `--count 1\nhello over the air\n`,
		`ok +agent +running .*neighbours: 1\n`, `answers the agent`, `Joined the network(?s:.*)node-3/network.key`,
	)
}

func TestGuideToTheFirstTrial(t *testing.T) {
	r := follow(t, "first-trial.md")
	r.saw(`All 3 nodes hold the plan`, `(?m)^Phase .*Delivery.*\nclear .*\njammed .*\nrecovery `)
	page, err := os.ReadFile(r.path("laptop/day1.html"))
	if err != nil || !bytes.Contains(page, []byte("recovery")) {
		t.Errorf("the report lacks the plan's last phase: %v", err)
	}
}
