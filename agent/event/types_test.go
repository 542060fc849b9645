package event_test

import (
	"bytes"
	"os"
	"reflect"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	_ "github.com/dipper-radio/dipper/agent/gps" // these two register events of their own
	_ "github.com/dipper-radio/dipper/agent/plan"
)

var noon = time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)

// fill leaves no field zero. Every float becomes 1.5.
func fill(v reflect.Value) {
	switch {
	case v.Type() == reflect.TypeOf(noon):
		v.Set(reflect.ValueOf(noon))
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			fill(v.Field(i))
		}
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem())
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0))
	case v.Kind() == reflect.Map:
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		fill(key)
		fill(value)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, value)
	case v.Kind() == reflect.String:
		v.SetString("<é\n")
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.CanFloat():
		v.SetFloat(1.5)
	default:
		v.Set(reflect.ValueOf(7).Convert(v.Type()))
	}
}

func encoded(t *testing.T, e event.Event) (event.Record, []byte) {
	t.Helper()
	record := event.Record{Node: 1, Boot: "00ff", Seq: 1, Time: noon, Radio: event.Real, Event: e}
	data, err := record.MarshalJSON()
	if err != nil {
		t.Fatal(err)
	}
	return record, data
}

func filled(t *testing.T, name string) (event.Record, []byte) {
	t.Helper()
	e := event.Types[name]()
	fill(reflect.ValueOf(e).Elem())
	return encoded(t, e)
}

// The decoder is json/v2, which differs from the encoder on durations, bytes and repeated names.
func TestEveryTypeDecodesAsItWasWritten(t *testing.T) {
	for name := range event.Types {
		want, data := filled(t, name)
		if got, err := event.Decode(data); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s gives %+v, %v", data, got.Event, err)
		}
	}
}

func TestTextThatIsNotUTF8Decodes(t *testing.T) {
	_, data := encoded(t, &event.Channel{Fault: "read \xff"})
	if got, err := event.Decode(data); err != nil || !reflect.DeepEqual(got.Event, &event.Channel{Fault: "read \ufffd"}) {
		t.Errorf("%s gives %+v, %v", data, got.Event, err)
	}
}

func TestNoNumberMayOverflowAReport(t *testing.T) {
	floats, tried := regexp.MustCompile(`1\.5`), 0
	for name := range event.Types {
		_, data := filled(t, name)
		for _, at := range floats.FindAllIndex(data, -1) {
			tried++
			for number, valid := range map[string]bool{"-1e15": true, "2e15": false, "-1e308": false} {
				changed := slices.Concat(data[:at[0]], []byte(number), data[at[1]:])
				if _, err := event.Decode(changed); (err == nil) != valid {
					t.Errorf("%s gives %v", changed, err)
				}
			}
		}
	}
	if tried == 0 {
		t.Error("no event has a float")
	}
}

func TestTheManualListsEveryType(t *testing.T) {
	page, err := os.ReadFile("../../docs/mqtt.md")
	if err != nil {
		t.Fatal(err)
	}
	firstColumn := bytes.Join(regexp.MustCompile(`(?m)^\|[^|]*`).FindAll(page, -1), nil)
	for name := range event.Types {
		if !bytes.Contains(firstColumn, []byte("`"+name+"`")) {
			t.Errorf("docs/mqtt.md has no row for %s events", name)
		}
	}
}
