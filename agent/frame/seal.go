package frame

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/binary"
	"math"

	"github.com/dipper-radio/dipper/agent/prefetch"
	"github.com/dipper-radio/dipper/hal"
)

// Cipher seals and opens the frames of one boot of one node: AES-128-GCM, with the frame's
// counter as the nonce.
type Cipher struct {
	aead cipher.AEAD
	key  Key
	boot BootID
}

// Ciphers lets the nodes of one simulation share the cipher of each node's latest boot, where each
// would otherwise derive a copy. The nil Ciphers shares nothing.
type Ciphers map[NodeID]*Cipher

// Of returns the cipher of a node's boot.
func (c Ciphers) Of(key Key, id NodeID, boot BootID) *Cipher {
	if shared := c[id]; shared != nil && shared.boot == boot && shared.key == key {
		return shared
	}
	block := must(aes.NewCipher(key.Derive("frames", boot[:], 16)))
	return &Cipher{must(cipher.NewGCMWithTagSize(block, tagSize)), key, boot}
}

// Derive makes a secret of up to 32 bytes for one purpose.
func (k Key) Derive(purpose string, salt []byte, size int) []byte {
	return must(hkdf.Key(sha256.New, k[:], salt, "dipper 1 "+purpose, size))
}

// must is for calls that fail only on sizes, which are constant here.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// workspace keeps the buffers that would otherwise be allocated for each frame.
type workspace struct {
	nonce [12]byte
	bytes [hal.MaxFrame]byte
}

func (w *workspace) nonceFor(counter uint32) []byte {
	binary.BigEndian.PutUint32(w.nonce[8:], counter)
	return w.nonce[:]
}

// Sealer seals one node's frames.
type Sealer struct {
	id      NodeID
	boot    BootID
	cipher  *Cipher
	counter uint32
	workspace
}

// NewSealer starts a boot.
func NewSealer(key Key, id NodeID, boot BootID, shared Ciphers) *Sealer {
	s := &Sealer{id: id, boot: boot, cipher: shared.Of(key, id, boot)}
	if shared != nil {
		shared[id] = s.cipher
	}
	return s
}

// Boot is the id under which frames are being sealed.
func (s *Sealer) Boot() BootID { return s.boot }

// Counter is that of the last frame.
func (s *Sealer) Counter() uint32 { return s.counter }

// Footprint lists the memory that some work reads.
func (s *Sealer) Footprint(l *prefetch.List, work prefetch.Work) {
	switch {
	case work.Sends():
		l.Value(s)
		l.Value(&s.cipher.aead)
		l.Behind(s.cipher.aead, 1024)
	case work == prefetch.Learn:
		l.Value(&s.boot)
	}
}

// Seal returns a frame that is valid until the next call. It must fit [hal.MaxFrame].
func (s *Sealer) Seal(kind Kind, to NodeID, stamp, body []byte) []byte {
	if s.counter == math.MaxUint32 {
		// The nonces are used up. To its neighbours the node now looks restarted.
		key := s.cipher.key
		*s = *NewSealer(key, s.id, BootID(key.Derive("next boot", s.boot[:], len(s.boot))), nil)
	}
	s.counter++
	head := append(s.bytes[:0], Version<<versionShift|byte(len(stamp)/2)<<stampShift|byte(kind))
	head = AppendID(AppendID(head, s.id), to)
	head = binary.BigEndian.AppendUint32(head, s.counter)
	if kind == KindBeacon {
		head = append(head, s.boot[:]...)
	}
	plain := append(append(head[len(head):], stamp...), body...)
	return s.cipher.aead.Seal(head, s.nonceFor(s.counter), plain, head)
}

// Opener opens frames. Its zero value is ready.
type Opener struct {
	// The last frame, if it was authentic.
	cipher *Cipher
	sealed []byte

	workspace
}

// Repeats reports whether a frame is the very one that was last opened, and with the same cipher.
// Nodes that share an opener then need not decrypt it again: the Frame that it filled still holds.
func (o *Opener) Repeats(c *Cipher, sealed []byte) bool {
	return c == o.cipher && len(sealed) > 0 && bytes.Equal(sealed, o.sealed)
}

// Open checks a frame whose header was read, and fills f. Its bytes are valid until the next call,
// and must not be changed. The nil cipher opens nothing.
func (o *Opener) Open(f *Frame, c *Cipher, h Header, sealed []byte) (authentic bool) {
	if c == nil {
		return false
	}
	split := h.Kind.clearSize()
	plain, err := c.aead.Open(o.bytes[:0], o.nonceFor(h.Counter), sealed[split:], sealed[:split])
	if o.sealed = o.sealed[:0]; err != nil {
		return false
	}
	o.cipher, o.sealed = c, append(o.sealed, sealed...)
	stamp := stampSize(sealed)
	f.Header, f.Stamp, f.Body = h, plain[:stamp], plain[stamp:]
	return true
}

// Nonce is what a node must echo to prove that it is alive now. Each beacon is a challenge:
// nobody can foresee its tag, so the nonce is 31 bits of that and costs no airtime.
type Nonce uint32

// NonceOf reads a sealed beacon's nonce.
func NonceOf(beacon []byte) Nonce {
	return Nonce(binary.BigEndian.Uint32(beacon[len(beacon)-tagSize:]) >> 1)
}
