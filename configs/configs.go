// Package configs holds the files that are built into the program.
package configs

import (
	"embed"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// Policy is the table that nodes start from. 'make policy' trains it anew.
//
//go:embed policy.table
var Policy []byte

//go:embed scenarios plans
var files embed.FS

// Kind is a sort of built-in file, named in the singular.
type Kind string

// The kinds that commands take by name.
const (
	Scenario Kind = "scenario"
	Plan     Kind = "plan"
)

func (k Kind) path(name string) string { return string(k) + "s/" + name + ".yaml" }

// Text returns a built-in file.
func (k Kind) Text(name string) (text []byte, found bool) {
	text, err := files.ReadFile(k.path(name))
	return text, err == nil
}

// Names lists the built-in files in alphabetical order.
func (k Kind) Names() []string {
	names, _ := fs.Glob(files, k.path("*")) // only a bad pattern fails
	for i, name := range names {
		names[i] = strings.TrimSuffix(path.Base(name), ".yaml")
	}
	slices.Sort(names)
	return names
}
