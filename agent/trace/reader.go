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

	"github.com/dipper-radio/dipper/agent/input"
	"github.com/dipper-radio/dipper/hal"
)

// maxLine is the longest line of a trace, in bytes.
const maxLine = 4096

// Reader streams a trace in constant memory. Its errors, but for [io.EOF], are [*input.Error].
type Reader struct {
	name    string
	source  io.Closer
	lines   *bufio.Scanner
	line    int
	header  []byte
	table   *table // nil until the first sample
	samples int64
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
	return &Reader{name: name, source: text, lines: lines}
}

// Close releases the file.
func (r *Reader) Close() error { return r.source.Close() }

// Next returns the next reading, or [io.EOF] after the last. A trace with none is an error.
func (r *Reader) Next() (hal.Reading, error) {
	for r.lines.Scan() {
		r.line++
		text := bytes.Trim(r.lines.Bytes(), " \r")
		if isEmpty(text) {
			continue
		}
		if r.table == nil && isWords(text) && r.line <= maxPreamble {
			r.header = append(r.header[:0], text...)
			continue
		}
		reading, fault := r.parse(text)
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

// Load reads all the levels of a trace.
func Load(path string) ([]hal.DBm, error) {
	reader, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	var levels []hal.DBm
	for {
		reading, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return levels, nil
		}
		if err != nil {
			return nil, err
		}
		levels = append(levels, reading.Level)
	}
}
