package message

import (
	"bytes"
	"testing"

	"github.com/dipper-radio/dipper/agent/mesh"
)

// FuzzPackets gives an assembler two packets of any bytes.
func FuzzPackets(f *testing.F) {
	f.Add(packet{kind: fragment, id: 1, count: 2, data: []byte("a")}.encode(), packet{kind: question, id: 1, index: 1, count: 2}.encode())
	f.Add(packet{kind: fragment, id: 1, count: 2}.encode(), packet{kind: question, id: 1, index: 200, count: 255}.encode())
	f.Add(packet{kind: receipt, data: []byte{1}}.encode(), []byte{byte(question), 0, 0, 0, 0})
	f.Fuzz(func(t *testing.T, first, second []byte) {
		a := newAssembler(&Inbox{})
		for _, b := range [][]byte{first, second} {
			p, ok := decode(b)
			if ok && !bytes.Equal(p.encode(), b) {
				t.Errorf("%x came back as %x", b, p.encode())
			}
			if ok && p.kind.carriesData() {
				a.take(mesh.Delivery{}, p)
			}
		}
		if size := len(a.inbox.ring[0].Data); size > MaxSize {
			t.Errorf("delivered %d bytes", size)
		}
	})
}
