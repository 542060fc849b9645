package report

import (
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dipper-radio/dipper/sim/metrics"
	"github.com/dipper-radio/dipper/trial/debrief"
)

// table is shown on the page, exported as CSV, or both.
type table struct {
	Title, Note string
	Empty       string // stands in for a table with no rows
	File        string // of its export
	Columns     []column
	Rows        [][]cell
}

// column has a heading for the page and a key for CSV. It is left out where it has none.
type column struct {
	Heading, Key string
	Colour       string // of the run that it stands for
}

// cell is one value, in words for the page and plain for CSV.
type cell struct {
	Text, Detail string
	Plain        string
	Number       bool
	Bar          *float64 // a share to draw beside it
	Alert        bool
	Colour       string
	Code         bool
}

// columns takes pairs of heading and key.
func columns(pairs ...string) (all []column) {
	for i := 0; i < len(pairs); i += 2 {
		all = append(all, column{Heading: pairs[i], Key: pairs[i+1]})
	}
	return all
}

func (t *table) add(row ...cell) { t.Rows = append(t.Rows, row) }

// writeText is the table for a terminal.
func (t table) writeText(w io.Writer) error {
	aligned := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	var line []string
	for _, c := range t.Columns {
		line = append(line, c.Heading)
	}
	fmt.Fprintln(aligned, strings.Join(line, "\t"))
	for _, row := range t.Rows {
		for i, c := range row {
			line[i] = printable(c.Text)
		}
		fmt.Fprintln(aligned, strings.Join(line, "\t"))
	}
	return aligned.Flush()
}

var blank = cell{Text: "–", Number: true}

func text[T ~string](words T) cell { return cell{Text: string(words), Plain: string(words)} }

func code(words string) cell { return cell{Text: words, Plain: words, Code: true} }

func count[T ~int | ~uint16 | ~uint64](n T) cell {
	digits := strconv.FormatUint(uint64(n), 10)
	return cell{Text: grouped(digits), Plain: digits, Number: true}
}

func grouped(digits string) string {
	if len(digits) <= 4 || strings.ContainsAny(digits, ".-") {
		return digits
	}
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "\u202f" + digits[i:]
	}
	return digits
}

func number[T ~float64](value T, format string) cell {
	return cell{Text: fmt.Sprintf(format, float64(value)), Plain: plain(float64(value)), Number: true}
}

func plain(value float64) string { return strconv.FormatFloat(value, 'f', -1, 64) }

func optional[T ~float64](value *T, format string) cell {
	if value == nil {
		return blank
	}
	return number(*value, format)
}

func share(value *float64) cell {
	if value == nil {
		return blank
	}
	return cell{Text: fmt.Sprintf("%.1f%%", 100**value), Plain: plain(*value), Number: true, Bar: new(min(max(*value, 0), 1))}
}

// clock is a time since the start of a run.
func clock(at debrief.Seconds) cell {
	c := number(at, "%f")
	whole := at.Duration().Abs().Round(time.Second)
	c.Text = fmt.Sprintf("%d:%02d:%02d", whole/time.Hour, whole/time.Minute%60, whole/time.Second%60)
	if at <= -0.5 {
		c.Text = "-" + c.Text
	}
	return c
}

// lapse is a length of time, in the unit that suits it.
func lapse(length *debrief.Seconds) cell {
	c := optional(length, "%.2f s")
	if length == nil {
		return c
	}
	switch s := float64(*length); {
	case math.Abs(s) < 1:
		c.Text = fmt.Sprintf("%.0f ms", 1000*s)
	case math.Abs(s) >= 2*24*3600:
		c.Text = fmt.Sprintf("%.0f days", s/24/3600)
	case math.Abs(s) >= 2*3600:
		c.Text = fmt.Sprintf("%.1f h", s/3600)
	case math.Abs(s) >= 100:
		c.Text = fmt.Sprintf("%.0f s", s)
	}
	return c
}

func (c cell) alertIf(bad bool) cell {
	c.Alert = bad
	return c
}

// measured shows a metric in its own unit.
func measured(name string, e metrics.Estimate) cell {
	if e.N == 0 {
		return blank
	}
	g := describe(name)
	c := cell{Plain: plain(e.Mean), Number: true, Alert: g.fault && e.Mean > 0}
	unit := ""
	if g.share {
		e.Mean, e.CI99, unit = 100*e.Mean, 100*e.CI99, "%"
	}
	c.Text, c.Detail, _ = strings.Cut(e.String(), " ")
	if g.share && e.Mean >= 99.95 && (e.Mean < 100 || e.CI99 > 0) { // three figures would hide the losses
		c.Text, c.Detail = fmt.Sprintf("%.2f", e.Mean), ""
		if e.N > 1 {
			c.Detail = fmt.Sprintf("± %.2f", e.CI99)
		}
	}
	if e.N == 1 && !g.share && e.Mean == math.Trunc(e.Mean) {
		c.Text = plain(e.Mean)
	}
	c.Text = grouped(c.Text) + unit
	return c
}

// gloss is how a metric is shown. One with no gloss goes by its own name.
type gloss struct {
	title string
	share bool
	fault bool // anything but zero is wrong
}

var glosses = map[string]gloss{
	"delivery":               {title: "Delivery", share: true},
	"offered":                {title: "Packets offered"},
	"delivered":              {title: "Packets delivered"},
	"throughput":             {title: "Throughput (packets/s)"},
	"latency_p50_s":          {title: "Median latency (s)"},
	"latency_p95_s":          {title: "95th percentile latency (s)"},
	"airtime_per_delivery_s": {title: "Airtime per delivery (s)"},
	"control_duty":           {title: "Time spent on control frames", share: true},
	"jammed_share":           {title: "Nodes that report jamming", share: true},
	"jam_recall":             {title: "Jammed nodes that noticed", share: true},
	"jam_false_alarms":       {title: "False alarms"},
	"loops":                  {title: "Packets that looped"},
	"duplicates":             {title: "Packets delivered twice"},
	"duty_violations":        {title: "Breaches of band rules", fault: true},
	"red_jammed":             {title: "Foreign transmissions jammed", share: true},
	"eavesdrop_failed":       {title: "Eavesdropping that failed", share: true},
	"utility":                {title: "Utility"},
	"nodes_waiting":          {title: "Nodes holding packets"},
	"own_jamming_s":          {title: "Own jamming (s)"},
	"vampire_recall":         {title: "Vampires accused", share: true},
	"honest_accused":         {title: "Honest nodes accused", share: true},
	"energy_j":               {title: "Energy spent (J)"},
	"lifetime_s":             {title: "First empty battery (s)"},
}

func describe(name string) gloss {
	if g, known := glosses[name]; known {
		return g
	}
	return gloss{title: name}
}
