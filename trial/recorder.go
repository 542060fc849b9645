// Package trial is the operator's side of a field trial: it records what nodes report, and steers
// them by signed commands.
package trial

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	mqtt "github.com/eclipse/paho.mqtt.golang"

	"github.com/dipper-radio/dipper/agent/backhaul"
	"github.com/dipper-radio/dipper/agent/command"
	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/trial/store"
)

const (
	redialAfter = 500 * time.Millisecond
	maxMessage  = 1 << 20
	refused     = 0x80 // a broker's answer to a subscription
)

// RecorderConfig sets up a recorder. Broker, Network, Session, Store and Watcher are required.
type RecorderConfig struct {
	Broker  backhaul.Broker
	Network string
	Session string // names the run, so that the broker keeps its events while the recorder is away
	Store   *store.Store
	Watcher Watcher

	// With the operator's key the recorder also reads the nodes' clocks, asks them for any events
	// from Since on that it lacks, and gives them [Orders].
	Operator ed25519.PrivateKey
	Since    time.Time

	Only []frame.NodeID // all nodes if empty
	Log  *slog.Logger
}

// Watcher is told what a recorder learns. It must not block or call the store.
type Watcher interface {
	Observe(r event.Record, arrived time.Time) // each event once
	Status(event.Status)
	Probed(store.Probe)
}

// Recorder moves a network's events from its broker into a store.
type Recorder struct {
	config RecorderConfig

	mu      sync.Mutex
	client  mqtt.Client // nil while there is no connection
	fault   error
	orders  Orders
	remotes map[frame.NodeID]*remote

	// running is held by message handlers, which the client may call even after it has disconnected.
	running  sync.RWMutex
	stopped  bool
	steering sync.WaitGroup
}

// NewRecorder does nothing until [Recorder.Run].
func NewRecorder(config RecorderConfig) *Recorder {
	config.Log = cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	return &Recorder{config: config, remotes: map[frame.NodeID]*remote{}, fault: backhaul.ErrOffline}
}

// Fault says why the recorder is not subscribed at present, or is nil.
func (r *Recorder) Fault() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.fault
}

// Run records until the context ends, connecting again as often as it takes. After it returns the
// store may be closed.
func (r *Recorder) Run(ctx context.Context) {
	for {
		err := r.session(ctx)
		r.mu.Lock()
		r.client, r.fault = nil, err
		r.mu.Unlock()
		if hal.Sleep(ctx, redialAfter) != nil {
			break
		}
	}
	r.running.Lock()
	r.stopped = true
	r.running.Unlock()
	r.steering.Wait()
}

func (r *Recorder) options() *mqtt.ClientOptions {
	id := sha256.Sum256([]byte(r.config.Session))
	return r.config.Broker.Options().SetClientID(fmt.Sprintf("dipper-trial-%x", id[:5]))
}

func (r *Recorder) session(ctx context.Context) error {
	lost := make(chan error, 1)
	// A limit on size would end the connection, and the broker would offer the same message again.
	client := mqtt.NewClient(r.options().SetCleanSession(false).SetAutoAckDisabled(true).SetMaxIncomingPacketSize(0).
		SetDefaultPublishHandler(func(_ mqtt.Client, m mqtt.Message) { r.handle(ctx, m) }).
		SetConnectionLostHandler(func(_ mqtt.Client, err error) { lost <- err }))
	defer client.Disconnect(250)
	if err := backhaul.Await(ctx, client.Connect()); err != nil {
		return err
	}
	r.mu.Lock()
	r.client = client
	r.mu.Unlock()

	// Events go first: a status sets off commands, and those set off events.
	for _, leaf := range []event.Leaf{event.EventLeaf, event.ReplyLeaf, event.StatusLeaf} {
		topic, qos := event.Topic{Network: r.config.Network, Node: frame.Everyone, Leaf: leaf}.String(), byte(1)
		if leaf == event.ReplyLeaf {
			qos = 0 // one that had to wait is of no use
		}
		token := client.Subscribe(topic, qos, nil)
		if err := backhaul.Await(ctx, token); err != nil {
			return err
		}
		if token.(*mqtt.SubscribeToken).Result()[topic] == refused {
			return fmt.Errorf("the broker refuses a subscription to %s", topic)
		}
	}
	r.mu.Lock()
	r.fault = nil
	r.mu.Unlock()
	select {
	case err := <-lost:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Forget follows Run. It tells the broker to stop keeping events for a run that is over.
func (r *Recorder) Forget() {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	client := mqtt.NewClient(r.options().SetCleanSession(true))
	_ = backhaul.Await(ctx, client.Connect()) // a broker that is away may have forgotten anyway
	client.Disconnect(250)
}

// handle acknowledges an event only once it is on disk.
func (r *Recorder) handle(ctx context.Context, m mqtt.Message) {
	arrived := time.Now()
	r.running.RLock()
	defer r.running.RUnlock()
	if r.stopped {
		return
	}
	topic, err := event.ParseTopic(m.Topic())
	switch {
	case err != nil:
		topic.Leaf = "topic"
	case len(r.config.Only) > 0 && !slices.Contains(r.config.Only, topic.Node):
	case len(m.Payload()) > maxMessage:
		err = errors.New("the message is larger than a megabyte")
	case topic.Leaf == event.EventLeaf:
		if err = r.takeEvent(topic.Node, m, arrived); err == nil {
			return
		}
	case topic.Leaf == event.ReplyLeaf:
		err = r.takeReply(topic.Node, m.Payload(), arrived)
	case len(m.Payload()) > 0: // an empty status only clears the retained one
		err = r.takeStatus(ctx, topic.Node, m.Payload())
	}
	if err != nil {
		r.config.Store.Skip(string(topic.Leaf), err)
	}
	m.Ack()
}

var errWrongTopic = errors.New("it names another node than its topic does")

func (r *Recorder) takeEvent(node frame.NodeID, m mqtt.Message, arrived time.Time) error {
	record, err := event.Decode(m.Payload())
	if err != nil {
		return err
	}
	if record.Node != node {
		return errWrongTopic
	}
	r.config.Store.Add(record, arrived, func(fresh bool) {
		if m.Ack(); fresh {
			r.config.Watcher.Observe(record, arrived)
		}
	})
	return nil
}

func (r *Recorder) takeStatus(ctx context.Context, node frame.NodeID, payload []byte) error {
	var status event.Status
	switch err := json.Unmarshal(payload, &status); {
	case err != nil:
		return err
	case status.V != event.Version:
		return fmt.Errorf("its version is %d, not %d", status.V, event.Version)
	case status.Node != node:
		return errWrongTopic
	}
	r.config.Watcher.Status(status)
	if r.config.Operator == nil || status.Radio == event.Simulated {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	n := r.remotes[node]
	if n == nil {
		n = newRemote(r, node)
		r.remotes[node] = n
		r.steering.Go(func() { n.steer(ctx) })
	}
	n.status = status
	n.wake()
	return nil
}

func (r *Recorder) takeReply(node frame.NodeID, payload []byte, arrived time.Time) error {
	var reply command.Reply
	if err := json.Unmarshal(payload, &reply); err != nil {
		return err
	}
	if reply.V != command.Version {
		return fmt.Errorf("its version is %d, not %d", reply.V, command.Version)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if n := r.remotes[node]; n != nil {
		select {
		case n.answers <- answer{Reply: reply, arrived: arrived}:
		default:
		}
	}
	return nil
}
