package config_test

import (
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dipper-radio/dipper/agent/config"
	"github.com/dipper-radio/dipper/agent/config/yamldoc"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/input"
)

func TestNetworkKeyIsPrivateAndNeverReplaced(t *testing.T) {
	path, key := filepath.Join(t.TempDir(), config.NetworkKeyFile), config.NewNetworkKey()
	if err := config.WriteNetworkKey(path, key); err != nil {
		t.Fatal(err)
	}
	other := config.NewNetworkKey()
	if err := config.WriteNetworkKey(path, other); !errors.Is(err, os.ErrExist) {
		t.Errorf("a second write gave %v", err)
	}
	if got, err := config.ReadNetworkKey(path); err != nil || got != key {
		t.Errorf("the key did not read back: %v", err)
	}
	if info, _ := os.Stat(path); info.Mode().Perm() != 0o600 {
		t.Errorf("its mode is %v", info.Mode())
	}
	if config.Fingerprint(key) == config.Fingerprint(other) {
		t.Error("two keys share a fingerprint")
	}
	_, err := config.ReadOperatorKey(path)
	wantError(t, err, "does not start with dipper-operator-key")
}

func TestOperatorKeySignsForItsPublicHalf(t *testing.T) {
	path, key := filepath.Join(t.TempDir(), config.OperatorKeyFile), config.NewOperatorKey()
	writeErr := config.WriteOperatorKey(path, key)
	again, err := config.ReadOperatorKey(path)
	if err := errors.Join(writeErr, err); err != nil {
		t.Fatal(err)
	}
	if !ed25519.Verify(ed25519.PublicKey(config.PublicHalf(key)), nil, ed25519.Sign(again, nil)) {
		t.Error("the signature does not verify")
	}
}

func TestDamagedKeysAreRefusedWithoutBeingShown(t *testing.T) {
	digits := strings.Repeat("ab", 32)
	for text, want := range map[string]string{
		"":                                    "does not start with",
		digits:                                "does not start with",
		"dipper-network-key v2 " + digits:     "format is not v1",
		"dipper-network-key v1 " + digits[2:]: "cut short",
	} {
		_, err := config.ReadNetworkKey(write(t, text))
		if wantError(t, err, want); err != nil && strings.Contains(err.Error(), "abab") {
			t.Errorf("%v shows the key", err)
		}
	}
	if key, err := config.ReadNetworkKey(write(t, "\ufeffdipper-network-key v1 "+digits+"\r\n")); err != nil || key[31] != 0xAB {
		t.Errorf("a key saved by Notepad: %v", err)
	}
}

func FuzzKeys(f *testing.F) {
	digits := strings.Repeat("ab", 32)
	f.Add("dipper-network-key v1 " + digits + "\n")
	f.Add("ed25519:" + digits)
	f.Fuzz(func(t *testing.T, text string) {
		key, err := config.ReadNetworkKey(write(t, text))
		if _, explained := errors.AsType[*input.Error](err); err != nil && (!explained || key != frame.Key{}) {
			t.Errorf("got %x, %v", key, err)
		}
		var public config.PublicKey
		if public.UnmarshalText([]byte(text)) == nil {
			if again, _ := public.MarshalText(); !strings.EqualFold(string(again), text) {
				t.Errorf("%q reads as %s", text, again)
			}
		}
	})
}

func TestMQTTFiles(t *testing.T) {
	server := httptest.NewTLSServer(http.NotFoundHandler())
	defer server.Close()
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	m := config.MQTT{CA: yamldoc.Path(write(t, string(authority))), PasswordFile: yamldoc.Path(write(t, "pass word \r\n"))}
	if password, err := m.Secret(); err != nil || password != "pass word " {
		t.Errorf("the password is %q, %v", password, err)
	}
	trust, err := m.TLS()
	if err != nil {
		t.Fatal(err)
	}
	response, err := (&http.Client{Transport: &http.Transport{TLSClientConfig: trust}}).Get(server.URL)
	if err != nil {
		t.Fatal(err)
	}
	response.Body.Close()
	m.CA = m.PasswordFile
	_, err = m.TLS()
	wantError(t, err, "holds no certificate")
}
