package ping

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dipper-radio/dipper/hal"
)

// String describes a result on one line, or three if it was answered.
func (r Result) String() string {
	if !r.Answered {
		return fmt.Sprintf("no answer from %d: %s", r.To, r.Reason)
	}
	text := fmt.Sprintf("answer from %d in %.0f ms", r.To, 1000*r.RoundTrip)
	if distance, known := r.Distance(); known {
		text += fmt.Sprintf(", %.0f m away", float64(distance))
	}
	return text + "\n  out   " + pathText(r.Out) + "\n  back  " + pathText(r.Back)
}

func pathText(hops []Hop) string {
	var text strings.Builder
	for i, hop := range hops {
		if i == 0 {
			fmt.Fprint(&text, hop.From)
		}
		fmt.Fprint(&text, " > ", hop.To)
		if hop.Level != nil {
			fmt.Fprintf(&text, " (%v)", *hop.Level)
		}
	}
	return text.String()
}

// Distance is how far apart the two ends were, if both knew their positions.
func (r Result) Distance() (distance hal.Meters, known bool) {
	if r.Here == nil || r.There == nil {
		return 0, false
	}
	return r.Here.Distance(*r.There), true
}

// Columns heads a range test's CSV.
func Columns() []string {
	return []string{
		"time", "to", "outcome", "round_trip_ms", "hops_out", "hops_back", "weakest_out_dbm", "weakest_back_dbm",
		"x_m", "y_m", "to_x_m", "to_y_m", "distance_m", "path_out", "path_back",
	}
}

// Row is a result under [Columns]. What was not measured is empty.
func (r Result) Row() []string {
	outcome, trip := string(r.Reason), make([]string, 5)
	if r.Answered {
		outcome = "answered"
		trip = []string{decimal(1000 * r.RoundTrip), strconv.Itoa(len(r.Out)), strconv.Itoa(len(r.Back)), weakest(r.Out), weakest(r.Back)}
	}
	apart := ""
	if distance, known := r.Distance(); known {
		apart = decimal(float64(distance))
	}
	return slices.Concat(
		[]string{r.Time.Format(time.RFC3339Nano), strconv.Itoa(int(r.To)), outcome}, trip,
		coordinates(r.Here), coordinates(r.There), []string{apart, pathText(r.Out), pathText(r.Back)},
	)
}

func decimal(v float64) string { return strconv.FormatFloat(v, 'f', 1, 64) }

func coordinates(p *hal.Position) []string {
	if p == nil {
		return []string{"", ""}
	}
	return []string{decimal(float64(p.X)), decimal(float64(p.Y))}
}

func weakest(hops []Hop) string {
	var levels []hal.DBm
	for _, hop := range hops {
		if hop.Level != nil {
			levels = append(levels, *hop.Level)
		}
	}
	if len(levels) == 0 {
		return ""
	}
	return strconv.Itoa(int(slices.Min(levels)))
}

// Summary adds up a series of probes.
type Summary struct {
	Sent     int      `json:"sent"`
	Answered int      `json:"answered"`
	Probes   []Result `json:"probes"`
}

// Add counts one more.
func (s *Summary) Add(r Result) {
	s.Probes = append(s.Probes, r)
	if s.Sent++; r.Answered {
		s.Answered++
	}
}

func (s *Summary) String() string {
	text := fmt.Sprintf("%d sent, %d answered", s.Sent, s.Answered)
	var trips []float64
	for _, r := range s.Probes {
		if r.Answered {
			trips = append(trips, 1000*r.RoundTrip)
		}
	}
	if len(trips) == 0 {
		return text
	}
	slices.Sort(trips)
	last := len(trips) - 1
	median := (trips[last/2] + trips[(last+1)/2]) / 2
	return fmt.Sprintf("%s; round trip %.0f to %.0f ms, median %.0f ms", text, trips[0], trips[last], median)
}
