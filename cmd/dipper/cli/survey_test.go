package cli

import (
	"path/filepath"
	"testing"

	"github.com/dipper-radio/dipper/agent/jam"
	"github.com/dipper-radio/dipper/agent/survey"
	"github.com/dipper-radio/dipper/trial/replay"
)

func TestDetectReadsWhatSurveyRecords(t *testing.T) {
	recording := filepath.Join(t.TempDir(), "site.csv.gz")
	report := runJSON[survey.Report](t, "survey", "-c", emulatedNodes(t)(1), "--for", "1s", "--record", recording)
	found := report.Channels[0]
	if !report.Emulated || found.State != jam.Clear || found.Floor == nil || *found.Floor < -112 || *found.Floor > -110 {
		t.Fatalf("%+v", report)
	}
	if result := runJSON[replay.Result](t, "detect", recording); result.Samples != found.Samples || len(result.Alarms) > 0 {
		t.Errorf("got %+v, want %d clear samples", result.Log, found.Samples)
	}
}
