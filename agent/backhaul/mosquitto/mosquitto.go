// Package mosquitto runs a real Mosquitto on loopback, for tests.
package mosquitto

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	mqtt "github.com/eclipse/paho.mqtt.golang"

	"github.com/dipper-radio/dipper/agent/backhaul"
	"github.com/dipper-radio/dipper/hal/testenv"
)

// Broker keeps its port when it is killed and started again, and nothing else.
type Broker struct {
	Address string

	tb      testing.TB
	config  string
	process *exec.Cmd
}

// New prepares a broker without starting it. It admits anyone unless lines of configuration are given.
func New(tb testing.TB, settings ...string) *Broker {
	tb.Helper()
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		tb.Fatal(err)
	}
	defer free.Close()
	self, err := user.Current()
	if err != nil {
		tb.Fatal(err)
	}
	if len(settings) == 0 {
		settings = []string{"allow_anonymous true"}
	}
	b := &Broker{Address: free.Addr().String(), tb: tb, config: filepath.Join(tb.TempDir(), "mosquitto.conf")}
	text := fmt.Sprintf("user %s\nset_tcp_nodelay true\nlistener %d 127.0.0.1\n%s\n", self.Username, free.Addr().(*net.TCPAddr).Port, strings.Join(settings, "\n"))
	if err := os.WriteFile(b.config, []byte(text), 0o600); err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(b.Kill)
	return b
}

// URL is the broker's address for plain TCP.
func (b *Broker) URL() string { return "tcp://" + b.Address }

// Start returns once the broker listens.
func (b *Broker) Start() *Broker {
	b.tb.Helper()
	b.process = exec.Command(testenv.Program(b.tb, "mosquitto"), "-c", b.config)
	if err := b.process.Start(); err != nil {
		b.tb.Fatal(err)
	}
	testenv.Eventually(b.tb, "Mosquitto listens", func() bool {
		conn, err := net.Dial("tcp", b.Address)
		return err == nil && conn.Close() == nil
	})
	return b
}

// Kill ends the broker with no warning to anyone.
func (b *Broker) Kill() {
	if b.process != nil {
		_ = b.process.Process.Kill()
		_ = b.process.Wait()
		b.process = nil
	}
}

// Subscriber collects messages. Like mosquitto_sub it reconnects, and has no lasting session.
type Subscriber struct {
	mu       sync.Mutex
	messages []mqtt.Message
}

// Subscribe returns once a running broker has accepted the filter.
func Subscribe(tb testing.TB, broker backhaul.Broker, filter string) *Subscriber {
	tb.Helper()
	s, subscribed := &Subscriber{}, make(chan struct{})
	announce := sync.OnceFunc(func() { close(subscribed) })
	client := mqtt.NewClient(broker.Options().SetAutoReconnect(true).SetMaxReconnectInterval(100 * time.Millisecond).
		SetOnConnectHandler(func(client mqtt.Client) {
			<-client.Subscribe(filter, 1, s.add).Done()
			announce()
		}))
	if err := backhaul.Await(tb.Context(), client.Connect()); err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { client.Disconnect(0) })
	<-subscribed
	return s
}

func (s *Subscriber) add(_ mqtt.Client, m mqtt.Message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.messages = append(s.messages, m)
}

// Payloads returns what has come so far on the topics with a suffix.
func (s *Subscriber) Payloads(suffix string) (payloads [][]byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, m := range s.messages {
		if strings.HasSuffix(m.Topic(), suffix) {
			payloads = append(payloads, m.Payload())
		}
	}
	return payloads
}
