package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/dipper-radio/dipper/agent/backhaul"
	"github.com/dipper-radio/dipper/agent/backhaul/mosquitto"
	"github.com/dipper-radio/dipper/agent/child"
	"github.com/dipper-radio/dipper/agent/control"
	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/testenv"
)

func TestNoGapThroughLateBrokerKilledAgentAndKilledBroker(t *testing.T) {
	t.Parallel()
	broker := mosquitto.New(t)
	p := newFleet(t, 1, "stats: 100ms\nmqtt: {url: '"+broker.URL()+"'}")[0]
	backlog := func(s control.Status) bool { return !s.Backhaul.Connected && s.Backhaul.Unsent > 2000 && s.Uptime > 1 }
	sent := func(s control.Status) bool { return s.Backhaul.Connected && s.Backhaul.Unsent == 0 }

	p.start()
	p.await("events pile up", backlog)
	p.stop(syscall.SIGKILL)
	broker.Start()
	sub := mosquitto.Subscribe(t, backhaul.Broker{URL: broker.URL()}, "dipper/dipper/1/#")
	awaitStatus := func(boot event.Boot, online bool) {
		testenv.Eventually(t, fmt.Sprintf("online is %v", online), func() bool {
			var status event.Status
			all := sub.Payloads("/status")
			return len(all) > 0 && json.Unmarshal(all[len(all)-1], &status) == nil && status.Boot == boot && status.Online == online
		})
	}
	boot := p.start().Boot
	awaitStatus(boot, true)
	p.stop(syscall.SIGKILL)
	awaitStatus(boot, false) // the last will

	boot = p.start().Boot
	p.await("the outbox is empty", sent)
	broker.Kill()
	p.await("events pile up again", backlog)
	broker.Start()
	p.await("the outbox is empty again", sent)
	p.stop(syscall.SIGTERM)
	awaitStatus(boot, false)

	received := map[event.Boot]map[uint64]bool{}
	for _, payload := range sub.Payloads("/event") {
		record, err := event.Decode(payload)
		noError(t, err)
		if received[record.Boot] == nil {
			received[record.Boot] = map[uint64]bool{}
		}
		received[record.Boot][record.Seq] = true
	}
	for record, err := range backhaul.ReadOutbox(filepath.Join(p.dir, "state")) {
		if !errors.Is(err, backhaul.ErrDamaged) && !received[record.Boot][record.Seq] {
			t.Errorf("boot %s: seq %d is on the disk and never arrived (%v)", record.Boot, record.Seq, err)
		}
	}
	for boot, seqs := range received {
		for seq := range uint64(len(seqs)) {
			if !seqs[seq+1] {
				t.Errorf("boot %s lacks seq %d of %d", boot, seq+1, len(seqs))
			}
		}
	}
	if len(received) < 2 {
		t.Errorf("only %d boots were heard from", len(received))
	}
}

func TestBrokenDiskIsMentionedOnceAndRelayingGoesOn(t *testing.T) {
	t.Parallel()
	broker := mosquitto.New(t).Start()
	sub := mosquitto.Subscribe(t, backhaul.Broker{URL: broker.URL()}, "dipper/dipper/2/event")
	fleet := newFleet(t, 3, "stats: 200ms\nmqtt: {url: '"+broker.URL()+"'}")
	relay := fleet[1]
	fleet[0].start()
	fleet[2].start()
	for _, c := range []struct{ script, complaint string }{
		{"exec dipper agent", "running"},
		{"for f in state/*.state; do truncate -s 9 $f; done; exec dipper agent", "floors.state: it is cut short"},
		{"truncate -s 9 state/outbox/sent; truncate -s -9 state/outbox/*.jsonl; exec dipper agent", "sending the whole outbox again"},
		{"ulimit -f 0; exec dipper agent", "cannot write to the disk"},
		{"exec dipper agent --set state=node.yaml/unwritable --set control=state/control.sock", "cannot write to the disk"},
	} {
		relay.launch(c.script)
		boot := relay.await("the relay answers", func(control.Status) bool { return true }).Boot
		relay.await("the relay has rejoined", func(s control.Status) bool { return len(s.Mesh.Links) == 2 })
		fleet[0].prints(0, "dipper send 3 hello --patience 1m", "confirmed")
		testenv.Eventually(t, "the relay reports", func() bool {
			return strings.Contains(fmt.Sprintf("%s", sub.Payloads("")), `"boot":"`+string(boot)+`","seq":1,`)
		})
		relay.await("there is a floor to save", func(s control.Status) bool { return s.Mesh.Floor != nil })
		if log := relay.stop(syscall.SIGTERM); strings.Count(log, c.complaint) != 1 {
			t.Errorf("%s: want %q once in\n%s", c.script, c.complaint, log)
		}
	}
}

func TestControlSocketComesOnceTheDiskAllowsIt(t *testing.T) {
	t.Parallel()
	p := newFleet(t, 1, "")[0]
	p.launch("touch state; exec dipper agent 2>log")
	p.run(0, "until grep -qs 'no control socket' log; do sleep 0.1; done; rm state")
	p.await("the agent answers", func(control.Status) bool { return true })
}

func TestEverySignalStopsTheAgentInGoodOrder(t *testing.T) {
	t.Parallel()
	p := newFleet(t, 1, "")[0]
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT} {
		p.start()
		p.stop(signal)
		if _, err := os.Stat(p.socket); err == nil {
			t.Errorf("%v left the socket behind", signal)
		}
	}
	p.prints(1, "dipper status", "no agent answers", "dipper agent")
}

func TestOneAgentForEachStateDirectoryAndSocket(t *testing.T) {
	t.Parallel()
	p := newFleet(t, 1, "")[0]
	first := p.start()
	p.prints(1, "dipper agent", "another agent is running")
	p.prints(1, "dipper agent --set state=other --set control=state/control.sock", "taken by a running agent")
	p.prints(1, "dipper agent --set state=other --set control=network.key", "taken by a file")
	p.prints(0, "dipper status --json", string(first.Boot))
}

func TestSystemdHearsReadinessAndTheWatchdog(t *testing.T) {
	t.Parallel()
	p := newFleet(t, 1, "")[0]
	address := fmt.Sprintf("@dipper-test-%d", os.Getpid())
	systemd, err := net.ListenPacket("unixgram", address)
	noError(t, err)
	defer systemd.Close()
	// The socket holds only a few messages, and the agent would wait for room.
	heard := make(chan string, 10_000)
	go func() {
		for text := make([]byte, 64); ; {
			n, _, err := systemd.ReadFrom(text)
			if err != nil {
				return
			}
			heard <- string(text[:n])
		}
	}()
	next := func() (text string) {
		select {
		case text = <-heard:
		case <-time.After(time.Minute):
			t.Fatal("systemd hears nothing")
		}
		return text
	}
	p.launch("NOTIFY_SOCKET=" + address + " WATCHDOG_USEC=300000 exec dipper agent")
	if got := next() + " " + next(); got != "READY=1 WATCHDOG=1" {
		t.Errorf("systemd heard %s", got)
	}
	p.prints(0, "dipper status", "No neighbours")
	p.stop(syscall.SIGTERM)
	for next() != "STOPPING=1" {
		continue
	}
}

func TestSupervisedAgentTakesOrdersAndLeavesWithItsParent(t *testing.T) {
	t.Parallel()
	fleet := newFleet(t, 2, "")
	var delivered, placed atomic.Bool
	var children []*child.Process
	for _, p := range fleet {
		process, err := child.Start(p.command("exec dipper agent --supervised"), func(record event.Record) {
			switch e := record.Event.(type) {
			case *event.Delivered:
				delivered.Store(record.Node == 2 && e.Bytes == 40)
			case *event.Stats:
				placed.Store(e.Position != nil && *e.Position == hal.Position{X: 3, Y: 4})
			}
		})
		noError(t, err)
		children = append(children, process)
	}
	children[1].Move(hal.Position{X: 3, Y: 4})
	children[0].Offer(2, 40)
	testenv.Eventually(t, "the packet is delivered", delivered.Load)
	for _, process := range children {
		noError(t, process.Stop())
	}
	if !placed.Load() || children[0].Offer(2, 40) {
		t.Error("the last stats lack the position, or a dead child took an order")
	}
	fleet[0].prints(0, "dipper agent --supervised < /dev/null", `"type":"stats"`)
	fleet[0].prints(1, "echo nonsense | dipper agent --supervised", "bad order")
}
