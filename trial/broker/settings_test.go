package broker

import (
	"net"
	"testing"

	"github.com/dipper-radio/dipper/agent/frame"
)

// The test opens no socket, so that it can speak of addresses beyond loopback.
func TestOnlyLoopbackIsOpenToAll(t *testing.T) {
	for host, open := range map[string]bool{
		"127.0.0.1": true, "::1": true, "0.0.0.0": false, "::": false, "192.0.2.7": false,
	} {
		address := &net.TCPAddr{IP: net.ParseIP(host)}
		settings, err := Options{Key: frame.Key{1}}.settings(address)
		if err != nil || (settings.Password == "") != open {
			t.Errorf("%s: open should be %v (error %v)", host, open, err)
		}
		if _, err := (Options{}).settings(address); (err == nil) != open {
			t.Errorf("%s without a key: error %v", host, err)
		}
	}
}
