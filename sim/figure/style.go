package figure

import (
	"fmt"
	"image/color"
	"math"
	"strconv"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// The dashboard's inks.
var (
	ink   = rgb(0x0b1b2e)
	soft  = rgb(0x3f5066)
	rule  = rgb(0xc9d2dd)
	grid  = rgb(0xe6ebf1)
	alarm = rgb(0xd01c1f)
)

var palette = []color.NRGBA{
	rgb(0x0059d6), rgb(0xe07b00), rgb(0x00875a), rgb(0xb0348f), rgb(0x3f5066), rgb(0x2aa9d8), rgb(0xa0522d), rgb(0x8f9a00),
}

// Dashes tell lines apart in grey print. Their number is coprime to that of the colours.
var dashes = [][]vg.Length{nil, {6, 2}, {2, 1.5}, {7, 2, 1.5, 2}, {3.5, 3}}

func rgb(hex uint32) color.NRGBA {
	return color.NRGBA{R: uint8(hex >> 16), G: uint8(hex >> 8), B: uint8(hex), A: 0xff}
}

func faded(c color.NRGBA, alpha uint8) color.NRGBA {
	c.A = alpha
	return c
}

func colour(series int) color.NRGBA { return palette[series%len(palette)] }

// Colour is that of the series at a place in the list, as #rrggbb.
func Colour(series int) string {
	c := colour(series)
	return fmt.Sprintf("#%02x%02x%02x", c.R, c.G, c.B)
}

func stroke(series int) draw.LineStyle {
	return draw.LineStyle{Color: colour(series), Width: 1.5, Dashes: dashes[series%len(dashes)]}
}

func lettering(c color.Color, size vg.Length, y text.YAlignment) text.Style {
	return text.Style{
		Color: c, Font: font.Font{Typeface: "Liberation", Variant: "Sans", Size: size},
		YAlign: y, Handler: plot.DefaultTextHandler,
	}
}

func fill(c draw.Canvas, colour color.Color, r vg.Rectangle) {
	c.SetColor(colour)
	c.Fill(r.Path())
}

func styleAxis(a *plot.Axis, label string) {
	a.Label.Text, a.Label.Padding, a.Padding = label, 4, 0
	for _, style := range []*text.Style{&a.Label.TextStyle, &a.Tick.Label} {
		*style = text.Style{
			Color: soft, Font: lettering(soft, 9.5, 0).Font,
			XAlign: style.XAlign, YAlign: style.YAlign, Handler: style.Handler,
		}
	}
	a.Color, a.Tick.Color, a.Tick.Length = rule, rule, 3
}

// roundStep is the smallest of 1, 2 and 5 times a power of ten that covers a range in so many steps.
func roundStep(width, steps float64) float64 {
	decade := math.Pow(10, math.Floor(math.Log10(width/steps)))
	for _, times := range []float64{1, 2, 5} {
		if times*decade*steps >= width {
			return times * decade
		}
	}
	return 10 * decade
}

// roundTicks labels the multiples of a step. A scale of 100 gives percentages.
func roundTicks(low, high, step, scale float64, unit string) (ticks plot.ConstantTicks) {
	const slack = 1e-9
	places := max(0, -int(math.Floor(math.Log10(step*scale)+slack)))
	first := math.Ceil(low/step - slack)
	for i := range int(math.Floor(high/step+slack)-first) + 1 {
		value := (first + float64(i)) * step
		ticks = append(ticks, plot.Tick{Value: min(max(value, low), high), Label: strconv.FormatFloat(value*scale, 'f', places, 64) + unit})
	}
	return ticks
}

// logTicks labels 1, 2 and 5 in each decade, or only 1 if there are many decades.
func logTicks(low, high float64) (ticks plot.ConstantTicks) {
	for power := int(math.Floor(math.Log10(low))); math.Pow10(power) <= high; power++ {
		for _, times := range []float64{1, 2, 5} {
			if value := times * math.Pow10(power); low <= value && value <= high && (times == 1 || high/low <= 1000) {
				ticks = append(ticks, plot.Tick{Value: value, Label: strconv.FormatFloat(value, 'f', max(0, -power), 64)})
			}
		}
	}
	return ticks
}
