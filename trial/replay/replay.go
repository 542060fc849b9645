// Package replay runs a node's detector over a recorded trace, in constant memory.
package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"github.com/dipper-radio/dipper/agent/input"
	"github.com/dipper-radio/dipper/agent/jam"
	"github.com/dipper-radio/dipper/agent/trace"
	"github.com/dipper-radio/dipper/hal"
)

// The sample rate of a timed trace is the mean over this many samples at its start.
const rateSamples = 4096

// Options say how to judge a trace.
type Options struct {
	Detector func(jam.Env) jam.Detector
	Env      jam.Env       // with no profile, the trace's own description of its radio is used
	Period   time.Duration // zero takes it from the trace's time column
	Outline  *Outline      // if not nil, is filled for a plot
}

// Result is what the detector made of a trace.
type Result struct {
	Version int      `json:"version"`
	Rate    float64  `json:"rate_hz"`
	Floor   *hal.DBm `json:"floor_dbm,omitempty"` // at the end, once learnt
	*jam.Log
}

// At is the time of a sample, in seconds.
func (r *Result) At(sample int64) float64 { return float64(sample) / r.Rate }

// File judges the trace in a file.
func File(ctx context.Context, path string, o Options) (*Result, error) {
	reader, err := trace.Open(path)
	if err != nil {
		return nil, err
	}
	defer reader.Close()

	batch, err := read(reader, make([]hal.Reading, 0, rateSamples))
	if err != nil {
		return nil, err
	}
	period := cmp.Or(o.Period, reader.Period())
	if period == 0 {
		return nil, &input.Error{File: path, Problem: "the trace does not say how fast it was sampled", Remedy: "add --rate, such as --rate 1kHz"}
	}
	if radio := reader.Radio(); radio != nil && o.Env.Profile.Modem == "" {
		o.Env.Profile, o.Env.Radio.OneBit = radio.Profile(), radio.OneBit
	}
	detector := o.Detector(o.Env)
	result := &Result{Version: 1, Rate: float64(time.Second) / float64(period), Log: jam.NewLog(detector)}
	run := jam.Run{Samples: 1, Period: period}
	for len(batch) > 0 {
		for _, run.Reading = range batch {
			if result.Add(run); o.Outline != nil {
				o.Outline.add(run.Level, detector.Verdict().Floor)
			}
		}
		if batch, err = read(reader, batch[:0]); cmp.Or(err, ctx.Err()) != nil {
			return nil, cmp.Or(err, ctx.Err())
		}
	}
	if floor := detector.Verdict().Floor; floor.Known() {
		result.Floor = &floor
	}
	return result, nil
}

// read fills a batch to its capacity, or to the end of the trace.
func read(reader *trace.Reader, batch []hal.Reading) ([]hal.Reading, error) {
	for len(batch) < cap(batch) {
		reading, err := reader.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		batch = append(batch, reading)
	}
	return batch, nil
}

// WriteText prints the result for people.
func (r *Result) WriteText(w io.Writer) error {
	fmt.Fprintf(w, "%d samples at %.4g Hz (%.1f s)", r.Samples, r.Rate, r.At(r.Samples))
	if r.Floor != nil {
		fmt.Fprintf(w, ", floor %.0f dBm", *r.Floor)
	}
	if len(r.Alarms) == 0 {
		_, err := fmt.Fprintln(w, ": no jamming")
		return err
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, "\n\nSTART\tEND\tKIND\tLEVEL\tDUTY\n")
	for _, alarm := range r.Alarms {
		end := "still on"
		if alarm.End != nil {
			end = r.moment(*alarm.End)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%.0f dBm\t%.0f%%\n", r.moment(alarm.Start), end, alarm.Kind, alarm.Level, 100*alarm.Duty)
	}
	return table.Flush()
}

func (r *Result) moment(sample int64) string {
	return fmt.Sprintf("%.3f s (sample %d)", r.At(sample), sample)
}
