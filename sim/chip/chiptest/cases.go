package chiptest

import (
	"testing"
	"time"

	"github.com/dipper-radio/dipper/agent/jam"
)

// greeting numbers the packets that only find out whether a route exists yet.
const greeting = 255

// connect waits until packets get from one node to another.
func connect(t *testing.T, from, to *node) {
	t.Helper()
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		from.offer(to, greeting)
		if eventually(5*time.Second, func() bool { return to.received(greeting, greeting) > 0 }) {
			return
		}
	}
	t.Fatalf("nothing gets from node %d to node %d", from.ID(), to.ID())
}

// Relays sends 200 packets along a line of three nodes, one in each interval. 99% must arrive,
// and nobody may take the traffic for a jammer or a fault.
func (s Subject) Relays(t *testing.T, interval time.Duration) {
	s.within(t, func(t *testing.T) {
		const packets, enough = 200, 198
		nodes := s.line(t, 3)
		start(t, nodes)
		first, last := nodes[0], nodes[2]
		connect(t, first, last)
		for number := range byte(packets) {
			first.offer(last, number)
			time.Sleep(interval)
		}
		eventually(30*time.Second, func() bool { return last.received(0, packets) == packets })
		got := last.received(0, packets)
		t.Logf("%d of %d packets arrived over two hops", got, packets)
		if got < enough {
			t.Errorf("that is fewer than %d", enough)
		}
		for _, n := range nodes {
			if n.reported(jam.Jammed) || n.reported(jam.RadioFault) {
				t.Errorf("node %d reported %v", n.ID(), n.states())
			}
		}
	})
}

// NoticesJammer puts a jammer beside one of two nodes. That one alone must report it, within the
// limit, and then report that it is gone.
func (s Subject) NoticesJammer(t *testing.T, limit time.Duration) {
	s.within(t, func(t *testing.T) {
		nodes := s.line(t, 2)
		start(t, nodes)
		victim, other := nodes[0], nodes[1]
		connect(t, victim, other)
		time.Sleep(limit) // it learns the quiet channel
		if victim.reported(jam.Jammed) {
			t.Fatal("it reported a jammer before there was one")
		}
		began := time.Now()
		victim.Port.Jam(-50)
		if !eventually(limit, func() bool { return victim.reported(jam.Jammed) }) {
			t.Fatalf("it did not report the jammer within %v", limit)
		}
		t.Logf("it reported the jammer after %v", time.Since(began))
		victim.Port.StopJam()
		if !eventually(patience, func() bool { return victim.reportsNow(jam.Clear) }) {
			t.Error("it did not report the jammer's end")
		}
		if other.reported(jam.Jammed) {
			t.Error("its neighbour reported a jammer too")
		}
	})
}

// Outlasts gives one of two talking nodes a fault for twice the subject's recovery time.
func (s Subject) Outlasts(t *testing.T, fault Fault) {
	s.within(t, func(t *testing.T) {
		const (
			rounds    = 8    // of packets in each recovery time
			mostCalls = 2000 // to the driver in a second; more is spinning
		)
		nodes := s.line(t, 2)
		victim, peer := nodes[0], nodes[1]
		if fault.AtStart {
			victim.Inject(fault.Name)
		}
		start(t, nodes)
		if !fault.AtStart {
			connect(t, victim, peer)
			connect(t, peer, victim)
			awaitFrame(t, peer, victim)
			victim.Inject(fault.Name)
		}

		began, callsBefore := time.Now(), victim.calls.Load()
		for number := range byte(2 * rounds) {
			victim.offer(peer, number)
			peer.offer(victim, number)
			time.Sleep(s.Recovery / rounds)
		}
		if rate := float64(victim.calls.Load()-callsBefore) / time.Since(began).Seconds(); rate > mostCalls {
			t.Errorf("the agent called the driver %.0f times a second", rate)
		}

		// Any packet that arrives from now on shows that the radio both sends and receives.
		victim.Inject("")
		ended, before := time.Now(), victim.received(0, greeting-1)+peer.received(0, greeting-1)
		works := func() bool {
			return victim.Radio().Fault == nil && victim.received(0, greeting-1)+peer.received(0, greeting-1) > before
		}
		for number := byte(2 * rounds); !works(); number++ {
			if time.Since(ended) > s.Recovery {
				t.Fatalf("no packet got through within %v of the fault's end; the radio says: %v", s.Recovery, victim.Radio().Fault)
			}
			victim.offer(peer, number)
			peer.offer(victim, number)
			eventually(s.Recovery/rounds, works)
		}
		t.Logf("packets flowed again after %v", time.Since(ended))

		if victim.reported(jam.RadioFault) == fault.Silent || victim.reportsNow(jam.RadioFault) {
			t.Errorf("the node reported %v", victim.states())
		}
		if victim.reported(jam.Jammed) || peer.reported(jam.Jammed) {
			t.Error("the fault was taken for jamming")
		}
	})
}

// awaitFrame returns while a frame is arriving at a node.
func awaitFrame(t *testing.T, from, to *node) {
	t.Helper()
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		from.offer(to, greeting)
		for next := time.Now().Add(time.Second); time.Now().Before(next); time.Sleep(200 * time.Microsecond) {
			if to.Port.Sense().Receiving {
				return
			}
		}
	}
	t.Fatal("no frame came")
}
