// Package yamldoc is the strict reader of the YAML files that users write.
package yamldoc

import "errors"

// Path is a file's name. The reader makes it absolute, starting from the file that holds it.
type Path string

// Value is a part of a document that remembers where it was written.
type Value struct{}

// Load reads a file and applies overrides of the form a.b.0.c=VALUE.
func Load(path string, overrides []string) (*Value, error) { return nil, errors.ErrUnsupported }

// Parse is Load for text that is already in memory.
func Parse(name string, text []byte, overrides []string) (*Value, error) {
	return nil, errors.ErrUnsupported
}

// Decode fills a struct.
func (v *Value) Decode(into any) error { return errors.ErrUnsupported }

// Blame returns an error that points at the line of a key such as "flows.0.to".
func (v *Value) Blame(key, problem, remedy string) error { return errors.New(problem) }

// Marshal writes what Decode reads.
func Marshal(from any) []byte { return nil }

// Bytes is a size in memory or on disk.
type Bytes int64

// Speed is in metres a second.
type Speed float64
