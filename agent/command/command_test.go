package command_test

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"reflect"
	"testing"

	"github.com/dipper-radio/dipper/agent/command"
)

var (
	operator = ed25519.NewKeyFromSeed(bytes.Repeat([]byte{1}, ed25519.SeedSize))
	stranger = ed25519.NewKeyFromSeed(bytes.Repeat([]byte{2}, ed25519.SeedSize))
	node     = command.Address{Network: "lab", Node: 7, Boot: "b"}
	genuine  = command.Command{V: command.Version, Address: node, Serial: 5, Abandon: "<plan> & \u2028"}
)

func gate() *command.Gate {
	return &command.Gate{Address: node, Operator: operator.Public().(ed25519.PublicKey)}
}

func signed(tb testing.TB, key ed25519.PrivateKey, to command.Address, serial uint64) []byte {
	c := genuine
	c.Address, c.Serial = to, serial
	message, err := command.Sign(key, c)
	if err != nil {
		tb.Fatal(err)
	}
	return message
}

func TestACommandIsObeyedOnceByOneBoot(t *testing.T) {
	g := gate()
	for _, c := range []struct {
		name     string
		message  []byte
		retained bool
		want     error
	}{
		{"retained", signed(t, operator, node, 5), true, command.ErrRetained},
		{"a stranger's", signed(t, stranger, node, 99), false, command.ErrUnsigned},
		{"unsigned", []byte(`{"command":{"v":1,"network":"lab","node":7,"boot":"b","serial":99}}`), false, command.ErrUnsigned},
		{"another network's", signed(t, operator, command.Address{Network: "field", Node: 7, Boot: "b"}, 99), false, command.ErrReplayed},
		{"another node's", signed(t, operator, command.Address{Network: "lab", Node: 8, Boot: "b"}, 99), false, command.ErrReplayed},
		{"an earlier boot's", signed(t, operator, command.Address{Network: "lab", Node: 7, Boot: "a"}, 99), false, command.ErrReplayed},
		{"genuine", signed(t, operator, node, 5), false, nil},
		{"replayed", signed(t, operator, node, 5), false, command.ErrReplayed},
		{"overtaken", signed(t, operator, node, 4), false, command.ErrReplayed},
		{"the next", signed(t, operator, node, 6), false, nil},
	} {
		if _, err := g.Admit(c.message, c.retained); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", c.name, err, c.want)
		}
	}
	if _, err := (&command.Gate{Address: node}).Admit(signed(t, operator, node, 5), false); !errors.Is(err, command.ErrNoOperator) {
		t.Errorf("with no operator: got %v", err)
	}
}

func FuzzAdmit(f *testing.F) {
	f.Add(signed(f, operator, node, genuine.Serial))
	f.Fuzz(func(t *testing.T, message []byte) {
		if c, err := gate().Admit(message, false); err == nil && !reflect.DeepEqual(c, genuine) {
			t.Errorf("admitted %+v", c)
		}
	})
}
