package gps_test

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"math"
	"net"
	"os"
	"os/exec"
	"strconv"
	"testing"
	"time"

	"github.com/creack/pty"
	"pgregory.net/rapid"

	"github.com/dipper-radio/dipper/agent/gps"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/testenv"
)

func TestPlaneHasTheEllipsoidsScale(t *testing.T) {
	// At 45 degrees, a degree is 78,847 m east to west and 111,132 m north to south.
	got := gps.Place{Latitude: 44.995, Longitude: 179.995}.Locate(gps.Place{Latitude: 45.005, Longitude: -179.995})
	if got.Distance(hal.Position{X: 788.47, Y: 1111.32}) > 0.01 {
		t.Errorf("got %v", got)
	}
}

func TestOffsetUndoesLocate(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		within := func(limit float64) float64 { return rapid.Float64Range(-limit, limit).Draw(t, "") }
		origin := gps.Place{Latitude: gps.Degrees(within(80)), Longitude: gps.Degrees(within(180))}
		at := hal.Position{X: hal.Meters(within(5e4)), Y: hal.Meters(within(5e4))}
		if back := origin.Locate(origin.Offset(at)); back.Distance(at) > 0.01 {
			t.Errorf("%v came back as %v", at, back)
		}
	})
}

// receiver repeats a recording on a serial line. gpsd passes no time from a pty to a time server.
func receiver(t *testing.T, recording []byte) (device string) {
	line, tty, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = line.Close(), tty.Close() })
	go func() { _, _ = io.Copy(io.Discard, line) }()
	go func() {
		for {
			for sentence := range bytes.Lines(recording) {
				if _, err := line.Write(sentence); err != nil {
					return
				}
				time.Sleep(3 * time.Millisecond)
			}
		}
	}()
	return tty.Name()
}

func TestWithGPSD(t *testing.T) {
	for name, c := range map[string]struct {
		place gps.Place
		day   string
	}{
		"mt3339.log":                       {gps.Place{Latitude: 44.06884, Longitude: -121.31419}, "2015-04-13"},
		"neo-m8n.log":                      {gps.Place{Latitude: 44.06901, Longitude: -121.31425}, "2015-03-18"},
		"gp-320fw-2019-04-07-coldboot.log": {gps.Place{Latitude: 48.14999, Longitude: 11.58466}, "2019-04-07"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			gpsd := testenv.Program(t, "gpsd")
			recording, err := os.ReadFile(testenv.Data(t, "nmea-gpsd/"+name))
			if err != nil {
				t.Fatal(err)
			}
			free, err := net.Listen("tcp", "127.0.0.1:0")
			if err != nil {
				t.Fatal(err)
			}
			_ = free.Close()

			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			daemon := exec.CommandContext(ctx, gpsd, "-N", "-n", "-b", "-S", strconv.Itoa(free.Addr().(*net.TCPAddr).Port), receiver(t, recording))
			if err := daemon.Start(); err != nil {
				t.Fatal(err)
			}
			defer func() { cancel(); _ = daemon.Wait() }()

			day, _ := time.Parse(time.DateOnly, c.day)
			fixes, dated := 0, false
			gps.Watch(ctx, free.Addr().String(), slog.New(slog.DiscardHandler), func(fix gps.Fix) {
				if c.place.Distance(fix.Place) > 50 {
					t.Errorf("got %+v", fix)
				}
				if fixes, dated = fixes+1, dated || fix.TimeNear(day).Format(time.DateOnly) == c.day; fixes >= 20 {
					cancel()
				}
			})
			if fixes < 20 || !dated {
				t.Errorf("%d fixes; the right day among them: %v", fixes, dated)
			}
		})
	}
}

func FuzzParseReport(f *testing.F) {
	f.Add([]byte(`{"class":"TPV","mode":3,"time":"2015-04-13T20:26:40.000Z","lat":44.06,"lon":-121.31,"eph":4.7}`))
	f.Add([]byte(`{"class":"TPV","mode":2}`))
	f.Fuzz(func(t *testing.T, line []byte) {
		fix, ok := gps.ParseReport(line)
		if _, err := json.Marshal(fix); ok && (err != nil || math.Abs(float64(fix.Latitude)) > 90 || !bytes.Contains(bytes.ToLower(line), []byte("lat"))) {
			t.Errorf("got %+v, %v", fix, err)
		}
	})
}
