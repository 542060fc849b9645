package trace_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/dipper-radio/dipper/agent/input"
	"github.com/dipper-radio/dipper/agent/trace"
	"github.com/dipper-radio/dipper/hal"
)

func readAll(reader *trace.Reader) (readings []hal.Reading, err error) {
	for {
		reading, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return readings, nil
		}
		if err != nil {
			return nil, err
		}
		readings = append(readings, reading)
	}
}

func from(text string) *trace.Reader {
	return trace.NewReader("t", io.NopCloser(strings.NewReader(text)))
}

// Each of these holds the same three levels. The value is the period that it states.
var spellings = map[string]time.Duration{
	"-98\n-97.5\n-40\n":                                                                0,
	"\r\n -98 \r\n\r\n-97.5\r\n-40":                                                    0,
	"-98\r-97.5\r-40\r":                                                                0,
	"RSSI\n-98\n-97,5\n-40\n":                                                          0,
	"-98,0\n-97,5\n-40,0\n":                                                            0,
	"# site 3\n−98 dBm\n-97.5dBm\n-4e1\n":                                              0,
	"0,-98\n1,-97.5\n2,-40\n":                                                          0,
	"0, -98\n1, -97.5\n2, -40\n":                                                       0,
	"0   -98\n1   -97.5\n2   -40\n":                                                    0,
	"t_ms rssi snr\n0 -98 3\n1 -97.5 3\n2 -40 -2\n":                                    time.Millisecond,
	"10:00:00.0 -98\n10:00:00.5 -97.5\n10:00:01 -40\n":                                 500 * time.Millisecond,
	"10:00:00, -98\n10:00:01, -97.5\n10:00:02, -40\n":                                  time.Second,
	"0,000;-98\n0,001;-97,5\n;\n0,002;-40\n":                                           0,
	"time,rssi\n0,-98\n1,-97.5\n2,-40\n":                                               0,
	"Zeit;Pegel\n0;-98\n1;-97,5\n2;-40\n":                                              0,
	"rssi,time_ms\n-98,0\n-97.5,10\n-40,20\n":                                          10 * time.Millisecond,
	"Site 3\n\nTime (s)\tdBm\n0\t-98\n0,5\t-97,5\n1\t-40\n":                            500 * time.Millisecond,
	"n,t_us,\"level\",\n1,0,-98,\n2,5,\"-97,5\",\n3,10,-40,\n":                         5 * time.Microsecond,
	"2027-01-05T10:00:00Z,-98\n2027-01-05T10:00:01Z,-97.5\n2027-01-05T10:00:02Z,-40\n": time.Second,
}

func TestEverySpellingReadsAlike(t *testing.T) {
	for text, period := range spellings {
		reader := from(text)
		got, err := readAll(reader)
		if err != nil || !slices.Equal(got, []hal.Reading{{Level: -98}, {Level: -97.5}, {Level: -40}}) || reader.Period() != period {
			t.Errorf("%q: got %v every %v, %v", text, got, reader.Period(), err)
		}
	}
}

func TestFaultsNameTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"":                                  "t: the trace ends without a level",
		"level\n":                           "t:1: the trace ends without a level",
		"-98\n\noops\n":                     `t:3: "oops" is not a level`,
		"-9x8\n-98\n":                       `t:1: "-9x8" is not a level`,
		"\x1f\x8b\x08,-9\xff\n":             "t:1: this is not UTF-8 text",
		"NaN\n-98\n":                        `t:1: "NaN" is not a level`,
		"-98\n#N/A\n":                       `t:2: "#N/A" is not a level`,
		"-98\n98\n":                         "t:2: no receiver reads 98 dBm",
		"-98\n1,-97\n":                      `t:2: "1,-97" is not a level`,
		"0,-98\n1\n":                        `t:2: "1" does not have the 2 columns`,
		"0,-98,5\n":                         "t:1: there are 3 columns",
		"2,-98\n1,-98\n":                    "t:2: time runs backwards",
		"0,-98\nsoon,-98\n":                 `t:2: "soon" is not a time`,
		"time_s,level\n0.1,\n":              "t:2: there is a time but no level",
		"t,rssi,noise\n0,-60,-98\n":         `t:2: both "rssi" and "noise" could be the level`,
		"# dipper trace {\"version\":2}\n":  "t:1: this trace has version 2",
		"-98\n" + strings.Repeat("9", 5000): "t:2: this line is longer",
	} {
		_, err := readAll(from(text))
		if _, ok := errors.AsType[*input.Error](err); !ok || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%.30q: got %v, want %s", text, err, want)
		}
	}
}

func TestARecordingReadsBack(t *testing.T) {
	profile := hal.LoRaProfile(9, 125*hal.KHz)
	want := []hal.Reading{{Level: -117.25}, {Level: -60, Receiving: true}, {Level: -116}}
	for _, name := range []string{"site.csv", "site.csv.gz"} {
		path := filepath.Join(t.TempDir(), name)
		writer, err := trace.Create(path, trace.Describe(868*hal.MHz, profile, hal.Capabilities{}))
		if err != nil {
			t.Fatal(err)
		}
		for i, reading := range want {
			err = errors.Join(err, writer.Write(time.Duration(i)*time.Millisecond, reading))
		}
		if err := errors.Join(err, writer.Close()); err != nil {
			t.Fatal(err)
		}
		if _, err := trace.Create(path, trace.Radio{}); err == nil {
			t.Error("a recording was overwritten")
		}
		reader, err := trace.Open(path)
		if err != nil {
			t.Fatal(err)
		}
		defer reader.Close()
		if got, err := readAll(reader); err != nil || !slices.Equal(got, want) || reader.Period() != time.Millisecond || reader.Radio().Profile() != profile {
			t.Errorf("%s: got %v every %v from %+v, %v", name, got, reader.Period(), reader.Radio(), err)
		}
	}
}

func TestARecordingTooLongToHoldIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "long.txt")
	if err := os.WriteFile(path, []byte(strings.Repeat("0\n", 10_000_001)), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := trace.Load(path); err == nil || !strings.Contains(err.Error(), ":10000001: the recording has more than 10 million") {
		t.Errorf("got %v", err)
	}
}

func TestACutArchiveIsNotTakenForAWholeOne(t *testing.T) {
	path := filepath.Join(t.TempDir(), "cut.gz")
	writer, err := trace.Create(path, trace.Radio{})
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(writer.Write(0, hal.Reading{Level: -98}), writer.Close()); err != nil {
		t.Fatal(err)
	}
	whole, _ := os.ReadFile(path)
	if err := os.WriteFile(path, whole[:len(whole)-6], 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := trace.Load(path); err == nil {
		t.Error("no error")
	}
}

func FuzzReader(f *testing.F) {
	for text := range spellings {
		f.Add(text)
	}
	f.Add("# dipper trace {\"version\":1,\"modem\":\"lora\",\"sf\":7,\"bandwidth_hz\":125000}\ntime_s,level_dbm,receiving\n0,-98,1\n")
	f.Fuzz(func(t *testing.T, text string) {
		reader := from(text)
		readings, err := readAll(reader)
		if _, ok := errors.AsType[*input.Error](err); err != nil && !ok || err == nil && len(readings) == 0 || reader.Period() < 0 {
			t.Fatalf("got %v every %v, %v", readings, reader.Period(), err)
		}
		for _, reading := range readings {
			if !(reading.Level >= -200 && reading.Level <= 40) {
				t.Fatal(reading)
			}
		}
	})
}

func FuzzLevel(f *testing.F) {
	for _, text := range []string{"-84.5300", "-0.1", ".5", "-", "1.2.3", "5.", "-1.00000000000000000001"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Trim(text, "-.0123456789") != "" || text == "" || len(text) > 1000 {
			return
		}
		want, bad := strconv.ParseFloat(text, 64)
		got, err := readAll(from("-98\n" + text))
		if valid := bad == nil && want >= -200 && want <= 40; valid != (err == nil) || valid && got[1].Level != hal.DBm(want) {
			t.Errorf("got %v, %v", got, err)
		}
	})
}

func BenchmarkReader(b *testing.B) {
	for name, line := range map[string]string{"levels": "-84.5300\n", "survey": "12.345678,-84.53\n"} {
		b.Run(name, func(b *testing.B) {
			reader := from(strings.Repeat(line, b.N))
			b.ResetTimer()
			for range b.N {
				if _, err := reader.Next(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
