package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/dipper-radio/dipper/agent/backhaul"
	"github.com/dipper-radio/dipper/agent/config"
	"github.com/dipper-radio/dipper/agent/daemon"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/input"
	"github.com/dipper-radio/dipper/trial/broker"
)

// The usual ports.
const (
	dashboardPort = 8080
	brokerPort    = 1883
	airPort       = 7447
)

// venue is the flags that testbed and trial share: where a run listens, reports and is kept.
type venue struct {
	broker, keys, listen, network, out string
	brokerPort                         uint16

	// awaited says that nodes will look for the ports that their own files name, so none may move.
	awaited bool
}

func addVenueFlags(cmd *cobra.Command) *venue {
	v, flags := new(venue), cmd.Flags()
	flags.StringVar(&v.broker, "broker", "", "use the MQTT broker at `URL` instead of the embedded one")
	flags.Uint16Var(&v.brokerPort, "broker-port", brokerPort, "the embedded broker's `PORT`; 0 for any free one")
	cmd.MarkFlagsMutuallyExclusive("broker", "broker-port")
	flags.StringVar(&v.keys, "keys", "", "the `DIR` that holds "+config.NetworkKeyFile+" and "+config.OperatorKeyFile)
	flags.StringVar(&v.listen, "listen", "", "serve the dashboard at `HOST[:PORT]`, and all else on that host (default 127.0.0.1)")
	flags.StringVar(&v.network, "network", "", "the network's `NAME` in MQTT topics")
	flags.StringVar(&v.out, "out", "", "keep the run in `DIR` (default a new one under ./runs)")
	return v
}

// settings checks --broker and --network as it would the same keys of a node's file.
func (v *venue) settings(defaultNetwork string) (*config.Node, error) {
	n := &config.Node{Network: cmp.Or(v.network, defaultNetwork), MQTT: config.MQTT{URL: v.broker}}
	err := n.CheckBackhaul()
	if bad, ok := errors.AsType[*input.Error](err); ok {
		bad.Problem = strings.NewReplacer("mqtt.url:", "--broker:", "mqtt.user:", "--broker:", "network:", "--network:").Replace(bad.Problem)
	}
	return n, err
}

func (v *venue) address() (host, port string) {
	host, port, err := net.SplitHostPort(v.listen)
	if err != nil {
		host = cmp.Or(strings.Trim(v.listen, "[]"), "127.0.0.1")
	}
	return host, port
}

func (v *venue) listenForDashboard() (net.Listener, error) {
	host, port := v.address()
	if port == "" {
		return v.listenNear(dashboardPort)
	}
	return listenAt(host, port)
}

// listenNear listens on the host of --listen: at the usual port, or at a free one if that is taken.
func (v *venue) listenNear(usual int) (net.Listener, error) {
	host, _ := v.address()
	listener, err := net.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(usual)))
	if err != nil {
		return listenAt(host, "0")
	}
	return listener, nil
}

func (v *venue) listenForAir() (net.Listener, error) {
	if !v.awaited {
		return v.listenNear(airPort)
	}
	return v.listenForNodes("channel", airPort, "stop the testbed or other program that holds it")
}

func (v *venue) listenForNodes(service string, port int, remedy string) (net.Listener, error) {
	host, _ := v.address()
	address := net.JoinHostPort(host, strconv.Itoa(port))
	listener, err := net.Listen("tcp", address)
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		return nil, &input.Error{Problem: fmt.Sprintf("nodes look for the %s at %s, which is in use", service, address), Remedy: remedy}
	case err != nil:
		return nil, fmt.Errorf("%s: %w", service, err)
	}
	return listener, nil
}

// brokerStays reports whether the embedded broker must have its port or fail.
func (v *venue) brokerStays() bool { return v.awaited || v.brokerPort != brokerPort }

// checkBrokerPort refuses a port that is taken before anything is written.
func (v *venue) checkBrokerPort() error {
	if v.broker != "" || !v.brokerStays() {
		return nil
	}
	listener, err := v.listenForNodes("broker", int(v.brokerPort),
		"stop the Mosquitto or other run that holds it, use that broker with --broker, or give --broker-port and the nodes' mqtt.url another port")
	if err != nil {
		return err
	}
	return listener.Close()
}

func listenAt(host, port string) (net.Listener, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort(host, port))
	if err == nil {
		return listener, nil
	}
	remedy := "give an address of this machine, such as 0.0.0.0:8080 for all of them"
	if errors.Is(err, syscall.EADDRINUSE) {
		remedy = "choose another port"
	}
	return nil, &input.Error{File: "--listen", Problem: err.Error(), Remedy: remedy}
}

// openBroker starts the embedded broker, with its state in a run's directory, unless the settings
// name another. It returns how this machine reaches the broker.
func (v *venue) openBroker(settings config.MQTT, key frame.Key, dir string) (_ backhaul.Broker, stop func() error, err error) {
	stop = func() error { return nil }
	if settings.URL == "" {
		host, _ := v.address()
		options := broker.Options{Listen: net.JoinHostPort(host, fmt.Sprint(v.brokerPort)), Key: key, Dir: filepath.Join(dir, brokerDir)}
		embedded, err := broker.Start(options)
		if err != nil && !v.brokerStays() {
			options.Listen = net.JoinHostPort(host, "0")
			embedded, err = broker.Start(options)
		}
		if err != nil {
			return backhaul.Broker{}, nil, err
		}
		settings.URL, stop = embedded.URL(), embedded.Close
	}
	login, err := daemon.Broker(&settings, key)
	if err != nil {
		return login, nil, fmt.Errorf("broker: %w", errors.Join(err, stop()))
	}
	return login, stop, nil
}

// brokerDir is the embedded broker's place in a run's directory.
const brokerDir = "broker"
