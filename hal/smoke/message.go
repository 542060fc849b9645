package smoke

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
)

// magic begins every frame of the test. Its last byte is the version.
const magic = "smoke\x01"

type kind uint8

const (
	hello kind = iota + 1
	probe
	echo
	done
)

// header follows the magic. The rest of a frame is a pattern that the header determines.
type header struct {
	Kind     kind
	From, To uint32 // drawn for each run
	Number   uint8  // of the probe, from 1
	Echoed   uint8  // probes so far, as the caller counts them
}

var shortest = len(magic) + binary.Size(header{})

func (h header) frame(size int) []byte {
	frame, _ := binary.Append([]byte(magic), binary.BigEndian, h) // it fails only on types of no fixed size
	var seed [32]byte
	copy(seed[:], frame)
	pattern := make([]byte, max(0, size-len(frame)))
	_, _ = rand.NewChaCha8(seed).Read(pattern) // never fails
	return append(frame, pattern...)
}

// parse reports whether a frame belongs to a smoke test, and whether it is as it was sent.
func parse(frame []byte) (h header, ours, intact bool) {
	rest, ours := bytes.CutPrefix(frame, []byte(magic))
	if !ours {
		return h, false, false
	}
	_, err := binary.Decode(rest, binary.BigEndian, &h)
	return h, true, err == nil && bytes.Equal(frame, h.frame(len(frame)))
}
