// Package trace reads and writes recordings of a channel's level.
//
// A trace is one level in dBm per line, or a table with a time and a level column. It may have
// a header, comments, blank lines, semicolons or tabs, and decimal commas, and may be gzipped.
package trace

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"time"
	"unicode/utf8"

	"github.com/dipper-radio/dipper/agent/input"
	"github.com/dipper-radio/dipper/hal"
)

const (
	maxLine   = 4096       // bytes
	maxLoaded = 10_000_000 // samples of a trace that is held in memory
)

// Reader streams a trace in constant memory. Its errors, but for [io.EOF], are [*input.Error].
type Reader struct {
	name     string
	source   io.Closer
	lines    *bufio.Scanner
	line     int
	header   []byte // the last heading
	headings int
	radio    *Radio
	table    *table // nil until the first sample
	samples  int64
}

// Open starts to read the trace in a file.
func Open(path string) (*Reader, error) {
	file, err := input.Open(path)
	if err != nil {
		return nil, err
	}
	return NewReader(path, file), nil
}

// NewReader reads a trace from UTF-8 text. The name is for error messages.
func NewReader(name string, text io.ReadCloser) *Reader {
	lines := bufio.NewScanner(text)
	lines.Buffer(make([]byte, maxLine), maxLine)
	lines.Split(scanLines)
	return &Reader{name: name, source: text, lines: lines}
}

// scanLines also ends a line at a lone carriage return.
func scanLines(data []byte, atEOF bool) (int, []byte, error) {
	advance, line, err := bufio.ScanLines(data, atEOF)
	if line == nil {
		line = data[:max(0, len(data)-1)]
	}
	if end := bytes.IndexByte(line, '\r'); end >= 0 {
		return end + 1, data[:end], nil
	}
	if advance == 0 {
		return 0, nil, err
	}
	return advance, line, err
}

// Close releases the file.
func (r *Reader) Close() error { return r.source.Close() }

// Next returns the next reading, or [io.EOF] after the last. A trace with none is an error.
func (r *Reader) Next() (hal.Reading, error) {
	for r.lines.Scan() {
		r.line++
		text := bytes.Trim(r.lines.Bytes(), " ")
		var reading hal.Reading
		var fault *input.Error
		switch {
		case r.table == nil && bytes.HasPrefix(text, []byte(signature)):
			if r.radio, fault = parseRadio(text[len(signature):]); fault == nil {
				continue
			}
		case isEmpty(text):
			continue
		case r.table == nil && r.headings < maxHeadings && isWords(text):
			r.header = append(r.header[:0], text...)
			r.headings++
			continue
		default:
			reading, fault = r.parse(text)
		}
		if fault != nil && r.samples == 0 && !utf8.Valid(text) {
			fault = &input.Error{Problem: "this is not UTF-8 text", Remedy: "end its name in .gz if it is gzipped, or save it as CSV"}
		}
		if fault != nil {
			fault.File, fault.Line = r.name, r.line
			return hal.Reading{}, fault
		}
		r.samples++
		return reading, nil
	}
	return hal.Reading{}, r.ending()
}

func (r *Reader) parse(text []byte) (reading hal.Reading, fault *input.Error) {
	if r.table == nil {
		if r.table, fault = newTable(r.header, text); fault != nil {
			return reading, fault
		}
	}
	return r.table.parse(text)
}

func (r *Reader) ending() error {
	switch err := r.lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return &input.Error{
			File: r.name, Line: r.line + 1, Remedy: formatRemedy,
			Problem: fmt.Sprintf("this line is longer than %d bytes", maxLine),
		}
	case err != nil:
		return input.Unreadable(r.name, err)
	case r.samples == 0:
		return &input.Error{File: r.name, Line: r.line, Problem: "the trace ends without a level", Remedy: formatRemedy}
	default:
		return io.EOF
	}
}

// Period is the mean time between the samples read so far. It is zero unless the trace has a
// time column whose unit is plain: dates and times of day, or a header such as time_s or time_ms.
func (r *Reader) Period() time.Duration {
	if r.samples < 2 {
		return 0
	}
	return r.table.clock.span() / time.Duration(r.samples-1)
}

// Radio is the radio that made the recording, or nil if the lines read so far do not say.
func (r *Reader) Radio() *Radio { return r.radio }

// Trace is a whole recording.
type Trace struct {
	Levels []hal.DBm
	Period time.Duration // see [Reader.Period]
}

// Load reads all of a trace.
func Load(path string) (Trace, error) {
	reader, err := Open(path)
	if err != nil {
		return Trace{}, err
	}
	defer reader.Close()
	var levels []hal.DBm
	for {
		reading, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return Trace{Levels: levels, Period: reader.Period()}, nil
		}
		if err != nil {
			return Trace{}, err
		}
		if len(levels) == maxLoaded {
			return Trace{}, &input.Error{
				File: path, Line: reader.line, Remedy: "cut it here; the simulator plays it in a loop",
				Problem: fmt.Sprintf("the recording has more than %d million samples", maxLoaded/1_000_000),
			}
		}
		levels = append(levels, reading.Level)
	}
}
