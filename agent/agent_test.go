package agent_test

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dipper-radio/dipper/agent"
	"github.com/dipper-radio/dipper/agent/agenttest"
	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/mesh"
	"github.com/dipper-radio/dipper/agent/state"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/virtual"
)

func startLine(t *testing.T, n int) []*agenttest.Node {
	nodes := agenttest.Line(t, n, agenttest.Settings())
	for _, node := range nodes {
		node.Start()
	}
	return nodes
}

// carry sends one packet, and returns how long it took to arrive.
func carry(t *testing.T, from, to *agenttest.Node) time.Duration {
	t.Helper()
	start, arrivals := time.Now(), to.Listen(frame.FlowPort)
	if _, err := from.Offer(mesh.Message{To: to.ID(), Payload: []byte("hello")}); err != nil {
		t.Fatal(err)
	}
	select {
	case d := <-arrivals:
		if string(d.Payload) != "hello" {
			t.Errorf("delivered %q", d.Payload)
		}
	case <-time.After(time.Minute):
		t.Fatalf("nothing got from node %d to %d", from.ID(), to.ID())
	}
	return time.Since(start)
}

func TestSendWaitsForRoomAndLosesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		nodes := startLine(t, 3)
		carry(t, nodes[0], nodes[2])
		var tickets []agent.Ticket
		for i := range byte(100) {
			ticket, err := nodes[0].Send(t.Context(), mesh.Message{To: 3, Port: 5, Payload: []byte{i}})
			if nodes[2].Listen(5); err != nil {
				t.Fatal(err)
			}
			tickets = append(tickets, ticket)
		}
		for i, ticket := range tickets {
			if reason := <-ticket.Settled; reason != "" {
				t.Errorf("packet %d was dropped: %s", i, reason)
			}
		}
		time.Sleep(10 * time.Second)
		if got := len(nodes[2].Listen(5)); got != 100 {
			t.Errorf("%d of 100 packets arrived", got)
		}
		for i, record := range nodes[1].Records() {
			if record.Seq != uint64(i+1) || record.Node != 2 || record.Boot != nodes[1].Boot() {
				t.Fatalf("record %d is %+v", i, record)
			}
		}
	})
}

func TestCloseEndsEveryWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		node := startLine(t, 1)[0]
		m := mesh.Message{To: 9}
		ticket, _ := node.Send(t.Context(), m)
		for _, err := node.Offer(m); err == nil; {
			_, err = node.Offer(m)
		}
		impatient, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := node.Send(impatient, m); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("Send into a full queue gave %v", err)
		}
		arrivals := node.Listen(1)
		time.AfterFunc(time.Second, node.Close)
		if _, err := node.Send(t.Context(), m); !errors.Is(err, agent.ErrClosed) {
			t.Errorf("Send gave %v", err)
		}
		if _, open := <-arrivals; open || <-ticket.Settled == "" {
			t.Error("a listener or a ticket outlived the agent")
		}
		if node.Port.Tuning() != (virtual.Tuning{}) {
			t.Error("the radio is still listening")
		}
	})
}

func TestRestartedNodeRejoinsAtOnceWithItsState(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		nodes := agenttest.Line(t, 2, agenttest.Settings())
		node, path := nodes[1], t.TempDir()
		boot := func() *state.Dir {
			dir, err := state.Open(path, slog.Default())
			if err != nil {
				t.Fatal(err)
			}
			node.Config.State = dir
			node.Start()
			return dir
		}
		nodes[0].Start()
		dir, first := boot(), node.Boot()
		time.Sleep(20 * time.Second)
		carry(t, nodes[0], node)
		node.Close()
		dir.Close()

		dir = boot()
		defer dir.Close()
		if node.Boot() == first || len(dir.All()) == 0 {
			t.Errorf("boot %s follows %s, with %d state files", node.Boot(), first, len(dir.All()))
		}
		if took := carry(t, nodes[0], node); took > 10*time.Second {
			t.Errorf("delivery resumed after %v", took)
		}
	})
}

func TestWallClockChangesNoTimer(t *testing.T) {
	const year = 365 * 24 * time.Hour
	run := func(jumps ...time.Duration) (times []time.Duration, span time.Duration) {
		synctest.Test(t, func(t *testing.T) {
			settings := agenttest.Settings()
			settings.Stats = time.Second
			node, start := agenttest.Line(t, 1, settings)[0], time.Now()
			node.Config.Mesh.Boot = frame.BootID{1}
			node.Config.WallClock = func() time.Time {
				return time.Now().Add(jumps[int(time.Since(start)/(10*time.Second))%len(jumps)])
			}
			node.Start()
			time.Sleep(35500 * time.Millisecond) // between two reports
			records := node.Records()
			for _, record := range records {
				if stats, ok := record.Event.(*event.Stats); ok {
					times = append(times, record.Mono, time.Duration(stats.Airtime*1e9))
				}
			}
			span = records[len(records)-1].Time.Sub(records[0].Time)
		})
		return times, span
	}
	steady, _ := run(0)
	jumpy, span := run(0, year, -year, -2*year)
	if len(steady) < 60 || !slices.Equal(steady, jumpy) || span > -year {
		t.Errorf("with a steady clock:\n%v\nwith one that moves by %v:\n%v", steady, span, jumpy)
	}
}

func TestCrashLoopCannotOverspendAirtime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		settings := agenttest.Settings()
		settings.Radio.Region, settings.Radio.Bandwidth, settings.Radio.Channels = "EU868", 125*hal.KHz, []hal.Hertz{868_100 * hal.KHz}
		node := agenttest.Line(t, 1, settings)[0]
		const boots, life = 10, 40 * time.Second
		seen := map[event.Boot]bool{}
		for range boots {
			a := node.Start()
			_, _ = a.Offer(mesh.Message{To: 2})
			time.Sleep(life)
			a.Close()
			seen[a.Boot()] = true // each boot seals with a key of its own, so no nonce repeats
		}
		if used := node.Port.Sent().Airtime; used == 0 || used > boots*life/100 || len(seen) != boots {
			t.Errorf("%d boots used %v of airtime in %v", len(seen), used, boots*life)
		}
	})
}
