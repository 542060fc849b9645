package broker_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	mqtt "github.com/eclipse/paho.mqtt.golang"
	"github.com/eclipse/paho.mqtt.golang/packets"

	"github.com/dipper-radio/dipper/agent/backhaul"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/trial/broker"
)

const patience = 30 * time.Second

var key = frame.Key{1}

func start(t *testing.T, o broker.Options) *broker.Broker {
	t.Helper()
	b, err := broker.Start(o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = b.Close() })
	return b
}

func connect(t *testing.T, b *broker.Broker, o *mqtt.ClientOptions) (mqtt.Client, error) {
	client := mqtt.NewClient(o.AddBroker(b.URL()).SetAutoReconnect(false).SetProtocolVersion(4))
	t.Cleanup(func() { client.Disconnect(0) })
	return client, wait(client.Connect())
}

func wait(token mqtt.Token) error {
	if !token.WaitTimeout(patience) {
		return errors.New("no answer")
	}
	return token.Error()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAdmission(t *testing.T) {
	t.Parallel()
	open := start(t, broker.Options{Key: key})
	guarded := start(t, broker.Options{Key: key, Guarded: true})
	for password, admitted := range map[string]bool{
		backhaul.Password(key): true, backhaul.Password(frame.Key{2}): false, "": false,
	} {
		credentials := func() *mqtt.ClientOptions {
			return mqtt.NewClientOptions().SetUsername(backhaul.User).SetPassword(password)
		}
		_, err := connect(t, open, credentials())
		must(t, err)
		_, err = connect(t, guarded, credentials())
		if admitted && err != nil || !admitted && !errors.Is(err, packets.ErrorRefusedNotAuthorised) {
			t.Errorf("password %q: %v", password, err)
		}
	}
	if _, err := connect(t, guarded, mqtt.NewClientOptions()); err == nil {
		t.Error("an anonymous client was admitted")
	}
}

func TestUndeliveredMessagesSurviveARestart(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	got := make(chan string, 1)
	recorder := func() *mqtt.ClientOptions {
		return mqtt.NewClientOptions().SetClientID("recorder").SetCleanSession(false).
			SetDefaultPublishHandler(func(_ mqtt.Client, m mqtt.Message) { got <- string(m.Payload()) })
	}
	first := start(t, broker.Options{Dir: dir})
	subscriber, err := connect(t, first, recorder())
	must(t, err)
	must(t, wait(subscriber.Subscribe("dipper/lab/+/event", 1, nil)))
	subscriber.Disconnect(1000)
	node, err := connect(t, first, mqtt.NewClientOptions())
	must(t, err)
	must(t, wait(node.Publish("dipper/lab/1/event", 1, false, "kept")))
	must(t, first.Close())

	_, err = connect(t, start(t, broker.Options{Dir: dir}), recorder())
	must(t, err)
	select {
	case payload := <-got:
		if payload != "kept" {
			t.Errorf("got %q", payload)
		}
	case <-time.After(patience):
		t.Error("the message was lost")
	}
}

func TestABusyPortIsNamed(t *testing.T) {
	t.Parallel()
	taken := strings.TrimPrefix(start(t, broker.Options{}).URL(), "tcp://")
	if _, err := broker.Start(broker.Options{Listen: taken}); err == nil || !strings.Contains(err.Error(), taken) {
		t.Errorf("got %v", err)
	}
}
