package backhaul_test

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dipper-radio/dipper/agent/backhaul"
	"github.com/dipper-radio/dipper/agent/backhaul/mosquitto"
	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/hal/testenv"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func connect(t *testing.T, broker backhaul.Broker, box *backhaul.Outbox) *backhaul.Link {
	link := backhaul.Connect(backhaul.LinkConfig{
		Broker: broker, Network: "net", Outbox: box,
		Nodes:  []event.Status{{Node: 1, Boot: "a", Radio: event.Real}},
		Listen: []event.Topic{{Network: "net", Node: 1, Leaf: event.CommandLeaf}},
	})
	t.Cleanup(link.Close)
	return link
}

func running(t *testing.T) (backhaul.Broker, *mosquitto.Subscriber) {
	broker := backhaul.Broker{URL: mosquitto.New(t).Start().URL()}
	return broker, mosquitto.Subscribe(t, broker, "dipper/#")
}

// seen returns one boot's records by seq, without repeats.
func seen(sub *mosquitto.Subscriber, boot event.Boot) map[uint64]event.Record {
	records := map[uint64]event.Record{}
	for _, payload := range sub.Payloads("/event") {
		if bytes.Contains(payload, []byte(`"boot":"`+boot+`"`)) {
			record := must(event.Decode(payload))
			records[record.Seq] = record
		}
	}
	return records
}

func awaitRecords(t *testing.T, sub *mosquitto.Subscriber, boot event.Boot, count int) {
	t.Helper()
	testenv.Eventually(t, "the last record arrives", func() bool { return seen(sub, boot)[uint64(count)].Event != nil })
	if got := len(seen(sub, boot)); got != count {
		t.Fatalf("%d of boot %s's %d records arrived", got, boot, count)
	}
}

func awaitStatus(t *testing.T, sub *mosquitto.Subscriber, online bool) {
	t.Helper()
	testenv.Eventually(t, "the status changes", func() bool {
		var status event.Status
		all := sub.Payloads("/1/status")
		return len(all) > 0 && json.Unmarshal(all[len(all)-1], &status) == nil &&
			status == event.Status{V: 1, Node: 1, Boot: "a", Radio: event.Real, Online: online}
	})
}

func TestNoGapWhenTheBrokerIsLateAndThenKilled(t *testing.T) {
	t.Parallel()
	server := mosquitto.New(t)
	broker := backhaul.Broker{URL: server.URL()}
	box := backhaul.NewOutbox(backhaul.OutboxConfig{Dir: t.TempDir()})
	t.Cleanup(box.Close)
	link := connect(t, broker, box)
	add(box, 1, "a", 600)
	testenv.Eventually(t, "an attempt fails", func() bool { return !errors.Is(link.Fault(), backhaul.ErrOffline) })

	server.Start()
	sub := mosquitto.Subscribe(t, broker, "dipper/#")
	testenv.Eventually(t, "the backlog is under way", func() bool { return len(sub.Payloads("/event")) > 100 })
	server.Kill()
	add(box, 1, "a", 100)
	server.Start()
	awaitRecords(t, sub, "a", 700)
	awaitStatus(t, sub, true)
}

func TestRestartSendsOnlyWhatIsUnsent(t *testing.T) {
	t.Parallel()
	broker, sub := running(t)
	config := backhaul.OutboxConfig{Dir: t.TempDir()}
	box := backhaul.NewOutbox(config)
	link := connect(t, broker, box)
	add(box, 1, "a", 10)
	awaitRecords(t, sub, "a", 10)
	link.Close()
	awaitStatus(t, mosquitto.Subscribe(t, broker, "dipper/#"), false)
	add(box, 1, "a", 5)
	box.Close()

	// A power failure cuts the last record short.
	file := must(filepath.Glob(filepath.Join(config.Dir, "*.jsonl")))[0]
	if err := os.Truncate(file, must(os.Stat(file)).Size()-20); err != nil {
		t.Fatal(err)
	}
	box = backhaul.NewOutbox(config)
	t.Cleanup(box.Close)
	add(box, 1, "b", 3)
	connect(t, broker, box)
	awaitRecords(t, sub, "b", 3)
	awaitRecords(t, sub, "a", 14)
	if got := len(sub.Payloads("/event")); got != 17 {
		t.Errorf("%d messages carried 17 records", got)
	}

	late := mosquitto.Subscribe(t, broker, "dipper/#")
	box.Resend("a", 4, 6)
	box.Resend("gone", 1, 100)
	add(box, 1, "b", 1)
	testenv.Eventually(t, "the new record arrives", func() bool { return len(seen(late, "b")) == 1 })
	if got := slices.Sorted(maps.Keys(seen(late, "a"))); !slices.Equal(got, []uint64{4, 5, 6}) {
		t.Errorf("asked for 4 to 6 again, and got %v", got)
	}
}

func TestFullOutboxResumesAndReportsItsLosses(t *testing.T) {
	t.Parallel()
	broker, sub := running(t)
	box := backhaul.NewOutbox(backhaul.OutboxConfig{Dir: t.TempDir(), Limit: 16e3})
	t.Cleanup(box.Close)
	add(box, 1, "a", 1000)
	connect(t, broker, box)
	accountedFor := func(want uint64) func() bool {
		return func() bool {
			kept, lost := tally(slices.Collect(maps.Values(seen(sub, "a"))))
			return kept+lost == want
		}
	}
	testenv.Eventually(t, "every event is sent or reported lost", accountedFor(1000))
	lost := box.Backlog().Lost
	for i := range uint64(10) { // several times the limit in all
		add(box, 1, "a", 30)
		testenv.Eventually(t, "the new events arrive", accountedFor(1030+30*i))
	}
	if now := box.Backlog().Lost; now != lost {
		t.Errorf("%d more were lost with the broker keeping up", now-lost)
	}
	awaitRecords(t, sub, "a", len(seen(sub, "a")))
}

func TestOneLinkServesHundredsOfNodes(t *testing.T) {
	t.Parallel()
	broker, sub := running(t)
	box := backhaul.NewOutbox(backhaul.OutboxConfig{})
	config := backhaul.LinkConfig{Broker: broker, Network: "net", Outbox: box}
	for node := frame.NodeID(1); node <= 300; node++ {
		config.Nodes = append(config.Nodes, event.Status{Node: node, Boot: "a", Radio: event.Real})
	}
	link := backhaul.Connect(config)
	testenv.Eventually(t, "all are online", func() bool { return len(sub.Payloads("/status")) == 300 })
	for _, node := range config.Nodes {
		add(box, node.Node, node.Boot, 2)
	}
	testenv.Eventually(t, "all have reported", func() bool { return len(sub.Payloads("/event")) == 600 })
	link.Close()
	awaitStatus(t, sub, false)
	if last := must(event.Decode(sub.Payloads("dipper/net/300/event")[1])); last.Node != 300 || last.Seq != 2 {
		t.Errorf("node 300's second record is %+v", last)
	}
}

func TestCommandsArriveWithTheirRetainedFlag(t *testing.T) {
	t.Parallel()
	broker, sub := running(t)
	host, port, _ := net.SplitHostPort(strings.TrimPrefix(broker.URL, "tcp://"))
	command := func(args ...string) {
		args = append(args, "-h", host, "-p", port, "-q", "1", "-t", "dipper/net/1/command")
		must(exec.Command(testenv.Program(t, "mosquitto_pub"), args...).CombinedOutput())
	}
	command("-r", "-m", "old")
	link := connect(t, broker, backhaul.NewOutbox(backhaul.OutboxConfig{}))
	awaitStatus(t, sub, true)
	command("-m", "new")
	if old, fresh := <-link.Messages(), <-link.Messages(); !old.Retained || fresh.Retained || string(fresh.Payload) != "new" {
		t.Errorf("got %+v and %+v", old, fresh)
	}
	if err := link.Publish(t.Context(), event.Topic{Network: "net", Node: 1, Leaf: event.ReplyLeaf}, []byte("done")); err != nil {
		t.Fatal(err)
	}
	testenv.Eventually(t, "the reply arrives", func() bool { return len(sub.Payloads("/reply")) == 1 })
}

func TestTLSAndPassword(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{IPAddresses: []net.IP{{127, 0, 0, 1}}, NotAfter: time.Now().Add(time.Hour)}
	certificate := must(x509.CreateCertificate(rand.Reader, template, template, public, private))
	for name, der := range map[string][]byte{"CERTIFICATE": certificate, "PRIVATE KEY": must(x509.MarshalPKCS8PrivateKey(private))} {
		if err := os.WriteFile(filepath.Join(dir, name[:4]), pem.EncodeToMemory(&pem.Block{Type: name, Bytes: der}), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	must(exec.Command(testenv.Program(t, "mosquitto_passwd"), "-b", "-c", dir+"/users", "ann", "secret").CombinedOutput())
	server := mosquitto.New(t, "certfile "+dir+"/CERT", "keyfile "+dir+"/PRIV", "password_file "+dir+"/users").Start()
	trusted := x509.NewCertPool()
	trusted.AddCert(must(x509.ParseCertificate(certificate)))
	good := backhaul.Broker{URL: "ssl://" + server.Address, Username: "ann", Password: "secret", TLS: &tls.Config{RootCAs: trusted}}

	box := backhaul.NewOutbox(backhaul.OutboxConfig{})
	add(box, 1, "a", 3)
	wrongPassword, stranger := good, good
	wrongPassword.Password, stranger.TLS = "guess", nil
	for complaint, broker := range map[string]backhaul.Broker{"not Authorized": wrongPassword, "certificate": stranger} {
		link := connect(t, broker, box)
		testenv.Eventually(t, "the link says "+complaint, func() bool { return strings.Contains(link.Fault().Error(), complaint) })
		link.Close()
	}
	sub := mosquitto.Subscribe(t, good, "dipper/#")
	connect(t, good, box)
	awaitRecords(t, sub, "a", 3)
}
