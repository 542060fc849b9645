// Package input opens the files that users write, and says what is wrong with them.
package input

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Error is bad input: where it is, what is wrong and how to mend it.
type Error struct {
	File    string // or the flag that carried the input
	Line    int    // zero when no one line is at fault
	Problem string
	Remedy  string
}

func (e *Error) Error() string {
	text := e.Problem
	if e.Remedy != "" {
		text += "; " + e.Remedy
	}
	switch {
	case e.File == "":
		return text
	case e.Line == 0:
		return e.File + ": " + text
	default:
		return fmt.Sprintf("%s:%d: %s", e.File, e.Line, text)
	}
}

// Open reads a text file as UTF-8, honouring a byte order mark. A name ending in .gz is unpacked.
func Open(path string) (io.ReadCloser, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, Unreadable(path, err)
	}
	var bytes io.Reader = file
	if strings.HasSuffix(strings.ToLower(path), ".gz") {
		if bytes, err = gzip.NewReader(file); err != nil {
			_ = file.Close()
			return nil, &Error{File: path, Problem: "this is not a gzip file", Remedy: "take .gz off its name if it is plain text"}
		}
	}
	return struct {
		io.Reader
		io.Closer
	}{transform.NewReader(bytes, unicode.BOMOverride(transform.Nop)), file}, nil
}

// Unreadable turns a failure to open or read a user's file into an [*Error].
func Unreadable(path string, err error) *Error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	remedy := "check that it is a whole, readable file"
	if errors.Is(err, fs.ErrNotExist) {
		remedy = "check the path"
	}
	return &Error{File: path, Problem: err.Error(), Remedy: remedy}
}
