package figure

import (
	"math"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/dipper-radio/dipper/sim/metrics"
)

// fallbackWidth leaves room for the wider face of a reader who has none of ours.
const fallbackWidth = 1.13

func drawable(e metrics.Estimate) bool {
	return e.N > 0 && !math.IsNaN(e.Mean+e.CI99) && !math.IsInf(e.Mean+e.CI99, 0)
}

func (c *Chart) draw(area draw.Canvas) {
	if c.Title != "" {
		area.FillText(lettering(ink, 12.5, text.YTop), vg.Point{X: area.Min.X, Y: area.Max.Y}, c.Title)
		area.Max.Y -= 20
	}
	if !c.NoLegend {
		area.Max.Y -= c.drawLegend(area)
	}
	p := plot.New()
	p.BackgroundColor = nil
	styleAxis(&p.X, c.X)
	styleAxis(&p.Y, c.Y)
	c.scaleX(&p.X)
	c.scaleY(&p.Y)
	p.Add(painter{c})
	p.Draw(area)
}

// drawLegend sets the names in rows over the axes, where they hide nothing, and returns their height.
func (c *Chart) drawLegend(area draw.Canvas) (height vg.Length) {
	const row, swatch = 13, 20
	style := lettering(ink, 9.5, text.YCenter)
	x := area.Min.X
	for i, s := range c.Series {
		if s.Name == "" {
			continue
		}
		width := swatch + 4 + fallbackWidth*style.Width(s.Name)
		if height == 0 || x+width > area.Max.X {
			x, height = area.Min.X, height+row
		}
		y := area.Max.Y - height + row/2
		switch {
		case len(c.Groups) > 0:
			fill(area, colour(i), vg.Rectangle{Min: vg.Point{X: x + swatch - 9, Y: y - 4.5}, Max: vg.Point{X: x + swatch, Y: y + 4.5}})
		case s.Dots:
			dot(area, i, vg.Point{X: x + swatch - 4, Y: y})
		default:
			area.StrokeLine2(stroke(i), x, y, x+swatch, y)
		}
		area.FillText(style, vg.Point{X: x + swatch + 4, Y: y + 1}, s.Name)
		x += width + 12
	}
	return height + 4
}

func (c *Chart) scaleX(a *plot.Axis) {
	if len(c.Groups) > 0 {
		var names plot.ConstantTicks
		for i, name := range c.Groups {
			names = append(names, plot.Tick{Value: float64(i), Label: name})
		}
		a.Min, a.Max, a.Tick.Marker = -0.5, float64(len(c.Groups))-0.5, names
		return
	}
	for _, s := range c.Series {
		for _, x := range s.X {
			a.Min, a.Max = min(a.Min, x), max(a.Max, x)
		}
	}
	if a.Min > a.Max {
		a.Min, a.Max = 1, 1
	}
	if c.LogX {
		a.Min, a.Max, a.Scale = a.Min/1.15, a.Max*1.15, plot.LogScale{}
		if a.Tick.Marker = logTicks(a.Min, a.Max); a.Max < 5*a.Min {
			a.Tick.Marker = roundTicks(a.Min, a.Max, roundStep(a.Max-a.Min, 6), 1, "")
		}
		return
	}
	if a.Min == a.Max {
		a.Min, a.Max = a.Min-1, a.Max+1
	}
	// A series of steps' midpoints stops just short of its round ends.
	step, near := roundStep(a.Max-a.Min, 8), (a.Max-a.Min)/25
	if low := math.Floor(a.Min/step) * step; a.Min-low < near {
		a.Min = low
	}
	if high := math.Ceil(a.Max/step) * step; high-a.Max < near {
		a.Max = high
	}
	a.Tick.Marker = roundTicks(a.Min, a.Max, step, 1, "")
}

func (c *Chart) scaleY(a *plot.Axis) {
	if c.Share {
		a.Min, a.Max, a.Tick.Marker = 0, 1.02, roundTicks(0, 1, 0.2, 100, "%")
		return
	}
	low, high, lowestMean, highestMean := math.Inf(1), math.Inf(-1), math.Inf(1), math.Inf(-1)
	for _, s := range c.Series {
		for _, e := range s.Y {
			if drawable(e) {
				low, high = min(low, e.Mean-e.CI99), max(high, e.Mean+e.CI99)
				lowestMean, highestMean = min(lowestMean, e.Mean), max(highestMean, e.Mean)
			}
		}
	}
	if !c.FreeY || low > high {
		low, high = min(low, 0), max(high, 0)
		if lowestMean >= 0 {
			low = 0
		}
		if highestMean > 0 && len(c.Groups) == 0 {
			high = min(high, 1.5*highestMean) // the band of a few seeds would flatten the lines
		}
	}
	if high-low <= 1e-9*math.Abs(high) {
		high = low + max(1, math.Abs(low)/10)
	}
	step := roundStep(high-low, 6)
	a.Min, a.Max = math.Floor(low/step)*step, math.Ceil(high/step)*step
	a.Tick.Marker = roundTicks(a.Min, a.Max, step, 1, "")
}

// painter draws what lies inside a chart's axes.
type painter struct{ *Chart }

// frame is the inside of the axes.
type frame struct {
	draw.Canvas
	x, y func(float64) vg.Length
}

func (f frame) at(x, y float64) vg.Point {
	return vg.Point{X: min(max(f.x(x), f.Min.X), f.Max.X), Y: min(max(f.y(y), f.Min.Y), f.Max.Y)}
}

func (c painter) Plot(area draw.Canvas, p *plot.Plot) {
	f := frame{Canvas: area}
	f.x, f.y = p.Transforms(&area)
	for _, tick := range p.Y.Tick.Marker.Ticks(p.Y.Min, p.Y.Max) {
		f.StrokeLine2(draw.LineStyle{Color: grid, Width: 0.6}, f.Min.X, f.y(tick.Value), f.Max.X, f.y(tick.Value))
	}
	for _, span := range c.Spans {
		f.shade(span.Label, span.Quiet, vg.Rectangle{Min: f.at(span.From, p.Y.Min), Max: f.at(span.To, p.Y.Max)})
	}
	if c.Share {
		f.Max.Y = f.y(1) // no interval reaches past the whole
	}
	if len(c.Groups) > 0 {
		f.bars(c.Series)
		return
	}
	for i, s := range c.Series {
		for x, y := range s.stretches {
			f.band(i, x, y)
		}
	}
	for i, s := range c.Series {
		for x, y := range s.stretches {
			f.line(i, x, y)
		}
	}
}

// stretches yields the unbroken parts of a series.
func (s Series) stretches(yield func([]float64, []metrics.Estimate) bool) {
	for from := 0; from < len(s.Y); from++ {
		if !drawable(s.Y[from]) {
			continue
		}
		last := from
		for !s.Dots && last+1 < len(s.Y) && drawable(s.Y[last+1]) {
			last++
		}
		if !yield(s.X[from:last+1], s.Y[from:last+1]) {
			return
		}
		from = last
	}
}

func (f frame) shade(label string, quiet bool, r vg.Rectangle) {
	tint := alarm
	if quiet {
		tint = soft
	}
	fill(f.Canvas, faded(tint, 16), r)
	if style := lettering(tint, 8.5, text.YBottom); label != "" && fallbackWidth*style.Width(label)+6 < r.Size().X {
		f.FillText(style, r.Min.Add(vg.Point{X: 3, Y: 4}), label)
	}
}

func (f frame) band(series int, x []float64, y []metrics.Estimate) {
	outline, wide := make([]vg.Point, 2*len(x)), false
	for i, e := range y {
		outline[i], outline[len(outline)-1-i] = f.at(x[i], e.Mean+e.CI99), f.at(x[i], e.Mean-e.CI99)
		wide = wide || e.CI99 > 0
	}
	switch {
	case wide && len(x) == 1:
		f.StrokeLines(draw.LineStyle{Color: colour(series), Width: 0.8}, outline)
	case wide:
		f.FillPolygon(faded(colour(series), 36), outline)
	}
}

func (f frame) line(series int, x []float64, y []metrics.Estimate) {
	points := make([]vg.Point, len(x))
	for i, e := range y {
		points[i] = f.at(x[i], e.Mean)
	}
	if len(points) == 1 {
		dot(f.Canvas, series, points[0])
	} else {
		f.StrokeLines(stroke(series), points)
	}
}

func dot(c draw.Canvas, series int, at vg.Point) {
	c.SetColor(colour(series))
	draw.CircleGlyph{}.DrawGlyph(&c, draw.GlyphStyle{Color: colour(series), Radius: 2}, at)
}

func (f frame) bars(series []Series) {
	width := min(0.76/float64(len(series)), 0.4)
	whisker := draw.LineStyle{Color: ink, Width: 0.8}
	for i, s := range series {
		for group, e := range s.Y {
			if !drawable(e) {
				continue
			}
			x := float64(group) + (float64(i)-float64(len(series)-1)/2)*width
			fill(f.Canvas, colour(i), vg.Rectangle{Min: f.at(x-0.46*width, 0), Max: f.at(x+0.46*width, e.Mean)})
			if e.CI99 > 0 {
				low, high, arm := f.at(x, e.Mean-e.CI99), f.at(x, e.Mean+e.CI99), vg.Point{X: 2.5}
				f.StrokeLines(whisker, []vg.Point{low, high}, []vg.Point{low.Sub(arm), low.Add(arm)}, []vg.Point{high.Sub(arm), high.Add(arm)})
			}
		}
	}
}
