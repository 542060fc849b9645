package config

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/input"
)

// The usual names of the key files.
const (
	NetworkKeyFile  = "network.key"
	OperatorKeyFile = "operator.key"
)

// A key file is one line: the key's kind, the format's version and 32 bytes in hexadecimal.
const (
	networkKind   = "dipper-network-key"
	operatorKind  = "dipper-operator-key"
	keyVersion    = "v1"
	maxSecretFile = 64e3
)

// NewNetworkKey draws a key for a new network.
func NewNetworkKey() (key frame.Key) {
	rand.Read(key[:])
	return key
}

// ReadNetworkKey reads the key that all nodes share.
func ReadNetworkKey(path string) (frame.Key, error) { return readKey(path, networkKind) }

// WriteNetworkKey makes a file that only its owner can read. It never replaces one.
func WriteNetworkKey(path string, key frame.Key) error { return writeKey(path, networkKind, key[:]) }

// NewOperatorKey draws a key for signing commands.
func NewOperatorKey() ed25519.PrivateKey {
	seed := NewNetworkKey()
	return ed25519.NewKeyFromSeed(seed[:])
}

// ReadOperatorKey reads the key that signs commands.
func ReadOperatorKey(path string) (ed25519.PrivateKey, error) {
	seed, err := readKey(path, operatorKind)
	if err != nil {
		return nil, err
	}
	return ed25519.NewKeyFromSeed(seed[:]), nil
}

// WriteOperatorKey makes a file that only its owner can read. It never replaces one.
func WriteOperatorKey(path string, key ed25519.PrivateKey) error {
	return writeKey(path, operatorKind, key.Seed())
}

// Fingerprint lets people compare network keys without showing them.
func Fingerprint(key frame.Key) string {
	sum := sha256.Sum256(append([]byte("dipper fingerprint "), key[:]...))
	return fmt.Sprintf("%x-%x-%x", sum[:2], sum[2:4], sum[4:6])
}

// PublicKey is the half of the operator's key that nodes hold.
type PublicKey ed25519.PublicKey

// PublicHalf returns what a node needs to check an operator's signature.
func PublicHalf(key ed25519.PrivateKey) PublicKey { return PublicKey(key.Public().(ed25519.PublicKey)) }

// The prefix keeps a secret from being pasted, unnoticed, where the public half belongs.
const publicPrefix = "ed25519:"

// MarshalText implements [encoding.TextMarshaler].
func (k PublicKey) MarshalText() ([]byte, error) {
	return hex.AppendEncode([]byte(publicPrefix), k), nil
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (k *PublicKey) UnmarshalText(text []byte) error {
	digits, prefixed := strings.CutPrefix(string(text), publicPrefix)
	key, err := hex.DecodeString(digits)
	if !prefixed || err != nil || len(key) != ed25519.PublicKeySize {
		return errors.New("this is not a public key; copy the value, which starts with " + publicPrefix + ", from another node's file")
	}
	*k = key
	return nil
}

func readKey(path, kind string) (key [32]byte, err error) {
	const remedy = "copy it again from where the network was started, or start one with 'dipper init'"
	text, err := input.ReadAll(path, maxSecretFile)
	if unreadable, ok := errors.AsType[*input.Error](err); ok {
		return key, &input.Error{File: path, Problem: unreadable.Problem, Remedy: remedy}
	}
	words := strings.Fields(string(text))
	switch {
	case len(words) < 2 || words[0] != kind:
		return key, &input.Error{File: path, Problem: "this file does not start with " + kind, Remedy: remedy}
	case words[1] != keyVersion:
		return key, &input.Error{File: path, Problem: "this key's format is not " + keyVersion, Remedy: "use the version of Dipper that wrote it"}
	}
	secret, err := hex.DecodeString(strings.Join(words[2:], ""))
	if err != nil || len(secret) != len(key) {
		return key, &input.Error{File: path, Problem: "the key is damaged or cut short", Remedy: remedy}
	}
	return [32]byte(secret), nil
}

func writeKey(path, kind string, secret []byte) error {
	return WriteNew(path, fmt.Appendf(nil, "%s %s %x\n", kind, keyVersion, secret), 0o600)
}

// WriteNew puts a file on the disk. It never replaces one.
func WriteNew(path string, content []byte, mode os.FileMode) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		_ = os.Remove(path) // half a file would block the next attempt
	}
	return err
}
