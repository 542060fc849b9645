package ping

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/hal"
)

func FuzzReply(f *testing.F) {
	trail := []frame.Hop{{Node: 1, Level: 70}, {Node: 2}}
	f.Add(reply{id: 1, hops: 2, trail: trail, position: &hal.Position{X: 1}}.encode(frame.MaxPayload))
	f.Add(reply{id: 1, hops: 2, trail: trail}.encode(replyHeader + hopSize))
	f.Add(encodeRequest(1, 20))
	f.Fuzz(func(t *testing.T, b []byte) {
		decodeRequest(b)
		r, ok := decodeReply(b)
		if !ok {
			return
		}
		if again, ok := decodeReply(r.encode(len(b))); !ok || !reflect.DeepEqual(r, again) {
			t.Errorf("%+v came back as %+v", r, again)
		}
		if _, err := json.Marshal(Result{There: r.position, Out: path(r.trail, 1)}); err != nil {
			t.Error(err)
		}
	})
}
