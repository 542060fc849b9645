package backhaul

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/input"
)

// OutboxDir is the outbox's place in a state directory.
const OutboxDir = "outbox"

// segment is a stretch of the outbox: records in JSON, one a line. Its start is in a file and the
// rest, if the disk is behind or broken, in memory. Bytes are only ever added, so a copy of the
// struct is a snapshot that can be read without a lock.
type segment struct {
	number  uint64
	written int64
	pending []byte
}

func (s *segment) size() int64 { return s.written + int64(len(s.pending)) }

func segmentName(number uint64) string { return fmt.Sprintf("events-%010d.jsonl", number) }

// listSegments finds a directory's segments, oldest first.
func listSegments(dir string) ([]*segment, error) {
	entries, err := os.ReadDir(dir)
	var segments []*segment
	for _, entry := range entries {
		digits := strings.TrimSuffix(strings.TrimPrefix(entry.Name(), "events-"), ".jsonl")
		number, err := strconv.ParseUint(digits, 10, 64)
		if err != nil || segmentName(number) != entry.Name() {
			continue
		}
		if info, err := entry.Info(); err == nil {
			segments = append(segments, &segment{number: number, written: info.Size()})
		}
	}
	return segments, err
}

// lines yields the segment's lines from an offset on, each with its newline unless it is cut short.
func (s *segment) lines(dir string, from int64) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		var source io.Reader = bytes.NewReader(s.pending[max(0, min(from, s.size())-s.written):])
		if from < s.written {
			file, err := os.Open(filepath.Join(dir, segmentName(s.number)))
			if err != nil {
				yield(nil, err)
				return
			}
			defer file.Close()
			source = io.MultiReader(io.NewSectionReader(file, from, s.written-from), source)
		}
		reader := bufio.NewReader(source)
		for {
			line, err := reader.ReadBytes('\n')
			if len(line) > 0 && !yield(line, nil) || errors.Is(err, io.EOF) {
				return
			}
			if err != nil {
				yield(nil, err)
				return
			}
		}
	}
}

// source is one run of one node, which is what a seq counts within.
type source struct {
	node frame.NodeID
	boot event.Boot
}

// identify reads the start of a line, many times faster than decoding it would.
func identify(line []byte) (from source, seq uint64, ok bool) {
	_, rest, _ := bytes.Cut(line, []byte(`,"node":`))
	node, rest, _ := bytes.Cut(rest, []byte(`,"boot":"`))
	boot, rest, _ := bytes.Cut(rest, []byte(`","seq":`))
	digits, _, _ := bytes.Cut(rest, []byte(`,`))
	id, badNode := strconv.ParseUint(string(node), 10, 16)
	seq, badSeq := strconv.ParseUint(string(digits), 10, 64)
	return source{frame.NodeID(id), event.Boot(boot)}, seq, badNode == nil && badSeq == nil && bytes.HasSuffix(line, []byte("}\n"))
}

// ErrDamaged marks a line of an outbox that holds no record, as the last may after a power failure.
var ErrDamaged = errors.New("damaged record")

// ReadOutbox yields every record of an outbox, sent or not, oldest first, and changes nothing.
// The path is the outbox, the state directory around it, or one of its files. Reading goes on
// after an [ErrDamaged], and ends after any other error.
func ReadOutbox(path string) iter.Seq2[event.Record, error] {
	return func(yield func(event.Record, error) bool) {
		files, err := outboxFiles(path)
		if err != nil {
			yield(event.Record{}, err)
			return
		}
		for _, file := range files {
			if !readRecords(file, yield) {
				return
			}
		}
	}
}

func outboxFiles(path string) ([]string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, input.Unreadable(path, err)
	}
	if !info.IsDir() {
		return []string{path}, nil
	}
	dir := filepath.Join(path, OutboxDir)
	if _, err := os.Stat(dir); err != nil {
		dir = path
	}
	segments, err := listSegments(dir)
	if err != nil {
		return nil, input.Unreadable(dir, err)
	}
	if len(segments) == 0 {
		return nil, &input.Error{File: path, Problem: "there is no outbox here", Remedy: "name the node's state directory, or the folder " + OutboxDir + " inside it"}
	}
	var files []string
	for _, s := range segments {
		files = append(files, filepath.Join(dir, segmentName(s.number)))
	}
	return files, nil
}

func readRecords(path string, yield func(event.Record, error) bool) (more bool) {
	file, err := input.Open(path)
	if err != nil {
		yield(event.Record{}, err)
		return false
	}
	defer file.Close()
	reader := bufio.NewReader(file)
	for number := 1; ; number++ {
		line, readErr := reader.ReadBytes('\n')
		if len(bytes.TrimSpace(line)) > 0 {
			record, err := event.Decode(line)
			if err != nil {
				err = fmt.Errorf("%s:%d: %w: %w", path, number, ErrDamaged, err)
			}
			if !yield(record, err) {
				return false
			}
		}
		if errors.Is(readErr, io.EOF) {
			return true
		}
		if readErr != nil {
			yield(event.Record{}, input.Unreadable(path, readErr))
			return false
		}
	}
}
