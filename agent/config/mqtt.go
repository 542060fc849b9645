package config

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/url"
	"os"
	"strings"

	"github.com/dipper-radio/dipper/agent/config/yamldoc"
	"github.com/dipper-radio/dipper/agent/input"
)

// MQTT is the broker that a node reports to.
type MQTT struct {
	URL          string       `yaml:"url"` // empty: no broker
	User         string       `yaml:"user"`
	Password     string       `yaml:"password"` // see [MQTT.Secret]
	PasswordFile yamldoc.Path `yaml:"password_file"`

	CA   yamldoc.Path `yaml:"ca"` // see [MQTT.TLS]
	Cert yamldoc.Path `yaml:"cert"`
	Key  yamldoc.Path `yaml:"key"`

	Outbox yamldoc.Bytes `yaml:"outbox" range:"16kB..100GB"` // the most that waits on disk
}

// SetDefaults bounds the outbox.
func (m *MQTT) SetDefaults() { *m = MQTT{Outbox: 64e6} }

// Secret returns the password, from its file if it has one.
func (m *MQTT) Secret() (string, error) {
	if m.PasswordFile == "" {
		return m.Password, nil
	}
	text, err := input.ReadAll(string(m.PasswordFile), maxSecretFile)
	return strings.TrimRight(string(text), "\r\n"), err
}

// TLS loads the certificates. With none named it trusts the system's authorities.
func (m *MQTT) TLS() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if m.CA != "" {
		pem, err := os.ReadFile(string(m.CA))
		if err != nil {
			return nil, input.Unreadable(string(m.CA), err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, &input.Error{File: string(m.CA), Problem: "this file holds no certificate", Remedy: "point mqtt.ca at the authority's certificate in PEM form"}
		}
	}
	if m.Cert != "" {
		pair, err := tls.LoadX509KeyPair(string(m.Cert), string(m.Key))
		if err != nil {
			return nil, &input.Error{File: string(m.Cert), Problem: err.Error(), Remedy: "point mqtt.cert and mqtt.key at a matching pair in PEM form"}
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

var brokerSchemes = map[string]struct {
	port      string
	encrypted bool
}{
	"tcp": {"1883", false}, "mqtt": {"1883", false}, "ws": {"80", false},
	"ssl": {"8883", true}, "tls": {"8883", true}, "mqtts": {"8883", true}, "wss": {"443", true},
}

// checkMQTT also gives the URL its port, and moves a password out of it, where logs would show it.
// CheckBackhaul checks the network's name and the broker, which may also come from flags, and
// moves any login out of the URL.
func (n *Node) CheckBackhaul() error { return cmp.Or(n.checkNames(), n.checkMQTT()) }

func (n *Node) checkMQTT() error {
	m := &n.MQTT
	if m.URL == "" {
		return nil
	}
	address, err := url.Parse(m.URL)
	if err == nil && address.Port() == "" {
		address.Host = net.JoinHostPort(address.Hostname(), brokerSchemes[address.Scheme].port)
	}
	if err != nil || address.Hostname() == "" || brokerSchemes[address.Scheme].port == "" || !isAddress(address.Host) {
		return n.Source.Blame("mqtt.url", "this is not a broker's address", "write it like tcp://HOST:1883, or tls://HOST:8883")
	}
	if user := address.User; user != nil {
		if m.User != "" || m.Password != "" {
			return n.Source.Blame("mqtt.url", "the login is given twice", "take it out of the URL")
		}
		m.User = user.Username()
		m.Password, _ = user.Password()
		address.User = nil
	}
	m.URL = address.String()
	switch {
	case m.Password != "" && m.PasswordFile != "":
		return n.Source.Blame("mqtt.password_file", "the password is given twice", "keep either password or password_file")
	case m.User == "" && (m.Password != "" || m.PasswordFile != ""):
		return n.Source.Blame("mqtt.user", "MQTT sends no password without a user", "add one")
	case (m.Cert == "") != (m.Key == ""):
		return n.Source.Blame("mqtt", "cert and key go together", "give both")
	case (m.CA != "" || m.Cert != "") && !brokerSchemes[address.Scheme].encrypted:
		return n.Source.Blame("mqtt.url", "this connection would ignore the certificates and not be encrypted", "start the URL with tls://")
	default:
		return nil
	}
}
