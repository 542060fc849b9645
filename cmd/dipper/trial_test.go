package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/dipper-radio/dipper/agent/backhaul"
	"github.com/dipper-radio/dipper/agent/backhaul/mosquitto"
	"github.com/dipper-radio/dipper/agent/command"
	"github.com/dipper-radio/dipper/agent/config"
	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/jam"
	"github.com/dipper-radio/dipper/agent/plan"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/testenv"
	"github.com/dipper-radio/dipper/trial/locate"
	"github.com/dipper-radio/dipper/trial/store"
)

const (
	third     = 6 * time.Second
	threeActs = `
duration: 18s
deadline: 1s
nodes: {list: [{id: 1, at: [0m, 0m]}, {id: 2, at: [900m, 0m]}, {id: 3, at: [0m, 900m]}]}
node: {radio: ` + siteRadio + `}
flows: [{from: 1, to: 3, every: 500ms}]
jammers: [{kind: constant, at: [0m, 910m], power: -10dBm, start: 9s}]
timeline:
  - {at: 0s, phase: first}
  - {at: 6s, phase: second, flows: [{from: 2, to: 1, every: 500ms}]}
  - {at: 12s, phase: third, routing: min-distance}
`
)

func (f *site) read() *store.Trial {
	run, err := store.Read(f.path("run"))
	f.must(err)
	return run
}

func TestATrialSurvivesEverythingGoingWrong(t *testing.T) {
	t.Parallel()
	f := newSite(t, 3)
	f.write("plan.yaml", threeActs)
	f.agent(1)
	doomed, adrift := f.agent(2), f.start("adrift-agent", "3.yaml")
	recorder := f.trial("plan.yaml", "--out", "run", "--start-in", "2s")
	recorder.says("All 3 nodes hold the plan")
	start := f.read().Started
	at := func(elapsed time.Duration) { time.Sleep(time.Until(start.Add(elapsed))) }

	at(third / 2)
	f.must(adrift.cmd.Process.Signal(syscall.SIGUSR1))
	at(third - time.Second)
	f.broker.Kill()
	at(third + time.Second)
	doomed.kill()
	f.agent(2)
	recorder.kill()
	at(2*third - time.Second)
	// The broker has forgotten the recorder, so it takes the nodes' backlogs and keeps nothing.
	bystander := mosquitto.Subscribe(t, backhaul.Broker{URL: f.broker.Start().URL()}, "dipper/#")
	testenv.Eventually(t, "the backlogs", func() bool {
		return !slices.ContainsFunc([]string{"1/event", "2/event", "3/event"}, func(topic string) bool { return len(bystander.Payloads(topic)) < 5 })
	})
	f.trial("plan.yaml", "--out", "run").exits(0)

	run := f.read()
	f.checkComplete(run)
	f.checkTimes(run)
	f.checkFollowed(run)

	// The outboxes hold nothing more of the run, and alone they tell the same story.
	f.trial("--out", "run", "--import", "s1", "--import", "s2", "--import", "s3").exits(0)
	during := func(run *store.Trial) int {
		return len(slices.DeleteFunc(run.Events, func(e store.Event) bool { return phaseAt(run, e.At) == "" }))
	}
	if live, all := during(run), during(f.read()); live != all || live < 100 {
		t.Errorf("%d events were recorded, and the outboxes bring that to %d", live, all)
	}
}

func (f *site) checkComplete(run *store.Trial) {
	next := map[event.Boot]uint64{}
	for _, e := range run.Events {
		if want, known := next[e.Boot]; known && e.Seq != want && e.At.After(run.Started) {
			f.Errorf("node %d has seq %d where %d belongs", e.Node, e.Seq, want)
		}
		next[e.Boot] = e.Seq + 1
	}
	if len(run.Boots) != 4 || len(run.Gaps) != 1 || run.Gaps[0].Cause != store.Restart || run.Boots[3].Jumps != 1 {
		f.Errorf("the boots are %+v, and the gaps %+v", run.Boots, run.Gaps)
	}
}

// checkTimes knows the truth, because all the processes share one real clock.
func (f *site) checkTimes(run *store.Trial) {
	const preempted = 250 * time.Millisecond // between a node's readings of its two clocks
	for _, e := range run.Events {
		truth := e.Time
		if truth.After(time.Now()) {
			truth = truth.Add(-clockJump)
		}
		if e.Error == store.Unsure || e.At.Sub(truth).Abs() > e.Error+preempted {
			f.Fatalf("event %d of node %d is at %v within %v, and happened at %v", e.Seq, e.Node, e.At, e.Error, truth)
		}
		elapsed := truth.Sub(run.Started)
		if elapsed < 0 || elapsed >= 3*third || (elapsed-elapsed.Round(third)).Abs() <= e.Error+preempted {
			continue
		}
		if want := []string{"first", "second", "third"}[elapsed/third]; phaseAt(run, e.At) != want {
			f.Errorf("event %d of node %d is not in the %s phase", e.Seq, e.Node, want)
		}
	}
}

func (f *site) checkFollowed(run *store.Trial) {
	restarted, seen := run.Boots[2].Name, map[string]bool{}
	for _, e := range run.Events {
		elapsed := e.At.Sub(run.Started)
		switch body := e.Event.(type) {
		case *plan.Progress:
			if drift := (elapsed - time.Duration(body.ElapsedMS)*time.Millisecond).Abs(); drift > 2*time.Second {
				f.Errorf("node %d is %v away from the plan's time", e.Node, drift)
			}
			seen[fmt.Sprint("node ", e.Node, " uses ", body.Routing)] = true
		case *event.Offered:
			seen["the restarted node sends"] = seen["the restarted node sends"] || e.Boot == restarted
		case *event.Delivered:
			seen["a packet arrives"] = true
		case *event.Channel:
			seen[fmt.Sprint("node ", e.Node, " is ", body.State)] = true
		}
	}
	for _, want := range []string{
		"node 1 uses min-distance", "node 2 uses min-distance", "node 3 uses min-distance",
		"the restarted node sends", "a packet arrives", "node 3 is " + string(jam.Jammed),
	} {
		if !seen[want] {
			f.Errorf("the record does not show that %s", want)
		}
	}
}

func (f *site) publish(topic string, payload []byte, options ...string) {
	f.Helper()
	cmd := exec.Command(testenv.Program(f, "mosquitto_pub"), append(options, "-L", "mqtt://"+f.broker.Address+"/dipper/dipper/"+topic, "-q", "1", "-s")...)
	cmd.Stdin = bytes.NewReader(payload)
	f.must(cmd.Run())
}

func TestNothingIsCommandedWithoutTheKey(t *testing.T) {
	t.Parallel()
	f := newSite(t, 1)
	heard := mosquitto.Subscribe(t, f.login(), "dipper/#")
	refusals := func(why error) (count int) {
		for _, payload := range heard.Payloads("reply") {
			var reply command.Reply
			if json.Unmarshal(payload, &reply) == nil && !reply.OK && reply.Error == why.Error() {
				count++
			}
		}
		return count
	}
	refuses := func(why error, cause func()) {
		t.Helper()
		before := refusals(why)
		cause()
		testenv.Eventually(t, why.Error(), func() bool { return refusals(why) > before })
	}

	node, recorder := f.agent(1), f.trial("--out", "run")
	testenv.Eventually(t, "an answer to the operator", func() bool { return len(heard.Payloads("reply")) > 0 })
	genuine := heard.Payloads("command")[0]
	refuses(command.ErrReplayed, func() { f.publish("1/command", genuine, "-r") })
	refuses(command.ErrUnsigned, func() { f.publish("1/command", []byte(`{"v":1,"abandon":"x"}`)) })
	refuses(command.ErrUnsigned, func() { f.publish("1/command", bytes.Replace(genuine, []byte(`"serial":`), []byte(`"serial":9`), 1)) })
	refuses(command.ErrRetained, func() { node.kill(); f.agent(1) })
	refuses(command.ErrReplayed, func() { f.publish("1/command", genuine) })

	testenv.Eventually(t, "an event", func() bool { return len(heard.Payloads("event")) > 0 })
	malformed := map[string][]byte{
		"1/event": []byte("{"), "2/event": heard.Payloads("event")[0], "x/event": []byte("{}"),
		"3/event": bytes.Repeat([]byte("x"), 5<<20), "4/status": []byte("[]"), "5/reply": {0xff},
	}
	for topic, payload := range malformed {
		f.publish(topic, payload, "--quiet")
	}
	skipped := func() (count int) {
		for _, s := range f.read().Skipped {
			count += s.Count
		}
		return count
	}
	testenv.Eventually(t, "the malformed messages to be counted", func() bool { return skipped() == len(malformed) })

	marks := recorder.says(`Dashboard +(\S+)`) + "api/marks"
	const note = `'); DROP TABLE marks; -- <b>`
	for origin, want := range map[string]int{"http://other.example": http.StatusForbidden, "": http.StatusNoContent} {
		request, err := http.NewRequest(http.MethodPost, marks, strings.NewReader(`{"text":"`+note+`"}`))
		f.must(err)
		request.Header = http.Header{"Content-Type": {"application/json"}, "Origin": {origin}}
		response, err := http.DefaultClient.Do(request)
		f.must(err)
		if f.must(response.Body.Close()); response.StatusCode != want {
			t.Errorf("a mark from %q got %s", origin, response.Status)
		}
	}
	f.must(recorder.cmd.Process.Signal(os.Interrupt))
	recorder.exits(0)
	recorder.says("6 malformed messages were skipped")
	if run := f.read(); len(run.Marks) != 1 || run.Marks[0].Text != note || len(run.Events) == 0 {
		t.Errorf("the run has %d events and the marks %+v", len(run.Events), run.Marks)
	}

	f.write("plan.yaml", threeActs)
	elsewhere := f.trial("plan.yaml", "--set", "node.radio.region=AU915", "--set", "node.radio.channels=[916MHz]")
	elsewhere.exits(1)
	elsewhere.says("node 1 refuses the plan.*this node has US915")

	f.must(os.Remove(f.path(config.OperatorKeyFile)))
	f.must(config.WriteOperatorKey(f.path(config.OperatorKeyFile), config.NewOperatorKey()))
	impostor := f.trial("plan.yaml")
	impostor.exits(1)
	impostor.says("node 1 refuses the plan.*not signed")
}

func TestAPlanCanBeLeftAndFinishedEarly(t *testing.T) {
	t.Parallel()
	f := newSite(t, 1)
	f.write("plan.yaml", strings.Replace(threeActs, "18s", "1h", 1)+"  - {at: 50m, phase: never}\n")
	f.start("dipper", "agent", "-c", "1.yaml", "--set", "position={lat: 45.005, lon: 7, origin: {lat: 44.995, lon: 7}}")
	recorder := f.trial("plan.yaml", "--out", "run", "--wait", "1s", "--start-in", "0s")
	recorder.says("No word that the plan has reached nodes 2, 3")
	f.must(recorder.cmd.Process.Signal(os.Interrupt))
	recorder.exits(0)
	f.trial("plan.yaml", "--out", "run", "--set", "flows.0.every=1s").exits(2)

	finisher := f.trial("--out", "run", "--finish", "--collect", "5s")
	finisher.exits(0)
	finisher.says(`Events may be left on nodes 2, 3`)
	run := f.read()
	ended := slices.ContainsFunc(run.Events, func(e store.Event) bool { p, ok := e.Event.(*plan.Progress); return ok && p.Ended })
	if !ended || run.Marks[len(run.Marks)-1].At.After(run.Ended) {
		t.Errorf("the node ended its part: %v; the marks are %+v", ended, run.Marks)
	}
	f.trial("plan.yaml", "--out", "run").exits(2)

	// The node's own position goes before the plan's.
	var survey locate.Survey
	for _, e := range run.Events {
		survey.Observe(e.Node, e.Event)
	}
	if at := survey.Node(1).Position; survey.Origin == nil || at.Distance(hal.Position{Y: 1111}) > 1 {
		t.Errorf("node 1 is at %v from %v", at, survey.Origin)
	}
}

func TestPortsThatNodesLookForNeverMove(t *testing.T) {
	t.Parallel()
	f, host := newSite(t, 0), ownLoopback()
	for _, port := range []string{":1883", ":7447"} {
		holder, err := net.Listen("tcp", host+port)
		f.must(err)
		t.Cleanup(func() { _ = holder.Close() })
	}
	run := func(command string, status int, pattern string) {
		t.Helper()
		p := f.start("dipper", strings.Fields(command+" --keys . --for 100ms --listen "+host)...)
		p.exits(status)
		p.says(pattern)
	}
	run("trial", 2, "broker at "+host+":1883, which is in use")
	run("testbed --set nodes.real=[5]", 2, "broker at "+host+":1883, which is in use")
	run("testbed --set nodes.real=[5] --broker-port 1884", 2, "channel at "+host+":7447, which is in use")
	if _, err := os.Stat(f.path("runs")); err == nil {
		t.Error("a refused run left a directory")
	}
	run("trial --broker-port 1884", 0, "(?s)Only this machine.*Broker +tcp://"+host+":1884")
	run("testbed --set nodes.emulated=[] --set deadline=100ms", 0, "Broker +tcp://"+host)
}

// phaseAt names the phase that holds a time, or is empty outside the run.
func phaseAt(run *store.Trial, at time.Time) string {
	for _, p := range run.Phases {
		if !at.Before(p.From) && at.Before(p.To) {
			return p.Name
		}
	}
	return ""
}
