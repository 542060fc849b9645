package backhaul

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	mqtt "github.com/eclipse/paho.mqtt.golang"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/hal"
)

const (
	firstRetry = 250 * time.Millisecond
	lastRetry  = 4 * time.Second

	// A broker that has just come back has no subscribers yet, and drops what it acknowledges.
	defaultHeadStart = 3 * time.Second

	// A dying broker may acknowledge what it never passes on, so at least this much of a lost
	// connection's last traffic is sent again.
	doubtful = 2 * time.Second

	// Mosquitto drops what a subscriber is more than a thousand messages behind on, so a backlog
	// goes out at 500 records a second for each node.
	pace = 2 * time.Millisecond

	farewell    = 2 * time.Second // for the last records, when the link closes
	atLeastOnce = 1
	refused     = 0x80
)

// LinkConfig sets up a link.
type LinkConfig struct {
	Broker  Broker
	Network string
	Outbox  *Outbox

	// Nodes get a retained status. MQTT has one last will for each connection, so only a link
	// with a single node has one.
	Nodes []event.Status

	// Listen is what to subscribe to before the nodes are announced; see [Link.Messages].
	Listen []event.Topic

	// HeadStart is how long the backlog waits for subscribers after an outage; 3 s unless set.
	HeadStart time.Duration

	Log *slog.Logger
}

// Message is something that the broker passed on.
type Message struct {
	Topic    event.Topic
	Payload  []byte
	Retained bool
}

// ErrOffline means that there is no connection to the broker at present.
var ErrOffline = errors.New("not connected to the broker")

// Link publishes an outbox, connecting again as often as it takes.
type Link struct {
	config   LinkConfig
	clientID string
	messages chan Message
	stop     context.CancelFunc
	done     chan struct{}

	mu     sync.Mutex
	client mqtt.Client // nil while offline
	fault  error
}

// Connect starts a link, and returns without waiting for the broker.
func Connect(config LinkConfig) *Link {
	config.Log = cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	config.HeadStart = cmp.Or(config.HeadStart, defaultHeadStart)
	ctx, stop := context.WithCancel(context.Background())
	l := &Link{
		config: config, clientID: "dipper-" + rand.Text(),
		messages: make(chan Message, 16), stop: stop, done: make(chan struct{}), fault: ErrOffline,
	}
	if len(config.Nodes) == 1 {
		// A restarted node takes over its old connection, whose will would otherwise come later
		// and call it offline.
		l.clientID = fmt.Sprintf("dipper-%s-%d", config.Network, config.Nodes[0].Node)
	}
	go l.run(ctx)
	return l
}

// Messages gives what arrives on the topics of [LinkConfig.Listen]. It drops what is not taken soon.
func (l *Link) Messages() <-chan Message { return l.messages }

// Publish sends one message past the outbox, and waits for the broker to acknowledge it.
func (l *Link) Publish(ctx context.Context, topic event.Topic, payload []byte) error {
	l.mu.Lock()
	client := l.client
	l.mu.Unlock()
	if client == nil {
		return ErrOffline
	}
	return Await(ctx, client.Publish(topic.String(), atLeastOnce, false, payload))
}

// Fault says why the link is offline, or is nil.
func (l *Link) Fault() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.fault
}

// Close takes a moment to send what is left, marks the nodes offline and disconnects.
func (l *Link) Close() {
	l.stop()
	<-l.done
}

func (l *Link) set(client mqtt.Client, fault error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.client, l.fault = client, fault
}

func (l *Link) run(ctx context.Context) {
	defer close(l.done)
	var headStart time.Duration
	for retry, warned := firstRetry, false; ; retry = min(2*retry, lastRetry) {
		began := time.Now()
		connected, err := l.session(ctx, headStart)
		l.set(nil, cmp.Or(err, ErrOffline))
		if ctx.Err() != nil {
			return
		}
		if connected || !warned {
			l.config.Log.Warn("no broker; events wait in the outbox", "broker", l.config.Broker.String(), "error", err)
		}
		if connected && time.Since(began) > lastRetry {
			retry = firstRetry
		}
		warned, headStart = true, l.config.HeadStart
		if hal.Sleep(ctx, retry) != nil {
			return
		}
	}
}

// session is one connection, from dialling to its loss or the link's closing.
func (l *Link) session(open context.Context, headStart time.Duration) (connected bool, err error) {
	// alive outlasts open by the farewell, and ends at once if the connection does.
	alive, end := context.WithCancelCause(context.Background())
	defer end(nil)
	defer context.AfterFunc(open, func() {
		if hal.Sleep(alive, farewell) == nil {
			end(errSilent)
		}
	})()

	options := l.config.Broker.Options().SetClientID(l.clientID).
		SetConnectionLostHandler(func(_ mqtt.Client, err error) { end(err) })
	if len(l.config.Nodes) == 1 {
		topic, payload := l.status(l.config.Nodes[0], false)
		options.SetBinaryWill(topic, payload, atLeastOnce, true)
	}
	client := mqtt.NewClient(options)
	defer client.Disconnect(100)
	if err := Await(alive, client.Connect()); err != nil {
		return false, err
	}
	l.set(client, l.Fault()) // a message may come, and be answered, before the subscription is confirmed
	if err := l.subscribe(alive, client); err != nil {
		return false, err
	}
	l.set(client, nil)
	if err := l.announce(alive, client, true); err != nil {
		return false, err
	}
	l.config.Log.Info("connected", "broker", l.config.Broker.String())

	select {
	case <-time.After(headStart):
	case <-open.Done():
	case <-alive.Done():
	}
	if err := l.drain(open, alive, client); err != nil {
		return true, err
	}
	return true, l.announce(alive, client, false)
}

func (l *Link) subscribe(ctx context.Context, client mqtt.Client) error {
	for _, topic := range l.config.Listen {
		token := client.Subscribe(topic.String(), atLeastOnce, l.received)
		if err := Await(ctx, token); err != nil {
			return err
		}
		if token.(*mqtt.SubscribeToken).Result()[topic.String()] == refused {
			l.config.Log.Warn("the broker refuses a subscription; check its access rules", "topic", topic.String())
		}
	}
	return nil
}

// received must not block, or the client's acknowledgements and pings would stall.
func (l *Link) received(_ mqtt.Client, m mqtt.Message) {
	if topic, err := event.ParseTopic(m.Topic()); err == nil {
		select {
		case l.messages <- Message{Topic: topic, Payload: m.Payload(), Retained: m.Retained()}:
		default:
		}
	}
}

func (l *Link) topic(node frame.NodeID, leaf event.Leaf) string {
	return event.Topic{Network: l.config.Network, Node: node, Leaf: leaf}.String()
}

func (l *Link) status(node event.Status, online bool) (topic string, payload []byte) {
	node.V, node.Online = event.Version, online
	payload, _ = json.Marshal(node) // it holds only strings and whole numbers
	return l.topic(node.Node, event.StatusLeaf), payload
}

func (l *Link) announce(ctx context.Context, client mqtt.Client, online bool) error {
	var tokens []mqtt.Token
	for _, node := range l.config.Nodes {
		topic, payload := l.status(node, online)
		tokens = append(tokens, client.Publish(topic, atLeastOnce, true, payload))
	}
	return awaitAll(ctx, tokens)
}

func awaitAll(ctx context.Context, tokens []mqtt.Token) error {
	for _, token := range tokens {
		if err := Await(ctx, token); err != nil {
			return err
		}
	}
	return nil
}

// drain publishes until the connection is lost, or until the link has closed and either the
// outbox is empty or half the farewell is spent.
func (l *Link) drain(open, alive context.Context, client mqtt.Client) error {
	outbox := l.config.Outbox
	var recent recentTraffic
	defer recent.repeatIn(outbox)
	var closed time.Time
	for {
		if open.Err() != nil && closed.IsZero() {
			closed = time.Now()
		}
		b, ok := outbox.next()
		if !closed.IsZero() && (!ok || time.Since(closed) > farewell/2) {
			return nil
		}
		if ok {
			if err := l.publish(alive, client, b); err != nil {
				return err
			}
			outbox.acknowledge(b)
			recent.add(b)
			continue
		}
		select {
		case <-outbox.toSend:
		case <-open.Done():
		case <-alive.Done():
			return context.Cause(alive)
		}
	}
}

func (l *Link) publish(ctx context.Context, client mqtt.Client, b batch) error {
	paced := time.Now().Add(time.Duration(len(b.records)) * pace / time.Duration(max(1, len(l.config.Nodes))))
	tokens := make([]mqtt.Token, 0, len(b.records))
	for _, record := range b.records {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		tokens = append(tokens, client.Publish(l.topic(record.node, event.EventLeaf), atLeastOnce, false, record.json))
	}
	if err := awaitAll(ctx, tokens); err != nil {
		return err
	}
	if len(b.records) == batchSize {
		_ = hal.Sleep(ctx, time.Until(paced)) // the batch is acknowledged whatever happens now
	}
	return nil
}

// recentTraffic remembers where a connection's last seconds of new records began.
type recentTraffic struct {
	older, newer position
	newerAt      time.Time
}

func (r *recentTraffic) add(b batch) {
	switch {
	case b.repeat:
	case r.newerAt.IsZero():
		r.older, r.newer, r.newerAt = b.from, b.from, time.Now()
	case time.Since(r.newerAt) > doubtful:
		r.older, r.newer, r.newerAt = r.newer, b.from, time.Now()
	}
}

func (r *recentTraffic) repeatIn(outbox *Outbox) {
	if !r.newerAt.IsZero() {
		outbox.repeat(stretch{r.older, theEnd})
	}
}
