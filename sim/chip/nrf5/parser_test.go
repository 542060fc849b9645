package nrf5_test

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/dipper-radio/dipper/hal/testenv"
	"github.com/dipper-radio/dipper/hal/uart"
)

func checked(message []byte) []byte {
	return binary.LittleEndian.AppendUint32(bytes.Clone(message), crc32.ChecksumIEEE(message))
}

func framed(message []byte) []byte { return uart.AppendFrame(nil, checked(message)) }

// headers lists the kind and tag of each sound message that the firmware has room for.
func headers(wire []byte) (found [][2]byte) {
	const header, longestBody = 2, 34
	var decoder uart.Decoder
	for _, b := range append([]byte{0xC0}, wire...) {
		frame := decoder.Add(b)
		if n := len(frame) - crc32.Size; n >= header && n <= header+longestBody && bytes.Equal(frame, checked(frame[:n])) {
			found = append(found, [2]byte(frame))
		}
	}
	return found
}

// FuzzParser sees what the emulator cannot: an index that is out of bounds but still in RAM. The
// firmware must answer exactly the requests that the driver's decoder finds.
func FuzzParser(f *testing.F) {
	const source = root + "/firmware-bridge"
	imagePath(f, "microbit-v1")
	parser := filepath.Join(f.TempDir(), "parser")
	output, err := exec.Command(testenv.Program(f, "gcc"), "-fsanitize=undefined,bounds-strict", "-fsanitize-undefined-trap-on-error",
		"-DBOARD_nrf52840_dk", "-I", source, source+"/link.c", source+"/request.c", "testdata/parser.c", "-o", parser).CombinedOutput()
	if err != nil {
		f.Fatalf("%v\n%s", err, output)
	}
	for size := range 40 {
		f.Add([]byte("boot\xDB"), append([]byte{byte(size % 6), 0xC0}, bytes.Repeat([]byte{0xDB}, size)...), []byte{})
	}
	f.Add(framed([]byte{1, 1})[1:7], []byte{0x81, 2}, append(framed([]byte{4, 0xDB})[:3], 'x', 0xC0))
	f.Fuzz(func(t *testing.T, before, message, after []byte) {
		wire := slices.Concat(before, framed(message), after)
		run := exec.Command(parser)
		run.Stdin = bytes.NewReader(wire)
		replies, err := run.Output()
		testenv.Must(t, err)
		var want [][2]byte
		for _, request := range headers(wire) {
			if request[0] < 0x40 {
				want = append(want, [2]byte{request[0] | 0x80, request[1]})
			}
		}
		if got := headers(replies); !slices.Equal(got, want) {
			t.Errorf("%x has the replies %x, want %x", wire, got, want)
		}
	})
}
