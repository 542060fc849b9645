// Package chiptest holds a driver on its model to what the field demands of it, with real agents:
// it must carry a mesh, notice a jammer, outlast its faults and end asleep.
package chiptest

import (
	"bytes"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dipper-radio/dipper/agent/agenttest"
	"github.com/dipper-radio/dipper/agent/config"
	"github.com/dipper-radio/dipper/agent/config/yamldoc"
	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/jam"
	"github.com/dipper-radio/dipper/agent/mesh"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/radiotest"
	"github.com/dipper-radio/dipper/hal/testenv"
	"github.com/dipper-radio/dipper/hal/virtual"
)

// Subject is a kind of radio.
type Subject struct {
	// Radio is the radio section of a node's file, such as {chip: nrf24, region: ISM2400, …}.
	Radio string

	// Attach puts a device on a port.
	Attach func(t *testing.T, port virtual.Port, setup hal.Setup) Device

	// RealTime is for devices that a fake clock cannot run.
	RealTime bool

	// Recovery is how soon after a fault ends packets must flow again.
	Recovery time.Duration
}

// Device is a model with its driver.
type Device struct {
	Open   hal.Opener
	Asleep func() bool

	// Inject starts the fault of that name, and ends it when given an empty one.
	Inject func(fault string)
}

// Fault is one case of [Subject.Outlasts].
type Fault struct {
	Name    string
	AtStart bool // it is there before the agent; otherwise it strikes in the middle of a frame
	Silent  bool // the radio still works, or only loses frames, so no radio fault is reported
}

func (s Subject) within(t *testing.T, test func(*testing.T)) {
	t.Helper()
	radiotest.Subject{RealTime: s.RealTime}.Within(t, test)
}

// node is an agent with all that the test knows of it.
type node struct {
	*agenttest.Node
	Device
	calls atomic.Int64 // to the driver

	mu        sync.Mutex
	delivered map[byte]bool // by the packet's number
}

// line attaches devices, of which each reaches only its neighbours. It starts no agent.
func (s Subject) line(t *testing.T, length int) (nodes []*node) {
	var settings config.Settings
	document, err := yamldoc.Parse("subject", []byte("radio: "+s.Radio), nil)
	testenv.Must(t, err)
	testenv.Must(t, document.Decode(&settings))
	for _, place := range agenttest.Line(t, length, &settings) {
		n := &node{Node: place, Device: s.Attach(t, place.Port, place.Template.Setup()), delivered: map[byte]bool{}}
		n.Config.Open = n.openCounted
		nodes = append(nodes, n)
	}
	return nodes
}

// start runs the agents. When the test ends they must leave their radios asleep.
func start(t *testing.T, nodes []*node) {
	for _, n := range nodes {
		var listening sync.WaitGroup
		packets := n.Start().Listen(frame.FlowPort)
		listening.Go(func() { n.take(t, packets) })
		t.Cleanup(func() {
			n.Close()
			listening.Wait()
			if !eventually(patience, n.Asleep) {
				t.Errorf("node %d left its radio awake", n.ID())
			}
		})
	}
}

func (n *node) states() (states []jam.State) {
	for _, channel := range agenttest.Events[*event.Channel](n.Node) {
		states = append(states, channel.State)
	}
	return states
}

func (n *node) reported(state jam.State) bool { return slices.Contains(n.states(), state) }

func (n *node) reportsNow(state jam.State) bool {
	states := n.states()
	return len(states) > 0 && states[len(states)-1] == state
}

// payload is long enough to need several packets on a radio that fragments.
func payload(number byte) []byte {
	return append([]byte{number}, radiotest.Frame(40+int(number)%32)...)
}

func (n *node) offer(to *node, number byte) {
	// A full queue loses the packet, which the count of deliveries shows.
	_, _ = n.Offer(mesh.Message{To: to.ID(), Port: frame.FlowPort, Payload: payload(number)})
}

func (n *node) take(t *testing.T, packets <-chan mesh.Delivery) {
	for d := range packets {
		if len(d.Payload) == 0 || !bytes.Equal(d.Payload, payload(d.Payload[0])) {
			t.Errorf("node %d delivered the corrupt packet %x", n.ID(), d.Payload)
			continue
		}
		n.mu.Lock()
		n.delivered[d.Payload[0]] = true
		n.mu.Unlock()
	}
}

// received counts the packets delivered whose numbers lie in a range.
func (n *node) received(first, last byte) (count int) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for number := range n.delivered {
		if number >= first && number <= last {
			count++
		}
	}
	return count
}

func (n *node) openCounted() (hal.Radio, error) {
	n.calls.Add(1)
	radio, err := n.Open()
	if err != nil {
		return nil, err
	}
	return countedRadio{radio, &n.calls}, nil
}

type countedRadio struct {
	hal.Radio
	calls *atomic.Int64
}

func (r countedRadio) Receive(wait time.Duration) (hal.Reception, bool, error) {
	r.calls.Add(1)
	return r.Radio.Receive(wait)
}

func (r countedRadio) Transmit(ctx context.Context, frame []byte) error {
	r.calls.Add(1)
	return r.Radio.Transmit(ctx, frame)
}

// patience bounds every wait that the product gives no figure for.
const patience = 2 * time.Minute

func eventually(limit time.Duration, holds func() bool) bool {
	for deadline := time.Now().Add(limit); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}
