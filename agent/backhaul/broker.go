package backhaul

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net/url"
	"time"

	mqtt "github.com/eclipse/paho.mqtt.golang"
)

const (
	keepAlive   = 15 * time.Second
	patience    = 10 * time.Second // for any one answer from the broker
	maxIncoming = 4 << 20
)

// Broker is where an MQTT broker is, and how to be let in.
type Broker struct {
	URL      string
	Username string
	Password string
	TLS      *tls.Config // used if the URL's scheme asks for it
}

// String is the URL without any password in it.
func (b Broker) String() string {
	address, err := url.Parse(b.URL)
	if err != nil {
		return "an invalid URL"
	}
	return address.Redacted()
}

// Options sets up a client for one connection. It does not reconnect by itself, because only then
// does a completed token prove that the broker has the message.
func (b Broker) Options() *mqtt.ClientOptions {
	return mqtt.NewClientOptions().
		AddBroker(b.URL).SetUsername(b.Username).SetPassword(b.Password).SetTLSConfig(b.TLS).
		SetLogger(slog.New(slog.DiscardHandler)). // its default formats debug lines only to drop them
		SetProtocolVersion(4).SetAutoReconnect(false).SetMaxIncomingPacketSize(maxIncoming).
		SetKeepAlive(keepAlive).SetPingTimeout(patience).SetConnectTimeout(patience).SetWriteTimeout(patience)
}

var errSilent = errors.New("the broker does not answer")

// Await waits a bounded time for the broker's answer to a request.
func Await(ctx context.Context, token mqtt.Token) error {
	select {
	case <-token.Done():
		return token.Error()
	case <-time.After(2 * patience):
		return errSilent
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
