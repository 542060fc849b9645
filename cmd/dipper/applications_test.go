package main

import (
	"context"
	"encoding/base64"
	"encoding/csv"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/dipper-radio/dipper/agent/backhaul"
	"github.com/dipper-radio/dipper/agent/backhaul/mosquitto"
	"github.com/dipper-radio/dipper/agent/control"
	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/mesh"
	"github.com/dipper-radio/dipper/agent/message"
	"github.com/dipper-radio/dipper/hal/testenv"
)

func TestCommandsAcrossTwoHops(t *testing.T) {
	t.Parallel()
	broker := mosquitto.New(t).Start()
	sub := mosquitto.Subscribe(t, backhaul.Broker{URL: broker.URL()}, "#")
	fleet := newFleet(t, 3, "mqtt: {url: '"+broker.URL()+"'}")
	for _, p := range fleet {
		p.start()
	}
	near, far := fleet[0], fleet[2]

	near.prints(0, "dipper send 3 a private word", "confirmed: 14 bytes to node 3")
	far.prints(0, "dipper listen -n 1 --json", `"from":1`, `"hops":2`, `"text":"a private word"`)
	near.prints(0, `printf 'one\r\n\nthree' | dipper send 3 --lines --json`, `"state":"confirmed"`)
	if got := far.run(0, "dipper listen -n 1; dipper listen -n 2"); got != "one\n\nthree\n" {
		t.Errorf("the lines arrived as %q", got)
	}
	near.run(0, "head -c 4096 /dev/urandom | tee sent.bin | dipper send 3")
	far.run(0, "dipper listen -n 1 --raw | cmp - "+near.dir+"/sent.bin")

	near.prints(0, "dipper ping 3 -n 2 --every 0s --timeout 30s --csv range.csv", "out   1 > 2 (-56dBm) > 3 (-56dBm)", "2 sent, 2 answered")
	rows, err := csv.NewReader(strings.NewReader(near.run(0, "cat range.csv"))).ReadAll()
	if err != nil || len(rows) != 3 || rows[0][2] != "outcome" || rows[2][2] != "answered" {
		t.Errorf("range.csv holds %q, %v", rows, err)
	}
	near.prints(2, "dipper ping 3 --csv range.csv", "range.csv: file exists")
	near.prints(1, "dipper ping 9 -n 1 --timeout 100ms --json", `"reason": "not_sent"`, "node 9 did not answer")
	near.await("a route is offered", func(s control.Status) bool { return len(s.Mesh.Routes) > 0 })
	near.prints(0, "dipper status", "emulated sx1276, lora SF7 500kHz, 14dBm, US915", "903MHz", "no limit", ", connected", "NEIGHBOUR", "ROUTE TO")

	testenv.Eventually(t, "deliveries are logged", func() bool { return strings.Contains(fmt.Sprintf("%s", sub.Payloads("")), `"delivered"`) })
	logged := fmt.Sprintf("%s", sub.Payloads(""))
	for _, secret := range [][]byte{[]byte("a private word"), near.key[:]} {
		for _, form := range []string{string(secret), hex.EncodeToString(secret), base64.StdEncoding.EncodeToString(secret)} {
			if strings.Contains(logged, form) {
				t.Errorf("%q reached the broker", form)
			}
		}
	}
}

func TestBadRequestsAreRefusedClearly(t *testing.T) {
	t.Parallel()
	p := newFleet(t, 1, "")[0]
	p.start()
	for script, complaint := range map[string]string{
		"dipper send 1 hi":                          "must be another node",
		"dipper send two hi":                        `"two" is not a node's id`,
		"dipper ping 65535":                         "from 1 to 65534",
		"dipper ping 2 --bytes 129":                 "lower --bytes",
		"dipper send 2 hi --patience -1s":           "between 0 and",
		"head -c 4097 /dev/zero | dipper send 2":    "at most 4096 bytes",
		"dipper send 2 < /dev/zero":                 "at most 4096 bytes",
		"dipper send 2 --lines < /dev/zero":         "standard input:1",
		"dipper listen --raw --json":                "raw",
		"dipper agent --set key=absent.key":         "absent.key",
		"dipper agent --set mqtt.url=ftp://nowhere": "broker's address",
	} {
		p.prints(2, script, complaint)
	}
	p.prints(1, "dipper status --socket "+strings.Repeat("long", 30), "too long for a socket; set control")

	web := http.Client{Transport: &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) {
		return net.Dial("unix", p.socket)
	}}}
	for body, want := range map[string]string{
		`{"to": 2, "text": "hi"}`:                `200 {"id"`,
		`{"to": 2, "txt": "hi"}`:                 `400 {"code":"bad_request"`,
		`{"to": 2, "text": "a", "data": "YQ=="}`: `400 {"code":"bad_request"`,
		`{"to": 2, "wait": "long"}`:              `400 {"code":"bad_request"`,
		`{"to": 2} {"to": 3}`:                    `400 {"code":"bad_request"`,
		`{"to": 70000}`:                          `400 {"code":"bad_request"`,
		`{}`:                                     `400 {"code":"bad_destination"`,
		`{"to": 2, "text": "` + strings.Repeat("a", 4097) + `"}`: `413 {"code":"too_long"`,
		`{"to": 2, "text": "` + strings.Repeat("a", 40e3) + `"}`: `413 {"code":"too_long"`,
	} {
		response, err := web.Post("http://agent/v1/messages", "application/json", strings.NewReader(body))
		noError(t, err)
		answer, err := io.ReadAll(response.Body)
		noError(t, errors.Join(err, response.Body.Close()))
		if got := fmt.Sprintf("%d %s", response.StatusCode, answer); !strings.HasPrefix(got, want) {
			t.Errorf("%.40s gave %s", body, got)
		}
	}
	if _, err := p.client.Report(t.Context(), "a/b?", control.WaitNever); !errors.Is(err, message.ErrNoSuch) {
		t.Errorf("an unknown id gave %v", err)
	}
}

func TestFullQueuePushesBackAndShutdownTellsEveryClient(t *testing.T) {
	t.Parallel()
	p := newFleet(t, 1, "stats: 100ms")[0]
	// A path too long for a socket's address must work like any other.
	socket := filepath.Join(p.dir, strings.Repeat("deep/", 30), "control.sock")
	p.client = control.NewClient(socket)
	p.launch("exec dipper agent --set control=" + socket)
	p.await("the agent answers", func(control.Status) bool { return true })

	waited := make(chan string)
	go func() { waited <- p.run(1, "dipper send 9 first --socket "+socket) }()
	p.await("one is under way", func(s control.Status) bool { return s.Messages.Sending == 1 })
	go func() { waited <- p.run(1, "yes | DIPPER_SOCKET="+socket+" dipper send 9 --lines --no-wait") }()
	p.await("the queue is full", func(s control.Status) bool { return s.Messages.Sending == 16 })
	if _, err := p.client.Send(t.Context(), control.Outgoing{To: 9}); !errors.Is(err, mesh.ErrQueueFull) {
		t.Errorf("a full queue gave %v", err)
	}

	var last error
	for record, err := range p.client.Events(t.Context()) {
		if _, stats := record.Event.(*event.Stats); stats && p.agent.ProcessState == nil {
			p.stop(syscall.SIGTERM)
		}
		last = err
	}
	output := <-waited + <-waited
	if refusal, _ := errors.AsType[*control.Error](last); refusal == nil || refusal.Code != "stopped" ||
		!strings.Contains(output, "unknown: 5 bytes to node 9") || strings.Count(output, "queued: 1 bytes") != 15 {
		t.Errorf("the events ended with %v, and the senders printed\n%s", last, output)
	}
}

func TestManyClientsAndTheExample(t *testing.T) {
	t.Parallel()
	fleet := newFleet(t, 2, "")
	near, far := fleet[0], fleet[1]
	if output, err := exec.Command("go", "build", "-o", far.dir, "../../agent/control/echo").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	near.start()
	far.start()
	echo := far.command("exec ./echo " + far.socket)
	noError(t, echo.Start())
	t.Cleanup(func() { _ = echo.Wait() })

	const clients = 20
	var group errgroup.Group
	for i := range clients {
		group.Go(func() error {
			report, err := near.client.Send(t.Context(), control.Outgoing{To: 2, Text: fmt.Sprint("client ", i), Wait: control.WaitFinal})
			if err == nil && report.State != message.Confirmed {
				err = errors.New(report.String())
			}
			return err
		})
	}
	answers := map[string]bool{}
	for m, err := range near.client.Listen(t.Context(), clients) {
		noError(t, err)
		answers[m.Text] = true
	}
	noError(t, group.Wait())
	if len(answers) != clients || !answers["CLIENT 7"] {
		t.Errorf("the answers were %v", answers)
	}
}
