package survey_test

import (
	"context"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dipper-radio/dipper/agent/jam"
	"github.com/dipper-radio/dipper/agent/survey"
	"github.com/dipper-radio/dipper/agent/trace"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/virtual"
)

const first, second = 903 * hal.MHz, 905 * hal.MHz

var setup = hal.Setup{Profile: hal.LoRaProfile(7, 500*hal.KHz), Channel: first, Power: 14}

func options() survey.Options {
	return survey.Options{Profile: setup.Profile, Detector: jam.NewAdaptive, Dwell: 10 * time.Second, Period: time.Millisecond}
}

func TestASurveyTellsTrafficFromJamming(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		bench := virtual.NewBench(setup.Profile)
		port := bench.Port()
		radio, talker := virtual.NewRadio(port, setup), virtual.NewRadio(bench.Port(), setup)
		defer radio.Close()
		port.Jam(-70, second)
		go func() {
			defer talker.Close()
			for range 5 {
				time.Sleep(time.Second)
				if err := talker.Transmit(t.Context(), make([]byte, hal.MaxFrame)); err != nil {
					t.Error(err)
				}
			}
		}()
		var report survey.Report
		for _, frequency := range []hal.Hertz{first, second} {
			found, err := survey.Listen(t.Context(), radio, frequency, options())
			if err != nil {
				t.Fatal(err)
			}
			report.Channels = append(report.Channels, found)
		}
		var text strings.Builder
		if err := report.WriteText(&text); err != nil {
			t.Fatal(err)
		}
		for _, want := range []string{
			"903MHz -111 dBm -111 dBm -56 dBm 4.9% 5 0 clear",
			"905MHz -70 dBm -70 dBm -70 dBm 0.0% 0 0 jammed (constant)",
		} {
			if !strings.Contains(strings.Join(strings.Fields(text.String()), " "), want) {
				t.Errorf("no %q in\n%s", want, &text)
			}
		}
		if sent := port.Sent(); sent.Packets > 0 {
			t.Errorf("the survey transmitted: %+v", sent)
		}
	})
}

func TestAnInterruptedSurveyKeepsItsRecording(t *testing.T) {
	path := filepath.Join(t.TempDir(), "site.csv.gz")
	synctest.Test(t, func(t *testing.T) {
		radio := virtual.NewRadio(virtual.NewBench(setup.Profile).Port(), setup)
		defer radio.Close()
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
		defer cancel()
		o := options()
		var err error
		if o.Record, err = trace.Create(path, trace.Describe(first, setup.Profile, radio.Capabilities())); err != nil {
			t.Fatal(err)
		}
		found, err := survey.Listen(ctx, radio, first, o)
		if closeErr := o.Record.Close(); err != nil || closeErr != nil {
			t.Fatal(err, closeErr)
		}
		recorded, err := trace.Load(path)
		if n := len(recorded.Levels); err != nil || int64(n) != found.Samples || n < 1990 || n > 2010 || recorded.Period != time.Millisecond {
			t.Errorf("%d of %d samples every %v, %v", n, found.Samples, recorded.Period, err)
		}
	})
}
