package config

import (
	"crypto/tls"
	"crypto/x509"
	"os"
	"strings"

	"github.com/dipper-radio/dipper/agent/input"
)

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
