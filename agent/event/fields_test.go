package event_test

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/hal"
)

// Whatever stats a node can write come back as the standard decoder would give them.
func FuzzDecodeFields(f *testing.F) {
	seed, _ := json.Marshal(&event.Stats{
		State: "jammed", Noise: event.Level(-97.5), Position: &hal.Position{X: 1e-7, Y: -3e21}, FramesSent: 1 << 63,
		Links: []event.Link{{Neighbor: 2, In: 0.1}, {Neighbor: 65534, Jammed: true}}, Routes: []event.Route{},
	})
	f.Add(seed)
	f.Add([]byte(`{"state":"\ud83d\ude00<\n","links":null,"other":[{}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = event.DecodeFields("stats", data)
		var want event.Stats
		if json.Unmarshal(data, &want) != nil {
			return
		}
		written, _ := json.Marshal(&want)
		if got, err := event.DecodeFields("stats", written); err != nil || !reflect.DeepEqual(got, &want) {
			t.Errorf("%s gives %+v, %v", written, got, err)
		}
	})
}
