package metrics

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"
	"text/tabwriter"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// Summary is the result of any number of seeds.
type Summary struct {
	Version    int                            `json:"version"`
	Seeds      int                            `json:"seeds"`
	FramesSent uint64                         `json:"frames_sent"`
	Digest     string                         `json:"digest"`
	Phases     map[string]map[string]Estimate `json:"phases"`
}

// Estimate is a mean over seeds, with half the width of its 99% interval.
type Estimate struct {
	Mean float64 `json:"mean"`
	CI99 float64 `json:"ci99"` // zero when N is 1, which gives no interval
	N    int     `json:"n"`    // seeds that had something to measure
}

// EstimateOf uses Student's t. It needs at least one value.
func EstimateOf(values []float64) Estimate {
	e := Estimate{Mean: stat.Mean(values, nil), N: len(values)}
	if n := float64(e.N); n > 1 {
		e.CI99 = distuv.StudentsT{Sigma: 1, Nu: n - 1}.Quantile(0.995) * stat.StdErr(stat.StdDev(values, nil), n)
	}
	return e
}

func bySeed(runs []Run) []Run {
	return slices.SortedStableFunc(slices.Values(runs), func(a, b Run) int { return cmp.Compare(a.Seed, b.Seed) })
}

// Summarize combines runs. Their order makes no difference, down to the last bit.
func Summarize(runs []Run) Summary {
	s := Summary{Version: Version, Seeds: len(runs), Phases: map[string]map[string]Estimate{}}
	runs = bySeed(runs)
	var digests []byte
	for _, r := range runs {
		s.FramesSent += r.FramesSent
		digests = fmt.Appendln(digests, r.Seed, r.Digest)
	}
	s.Digest = Digest(digests)
	for _, phase := range []string{Before, Attack, All} {
		values := map[string][]float64{}
		for _, r := range runs {
			for name, value := range r.Phases[phase] {
				values[name] = append(values[name], value)
			}
		}
		s.Phases[phase] = map[string]Estimate{}
		for name := range values {
			s.Phases[phase][name] = EstimateOf(values[name])
		}
	}
	return s
}

// SeriesOf combines one time series of runs that share a setup. Empty steps have an N of zero.
func SeriesOf(runs []Run, name string) []Estimate {
	runs = bySeed(runs)
	series := make([]Estimate, seriesSteps)
	for i := range series {
		var values []float64
		for _, r := range runs {
			if points := r.Series[name]; i < len(points) && points[i] != nil {
				values = append(values, *points[i])
			}
		}
		if len(values) > 0 {
			series[i] = EstimateOf(values)
		}
	}
	return series
}

// leading is the metrics that a reader wants first.
var leading = []string{
	"delivery", "offered", "delivered", "throughput", "latency_p50_s", "latency_p95_s", "airtime_per_delivery_s",
	"control_duty", "jammed_share", "jam_recall", "jam_false_alarms", "loops", "duplicates", "duty_violations",
}

// Names lists the metrics that were measured, in the order of the table.
func (s Summary) Names() []string {
	place := func(name string) int {
		if i := slices.Index(leading, name); i >= 0 {
			return i
		}
		return len(leading)
	}
	return slices.SortedFunc(maps.Keys(s.Phases[All]), func(a, b string) int {
		return cmp.Or(place(a)-place(b), strings.Compare(a, b))
	})
}

// WriteTable prints the summary for people. A run with one phase gets one column.
func (s Summary) WriteTable(w io.Writer) error {
	phases := []string{Before, Attack, All}
	if s.Phases[Before]["throughput"].N == 0 || s.Phases[Attack]["throughput"].N == 0 {
		phases = []string{All}
	}
	table := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	fmt.Fprintf(table, "\t%s\n", strings.Join(phases, "\t"))
	for _, name := range s.Names() {
		fmt.Fprint(table, name)
		for _, phase := range phases {
			fmt.Fprint(table, "\t", s.Phases[phase][name])
		}
		fmt.Fprintln(table)
	}
	seeds := "1 seed"
	if s.Seeds != 1 {
		seeds = fmt.Sprintf("Mean ± 99%% interval of %d seeds", s.Seeds)
	}
	fmt.Fprintf(table, "\n%s; %d frames sent; digest %s\n", seeds, s.FramesSent, s.Digest)
	return table.Flush()
}

// String gives the mean to three figures, and the interval to the same place.
func (e Estimate) String() string {
	switch {
	case e.N == 0:
		return "-"
	case e.Mean == 0 && e.CI99 == 0:
		return "0"
	}
	places := max(0, 2-int(math.Floor(math.Log10(cmp.Or(math.Abs(e.Mean), e.CI99)))))
	if e.N == 1 {
		return fmt.Sprintf("%.*f", places, e.Mean)
	}
	return fmt.Sprintf("%.*f ± %.*f", places, e.Mean, places, e.CI99)
}
