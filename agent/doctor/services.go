package doctor

import (
	"context"
	"crypto/rand"
	"crypto/x509"
	"errors"
	"log/slog"
	"net"
	"strings"

	mqtt "github.com/eclipse/paho.mqtt.golang"
	"github.com/eclipse/paho.mqtt.golang/packets"

	"github.com/dipper-radio/dipper/agent/backhaul"
	"github.com/dipper-radio/dipper/agent/daemon"
	"github.com/dipper-radio/dipper/agent/gps"
)

func (e *exam) checkGPS(ctx context.Context) {
	address := e.Node.Position.GPSD
	if address == "" {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		e.failed("gps", err, "install and start gpsd, or correct position.gpsd")
		return
	}
	_ = conn.Close() // nothing was written

	var fix *gps.Fix
	gps.Watch(ctx, address, slog.New(slog.DiscardHandler), func(found gps.Fix) { fix = &found; cancel() })
	if fix != nil {
		e.ok("gps", "at %.5f, %.5f", fix.Latitude, fix.Longitude)
		return
	}
	e.warn("gps", "gpsd has no position", "give the antenna a view of the sky for some minutes, and check DEVICES in /etc/default/gpsd")
	if strings.Contains(e.Host.text("/etc/default/gpsd"), "/dev/serial0") {
		e.checkUART("gps", "/dev/serial0")
	}
}

func (e *exam) checkBroker(ctx context.Context) {
	switch {
	case e.Node.MQTT.URL == "":
		e.ok("broker", "none is set, so events stay on this node")
	case e.status != nil && e.status.Backhaul.Connected:
		e.ok("broker", "the agent is connected to %s", e.status.Backhaul.Broker)
	case e.key != nil:
		e.tryBroker(ctx)
	}
}

func (e *exam) tryBroker(ctx context.Context) {
	broker, err := daemon.Broker(&e.Node.MQTT, *e.key)
	if err == nil {
		// An id of its own leaves the agent's session alone.
		client := mqtt.NewClient(broker.Options().SetClientID("doctor-" + rand.Text()[:12]).SetConnectTimeout(patience))
		if err = backhaul.Await(ctx, client.Connect()); err == nil {
			client.Disconnect(100)
			e.ok("broker", "%s admits this node", broker)
			return
		}
	}
	e.failed("broker", err, brokerRemedy(err))
}

func brokerRemedy(err error) string {
	lookup, _ := errors.AsType[*net.DNSError](err)
	invalid, isInvalid := errors.AsType[x509.CertificateInvalidError](err)
	_, untrusted := errors.AsType[x509.UnknownAuthorityError](err)
	_, misnamed := errors.AsType[x509.HostnameError](err)
	switch {
	case lookup != nil:
		return "put the broker's IP address in mqtt.url; Dipper does not look up .local names"
	case isInvalid && invalid.Reason == x509.Expired:
		return "check this machine's date, which a Pi forgets when it is off, and then the certificate's"
	case untrusted:
		return "point mqtt.ca at the certificate of the broker's authority"
	case misnamed:
		return "put the name that the broker's certificate has in mqtt.url"
	case errors.Is(err, packets.ErrorRefusedNotAuthorised), errors.Is(err, packets.ErrorRefusedBadUsernameOrPassword):
		return "check mqtt.user and the password; Dipper's own broker needs --keys with this network's directory"
	default:
		return "start the broker ('dipper trial --listen 0.0.0.0' has one), or correct mqtt.url; until then events wait on this node"
	}
}
