// Package figure draws charts in one house style: lines with 99% bands and bars with intervals.
package figure

import (
	"bytes"
	"cmp"
	"image/color"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/dipper-radio/dipper/agent/input"
	"github.com/dipper-radio/dipper/sim/metrics"
)

// Chart is one pair of axes.
type Chart struct {
	Title, X, Y string

	// Series are lines, or bars if there are Groups. A series' place in the list fixes its colour.
	Series []Series
	Groups []string // name the clusters of bars; a series has one value for each
	Spans  []Span

	Share    bool // the values are shares: the axis runs from 0 to 100%
	FreeY    bool // the axis need not include zero
	LogX     bool // every X must be positive
	NoLegend bool
}

// Series is a row of estimates. One with an N of zero is a gap.
type Series struct {
	Name string // empty to stay out of the legend
	X    []float64
	Y    []metrics.Estimate
	Dots bool // draw the points and no line
}

// Span shades a stretch of the x axis, such as the time for which a jammer is on.
type Span struct {
	From, To float64
	Label    string
	Quiet    bool // grey, for a stretch such as the warm-up
}

// OverTime is one metric of runs that share a setup, against seconds.
func OverTime(name string, runs []metrics.Run, metric string) Series {
	s := Series{Name: name, Y: metrics.SeriesOf(runs, metric)}
	if len(runs) == 0 {
		return Series{Name: name}
	}
	if steps := len(runs[0].Series["throughput"]); steps > 0 {
		s.Y = s.Y[:min(len(s.Y), steps)]
	}
	for i := range s.Y {
		s.X = append(s.X, (float64(i)+0.5)*runs[0].StepSeconds)
	}
	return s
}

// Smoothed is [OverTime] with each run's mean over every few steps.
func Smoothed(name string, runs []metrics.Run, metric string, steps int) Series {
	pooled := make([]metrics.Run, len(runs))
	for i, r := range runs {
		pooled[i] = metrics.Run{Seed: r.Seed, StepSeconds: r.StepSeconds * float64(steps), Series: map[string][]*float64{
			"throughput": meansOf(r.Series["throughput"], steps), metric: meansOf(r.Series[metric], steps),
		}}
	}
	return OverTime(name, pooled, metric)
}

func meansOf(values []*float64, steps int) (means []*float64) {
	for chunk := range slices.Chunk(values, steps) {
		var sum, count float64
		for _, value := range chunk {
			if value != nil {
				sum, count = sum+*value, count+1
			}
		}
		if means = append(means, nil); count > 0 {
			means[len(means)-1] = new(sum / count)
		}
	}
	return means
}

// Exact turns plain numbers into estimates with no interval.
func Exact(values ...float64) []metrics.Estimate {
	estimates := make([]metrics.Estimate, len(values))
	for i, v := range values {
		estimates[i] = metrics.Estimate{Mean: v, N: 1}
	}
	return estimates
}

// Sheet is one or more charts on one picture.
type Sheet struct {
	Charts        []Chart
	Columns       int       // zero for all in one row
	Width, Height vg.Length // of each chart; zero for the usual size
}

// Save writes a chart of the usual size. See [Sheet.Save].
func (c Chart) Save(path string) error { return Sheet{Charts: []Chart{c}}.Save(path) }

// Save writes an .svg or .png file, and makes its directory.
func (s Sheet) Save(path string) error {
	var picture []byte
	switch strings.ToLower(filepath.Ext(path)) {
	case ".svg":
		picture = s.SVG()
	case ".png":
		picture = s.PNG()
	default:
		return &input.Error{File: path, Problem: "figures cannot be written in this format", Remedy: "end the name with .svg or .png"}
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, picture, 0o644)
}

// SVG returns one svg element, which can stand in a file or inside a page.
func (s Sheet) SVG() []byte {
	canvas := vgsvg.New(s.size())
	s.draw(canvas)
	var out bytes.Buffer
	_, _ = canvas.WriteTo(&out) // a buffer takes everything
	svg := out.Bytes()[max(0, bytes.Index(out.Bytes(), []byte("<svg"))):]
	// These faces share their metrics, so the layout holds with whichever a reader has.
	return bytes.ReplaceAll(svg, []byte("font-family:Liberation Sans"), []byte("font-family:Liberation Sans,Arial,Helvetica,sans-serif"))
}

// PNG returns the picture at twice a screen's usual resolution.
func (s Sheet) PNG() []byte {
	canvas := vgimg.NewWith(vgimg.UseWH(s.size()), vgimg.UseDPI(2*vgimg.DefaultDPI))
	s.draw(canvas)
	var out bytes.Buffer
	_, _ = vgimg.PngCanvas{Canvas: canvas}.WriteTo(&out) // a buffer takes everything
	return out.Bytes()
}

func (s Sheet) tiles() draw.Tiles {
	columns := max(1, cmp.Or(s.Columns, len(s.Charts)))
	return draw.Tiles{
		Cols: columns, Rows: max(1, (len(s.Charts)+columns-1)/columns),
		PadX: 18, PadY: 14, PadTop: 4, PadBottom: 4, PadLeft: 4, PadRight: 8,
	}
}

func (s Sheet) size() (width, height vg.Length) {
	tiles := s.tiles()
	return vg.Length(tiles.Cols) * cmp.Or(s.Width, 440), vg.Length(tiles.Rows) * cmp.Or(s.Height, 270)
}

func (s Sheet) draw(canvas vg.CanvasSizer) {
	whole, tiles := draw.New(canvas), s.tiles()
	fill(whole, color.White, whole.Rectangle)
	for i := range s.Charts {
		s.Charts[i].draw(tiles.At(whole, i%tiles.Cols, i/tiles.Cols))
	}
}
