package figure_test

import (
	"bytes"
	"encoding/xml"
	"image/png"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/dipper-radio/dipper/sim/figure"
	"github.com/dipper-radio/dipper/sim/metrics"
)

func sample() figure.Sheet {
	lines := figure.Chart{Title: "Delivery", X: "time (s)", Share: true, Spans: []figure.Span{{From: 40, To: 120, Label: "jamming"}}}
	bars := figure.Chart{Title: "Throughput", Y: "packets/s", Groups: []string{"before", "attack"}}
	for n, name := range []string{"resilient", "<b>&dsr</b>", "flood"} {
		s := figure.Series{Name: name}
		for i := range 120 {
			s.X = append(s.X, float64(i)+0.5)
			s.Y = append(s.Y, metrics.Estimate{Mean: 0.9 - float64(n*i)/300 + math.Sin(float64(i))/50, CI99: 0.04, N: i % 50})
		}
		lines.Series = append(lines.Series, s)
		bars.Series = append(bars.Series, figure.Series{Name: name, Y: []metrics.Estimate{s.Y[1], s.Y[119]}})
	}
	return figure.Sheet{Charts: []figure.Chart{lines, bars}}
}

// words returns the text of a picture, which must be well formed.
func words(t *testing.T, sheet figure.Sheet) []string {
	t.Helper()
	var picture struct {
		Text []string `xml:"g>text"`
	}
	svg := sheet.SVG()
	if err := xml.Unmarshal(svg, &picture); err != nil || bytes.Contains(svg, []byte("NaN")) {
		t.Fatalf("malformed picture (%v):\n%s", err, svg)
	}
	return picture.Text
}

func TestLabelsStayText(t *testing.T) {
	got := words(t, sample())
	for _, want := range []string{"Delivery", "<b>&dsr</b>", "jamming", "100%", "0", "120", "attack"} {
		if !slices.Contains(got, want) {
			t.Errorf("%q is not among %q", want, got)
		}
	}
}

func TestAwkwardDataStillGetsAxes(t *testing.T) {
	for _, values := range [][]float64{nil, {0}, {5, 5}, {-90, -90}, {math.NaN(), math.Inf(1)}, {1e-12, 3e-12}} {
		for _, chart := range []figure.Chart{{}, {FreeY: true}, {LogX: true}, {Groups: []string{"a", "b"}}} {
			chart.Series = []figure.Series{{X: []float64{1, 2}[:len(values)], Y: figure.Exact(values...)}}
			if got := words(t, figure.Sheet{Charts: []figure.Chart{chart}}); len(got) < 3 {
				t.Errorf("%+v has only the labels %q", chart, got)
			}
		}
	}
}

func TestANarrowLogAxisHasLabels(t *testing.T) {
	chart := figure.Chart{LogX: true, Series: []figure.Series{{X: []float64{2100, 3900}, Y: figure.Exact(1, 2)}}}
	if got := words(t, figure.Sheet{Charts: []figure.Chart{chart}}); !slices.Contains(got, "3000") {
		t.Errorf("the labels are %q", got)
	}
}

func TestSmoothingSkipsStepsWithNoValue(t *testing.T) {
	run := metrics.Run{StepSeconds: 1, Series: map[string][]*float64{
		"throughput": make([]*float64, 6), "utility": {new(1.0), new(3.0), nil, new(5.0), nil, nil},
	}}
	got := figure.Smoothed("", []metrics.Run{run}, "utility", 2)
	if !slices.Equal(got.X, []float64{1, 3, 5}) || got.Y[0].Mean != 2 || got.Y[1].Mean != 5 || got.Y[2].N != 0 {
		t.Errorf("got %+v", got)
	}
}

func TestSaveFollowsTheName(t *testing.T) {
	path := filepath.Join(t.ArtifactDir(), "new", "sample.png")
	if err := sample().Save(path); err != nil {
		t.Fatal(err)
	}
	data, _ := os.ReadFile(path)
	if size, err := png.DecodeConfig(bytes.NewReader(data)); err != nil || size.Width < 2*size.Height {
		t.Errorf("got %+v, %v; want two charts in a row", size, err)
	}
	if sample().Save(path+".gif") == nil {
		t.Error("an unknown format was accepted")
	}
}
