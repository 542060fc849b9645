package event_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
)

const route = `{"v":1,"node":7,"boot":"00ff","seq":3,"mono_ms":1500,"time":"2027-01-04T12:00:00.25Z","radio":"real","type":"route","to":9,"via":8,"cost":2.5}`

func TestRecordIsOneFlatObject(t *testing.T) {
	want := event.Record{
		Node: 7, Boot: "00ff", Seq: 3, Mono: 1500 * time.Millisecond, Radio: event.Real,
		Time: time.Date(2027, 1, 4, 12, 0, 0, 250e6, time.UTC), Event: &event.Route{To: 9, Via: 8, Cost: 2.5},
	}
	if data, err := json.Marshal(want); err != nil || string(data) != route {
		t.Errorf("encoded %s, %v", data, err)
	}
	if got, err := event.Decode([]byte(route)); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("decoded %+v, %v", got, err)
	}
}

func TestUnknownTypeSurvives(t *testing.T) {
	text := strings.Replace(route, `"route","to":9,"via":8,"cost":2.5`, `"weather","rain":[1,2]`, 1)
	record, err := event.Decode([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	if data, err := json.Marshal(record); err != nil || string(data) != text {
		t.Errorf("got %s, %v", data, err)
	}
}

func TestMalformedRecordsAreRefused(t *testing.T) {
	for good, bad := range map[string]string{
		route: "null", `"v":1`: `"v":2`, `"node":7`: `"node":70000`, `"boot":"00ff"`: `"boot":"<b>"`,
		`"seq":3`: `"seq":0`, `1500`: `-1`, `2027-01`: `soon`, `"real"`: `"x"`, `"route"`: `""`, `"to":9`: `"to":"9"`, `}`: ``,
	} {
		if _, err := event.Decode([]byte(strings.Replace(route, good, bad, 1))); err == nil {
			t.Errorf("%s in place of %s was accepted", bad, good)
		}
	}
}

func TestTopics(t *testing.T) {
	topic := event.Topic{Network: "lab", Node: 33, Leaf: event.EventLeaf}
	if got, err := event.ParseTopic("dipper/lab/33/event"); err != nil || got != topic {
		t.Errorf("got %v, %v", got, err)
	}
	if topic.Node = frame.Everyone; topic.String() != "dipper/lab/+/event" {
		t.Errorf("the filter is %s", topic)
	}
	for _, bad := range []string{"", "other/lab/1/event", "dipper/lab/0/event", "dipper/lab/01/event", "dipper/lab/65535/event", "dipper/lab/1/event/x"} {
		if _, err := event.ParseTopic(bad); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte(route))
	f.Fuzz(func(t *testing.T, data []byte) {
		record, err := event.Decode(data)
		if err != nil {
			return
		}
		again, err := record.MarshalJSON()
		if err != nil {
			return // a time that UTC puts outside the years 0 to 9999
		}
		if _, err := event.Decode(again); err != nil {
			t.Errorf("%s does not decode: %v", again, err)
		}
	})
}

func FuzzParseTopic(f *testing.F) {
	f.Add("dipper/lab/7/event")
	f.Fuzz(func(t *testing.T, text string) {
		topic, err := event.ParseTopic(text)
		if err == nil && (topic.String() != text || topic.Node == frame.Nobody || topic.Node > frame.MaxNodeID) {
			t.Errorf("%q reads as %#v", text, topic)
		}
	})
}
