package smoke

import (
	"slices"
	"testing"
)

func FuzzParse(f *testing.F) {
	f.Add(header{Kind: probe, From: 1, To: 3, Number: 2}.frame(64))
	f.Add([]byte(magic))
	f.Fuzz(func(t *testing.T, frame []byte) {
		if _, _, intact := parse(frame); !intact || len(frame) == shortest {
			return
		}
		changed := slices.Clone(frame)
		changed[len(changed)-1]++
		if _, ours, intact := parse(changed); !ours || intact {
			t.Errorf("%x and %x both pass", frame, changed)
		}
	})
}
