package jam

import "github.com/dipper-radio/dipper/hal"

// Alarm is one unbroken stretch of a trace in which a detector said [Jammed].
type Alarm struct {
	Start int64   `json:"start"` // the index of the sample that raised it
	End   *int64  `json:"end"`   // of the sample that cleared it, if one did
	Kind  Kind    `json:"kind"`
	Level hal.DBm `json:"level_dbm"`
	Duty  float64 `json:"duty"`
}

// Log runs a detector over a trace, and keeps its alarms with its last word on each.
type Log struct {
	Samples int64   `json:"samples"`
	Alarms  []Alarm `json:"alarms"`

	detector Detector
	jammed   bool
}

// NewLog starts an empty log.
func NewLog(detector Detector) *Log { return &Log{Alarms: []Alarm{}, detector: detector} }

// Add gives the detector the next run.
func (l *Log) Add(run Run) {
	l.detector.Sampled(run)
	l.Samples += int64(run.Samples)
	verdict := l.detector.Verdict()
	jammed := verdict.State == Jammed
	if jammed && !l.jammed {
		l.Alarms = append(l.Alarms, Alarm{Start: l.Samples - 1})
	}
	if jammed {
		alarm := &l.Alarms[len(l.Alarms)-1]
		alarm.Kind, alarm.Level, alarm.Duty = verdict.Kind, verdict.Level, verdict.Duty
	} else if l.jammed {
		l.Alarms[len(l.Alarms)-1].End = new(l.Samples - 1)
	}
	l.jammed = jammed
}
