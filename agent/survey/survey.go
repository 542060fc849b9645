// Package survey listens to a radio's channels, and says what is on each. It never transmits.
package survey

import (
	"context"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/dipper-radio/dipper/agent/jam"
	"github.com/dipper-radio/dipper/agent/trace"
	"github.com/dipper-radio/dipper/hal"
)

// A level this far over a channel's floor counts as use of it.
const busyMargin hal.DB = 6

// Options say how to listen.
type Options struct {
	Profile  hal.Profile
	Detector func(jam.Env) jam.Detector
	Dwell    time.Duration // on a channel
	Period   time.Duration // between readings, as far as the radio allows
	Record   *trace.Writer // may be nil
}

// Channel is what was found on one frequency. Levels are nil if the radio gave none.
type Channel struct {
	Frequency hal.Hertz `json:"frequency_hz"`
	Seconds   float64   `json:"seconds"`
	Floor     *hal.DBm  `json:"floor_dbm,omitempty"` // the 10th percentile
	Median    *hal.DBm  `json:"median_dbm,omitempty"`
	Peak      *hal.DBm  `json:"peak_dbm,omitempty"`
	Busy      float64   `json:"busy"`
	Frames    int       `json:"frames"`
	Damaged   int       `json:"damaged"`
	State     jam.State `json:"state"` // jammed if it was at any time
	*jam.Log
}

// Listen measures one channel. If the context ends first, it returns what it has.
func Listen(ctx context.Context, radio hal.Radio, frequency hal.Hertz, o Options) (Channel, error) {
	if err := radio.Tune(frequency); err != nil {
		return Channel{}, err
	}
	can := radio.Capabilities()
	detector := o.Detector(jam.Env{Profile: o.Profile, Radio: can, Floor: hal.UnknownLevel()})
	c := Channel{Frequency: frequency, Log: jam.NewLog(detector)}
	tally := tally{}

	// A slow radio is asked more often than it answers, so that no reading is missed.
	period := max(o.Period, can.LevelEvery)
	poll := max(o.Period, can.LevelEvery/4)
	start := time.Now()
	var last time.Duration
	for due := max(poll, can.Retune); due <= o.Dwell && ctx.Err() == nil; due = max(due+poll, time.Since(start)) {
		if err := c.receiveUntil(radio, start.Add(due), detector); err != nil {
			return c, err
		}
		reading, err := radio.Sense()
		if err != nil {
			return c, err
		}
		if !reading.Level.Known() {
			continue
		}
		now := time.Since(start)
		// A host that stalls has not listened in the meantime.
		c.Add(jam.Run{Reading: reading, Samples: 1, Period: min(now-last, 4*period)})
		last = now
		tally[hal.Reading{Level: hal.DBm(math.Round(float64(reading.Level))), Receiving: reading.Receiving}]++
		if o.Record != nil {
			if err := o.Record.Write(now, reading); err != nil {
				return c, err
			}
		}
	}
	c.Seconds, c.State = time.Since(start).Seconds(), detector.Verdict().State
	if len(c.Alarms) > 0 {
		c.State = jam.Jammed
	}
	tally.summarize(&c)
	return c, nil
}

func (c *Channel) receiveUntil(radio hal.Radio, deadline time.Time, detector jam.Detector) error {
	for {
		frame, came, err := radio.Receive(max(0, time.Until(deadline)))
		switch {
		case err != nil:
			return err
		case came && frame.Damaged:
			c.Damaged++
		case came:
			c.Frames++
			detector.Observed(jam.Frame{Fate: jam.Foreign, Margin: hal.UnknownSNR()})
		}
		if time.Until(deadline) <= 0 {
			return nil
		}
	}
}

// tally counts readings, in whole decibels.
type tally map[hal.Reading]int64

func (t tally) summarize(c *Channel) {
	var below, busy int64
	for _, reading := range slices.SortedFunc(maps.Keys(t), func(a, b hal.Reading) int { return int(a.Level - b.Level) }) {
		below += t[reading]
		if c.Floor == nil && below*10 >= c.Samples {
			c.Floor = &reading.Level
		}
		if c.Median == nil && below*2 >= c.Samples {
			c.Median = &reading.Level
		}
		if reading.Receiving || c.Floor != nil && reading.Level.Over(*c.Floor) > busyMargin {
			busy += t[reading]
		}
		c.Peak, c.Busy = &reading.Level, float64(busy)/float64(c.Samples)
	}
}

// Report is a whole survey.
type Report struct {
	Version  int       `json:"version"`
	Emulated bool      `json:"emulated"`
	OneBit   bool      `json:"one_bit"`
	Nominal  hal.DBm   `json:"nominal_floor_dbm"` // of the receiver on a silent channel
	Channels []Channel `json:"channels"`
}

// WriteText prints the report for people.
func (r *Report) WriteText(w io.Writer) error {
	level := func(l *hal.DBm) string {
		if l == nil {
			return "-"
		}
		return fmt.Sprintf("%.0f dBm", *l)
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "CHANNEL\tFLOOR\tMEDIAN\tPEAK\tBUSY\tFRAMES\tDAMAGED\tSTATE")
	for _, c := range r.Channels {
		state := string(c.State)
		if len(c.Alarms) > 0 {
			state += fmt.Sprintf(" (%s)", c.Alarms[len(c.Alarms)-1].Kind)
		}
		fmt.Fprintf(table, "%v\t%s\t%s\t%s\t%.1f%%\t%d\t%d\t%s\n",
			c.Frequency, level(c.Floor), level(c.Median), level(c.Peak), 100*c.Busy, c.Frames, c.Damaged, state)
	}
	fmt.Fprintf(table, "\nOn a silent channel this radio reads about %.0f dBm.\n", r.Nominal)
	if r.OneBit {
		fmt.Fprintln(table, "It tells only whether the level is over its one threshold.")
	}
	if r.Emulated {
		fmt.Fprintln(table, "The radio is emulated, and the channel simulated.")
	}
	return table.Flush()
}
