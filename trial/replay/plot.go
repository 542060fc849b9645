package replay

import (
	"fmt"
	"image/color"
	"io"
	"math"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"

	"github.com/dipper-radio/dipper/agent/jam"
	"github.com/dipper-radio/dipper/hal"
)

// Formats are the kinds of file that [Outline.Plot] writes.
var Formats = []string{"png", "svg", "pdf"}

// A plot has between half this many columns and this many.
const maxColumns = 1024

var (
	rangeColor = color.NRGBA{R: 176, G: 198, B: 222, A: 255}
	meanColor  = color.NRGBA{R: 25, G: 76, B: 130, A: 255}
	floorColor = color.NRGBA{R: 0, G: 130, B: 90, A: 255}
	alarmColor = color.NRGBA{R: 213, G: 94, B: 0, A: 60}
	pulseColor = color.NRGBA{R: 150, G: 60, B: 170, A: 60}
)

// Outline is the shape of a trace of any length. The zero value is ready.
type Outline struct {
	columns   []column
	doublings int // of the samples in a column
}

type column struct {
	low, high, sum, floor hal.DBm
	samples               int64
}

func (c *column) merge(next column) {
	*c = column{min(c.low, next.low), max(c.high, next.high), c.sum + next.sum, next.floor, c.samples + next.samples}
}

func (o *Outline) add(level, floor hal.DBm) {
	sample := column{level, level, level, floor, 1}
	if last := len(o.columns) - 1; last >= 0 && o.columns[last].samples < 1<<o.doublings {
		o.columns[last].merge(sample)
		return
	}
	if len(o.columns) == maxColumns {
		for i := range maxColumns / 2 {
			o.columns[i] = o.columns[2*i]
			o.columns[i].merge(o.columns[2*i+1])
		}
		o.columns = o.columns[:maxColumns/2]
		o.doublings++
	}
	o.columns = append(o.columns, sample)
}

// Plot draws the trace with the floor that the detector learnt, and shades its alarms.
func (o *Outline) Plot(w io.Writer, format, title string, result *Result) error {
	p := plot.New()
	p.Title.Text, p.X.Label.Text, p.Y.Label.Text = title, "time (s)", "level (dBm)"
	p.Y.Tick.Marker = plot.TickerFunc(levelTicks)
	p.Legend.Top, p.Legend.Left = true, true

	var mean, floor plotter.XYs
	envelope := make(plotter.XYs, 2*len(o.columns))
	bottom, top := math.Inf(1), math.Inf(-1)
	for i, c := range o.columns {
		at := result.At(int64(i)<<o.doublings + c.samples/2)
		envelope[i] = plotter.XY{X: at, Y: float64(c.high)}
		envelope[len(envelope)-1-i] = plotter.XY{X: at, Y: float64(c.low)}
		mean = append(mean, plotter.XY{X: at, Y: float64(c.sum) / float64(c.samples)})
		if c.floor.Known() {
			floor = append(floor, plotter.XY{X: at, Y: float64(c.floor)})
		}
		bottom, top = min(bottom, float64(c.low)-1), max(top, float64(c.high)+1)
	}
	area := &plotter.Polygon{XYs: []plotter.XYs{envelope}, Color: rangeColor}
	p.Add(area)
	p.Legend.Add("lowest to highest", area)
	for _, curve := range []struct {
		name   string
		points plotter.XYs
		color  color.Color
	}{{"mean", mean, meanColor}, {"floor", floor, floorColor}} {
		line := &plotter.Line{XYs: curve.points}
		line.Color, line.Width = curve.color, vg.Points(1)
		p.Add(line)
		p.Legend.Add(curve.name, line)
	}
	shadeAlarms(p, result, bottom, top)
	p.X.Min, p.X.Max = 0, result.At(result.Samples)
	p.Y.Min, p.Y.Max = bottom, top+(top-bottom)/3 // room for the legend

	picture, err := p.WriterTo(11*vg.Inch, 4.5*vg.Inch, format)
	if err == nil {
		_, err = picture.WriteTo(w)
	}
	return err
}

func levelTicks(low, high float64) (ticks []plot.Tick) {
	step := 20.0
	if high-low < 60 {
		step = 5
	}
	for level := math.Ceil(low/step) * step; level <= high; level += step {
		ticks = append(ticks, plot.Tick{Value: level, Label: fmt.Sprint(int(level))})
	}
	return ticks
}

func shadeAlarms(p *plot.Plot, result *Result, bottom, top float64) {
	named := map[jam.Kind]bool{}
	for _, alarm := range result.Alarms {
		end := result.Samples
		if alarm.End != nil {
			end = *alarm.End
		}
		// The shortest alarm still shows.
		from, to := result.At(alarm.Start), result.At(max(end, alarm.Start+result.Samples/maxColumns))
		shade := &plotter.Polygon{
			XYs:   []plotter.XYs{{{X: from, Y: bottom}, {X: to, Y: bottom}, {X: to, Y: top}, {X: from, Y: top}}},
			Color: alarmColor,
		}
		if alarm.Kind != jam.Constant {
			shade.Color = pulseColor
		}
		p.Add(shade)
		if !named[alarm.Kind] {
			named[alarm.Kind] = true
			p.Legend.Add(fmt.Sprintf("alarm: %s", alarm.Kind), shade)
		}
	}
}
