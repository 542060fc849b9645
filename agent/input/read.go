package input

import (
	"fmt"
	"io"
)

// ReadAll returns the text of a file, and refuses one of more than limit bytes.
func ReadAll(path string, limit int64) ([]byte, error) {
	file, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, limit+1))
	if err != nil {
		return nil, Unreadable(path, err)
	}
	if int64(len(text)) > limit {
		return nil, &Error{File: path, Problem: fmt.Sprintf("the file is over the limit of %d kB", limit/1000), Remedy: "check that it is the right file"}
	}
	return text, nil
}
