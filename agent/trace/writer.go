package trace

import (
	"bufio"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/dipper-radio/dipper/agent/input"
	"github.com/dipper-radio/dipper/hal"
)

// Writer records a trace.
type Writer struct {
	file *os.File
	zip  *gzip.Writer // nil for plain text
	text *bufio.Writer
}

// Create starts a new trace, gzipped if its name ends in .gz.
func Create(path string, radio Radio) (*Writer, error) {
	about, err := json.Marshal(stamp{version, radio})
	if err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return nil, &input.Error{File: path, Problem: "this file exists", Remedy: "choose another name"}
	}
	if err != nil {
		return nil, input.Unreadable(path, err)
	}
	w := &Writer{file: file, text: bufio.NewWriter(file)}
	if strings.HasSuffix(strings.ToLower(path), ".gz") {
		w.zip = gzip.NewWriter(file)
		w.text.Reset(w.zip)
	}
	fmt.Fprintf(w.text, "%s%s\ntime_s,level_dbm,receiving\n", signature, about)
	return w, nil
}

// Write adds a reading with a known level, taken so long after the start.
func (w *Writer) Write(at time.Duration, reading hal.Reading) error {
	receiving := 0
	if reading.Receiving {
		receiving = 1
	}
	_, err := fmt.Fprintf(w.text, "%.6f,%.2f,%d\n", at.Seconds(), float64(reading.Level), receiving)
	return err
}

// Close completes the file.
func (w *Writer) Close() error {
	err := w.text.Flush()
	if w.zip != nil {
		err = errors.Join(err, w.zip.Close())
	}
	return errors.Join(err, w.file.Close())
}
