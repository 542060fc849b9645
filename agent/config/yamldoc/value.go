// Package yamldoc is the strict reader of the YAML files that users write: node files, scenarios
// and plans. Every error is an [*input.Error] that names the line, or the flag, and a remedy.
//
// [Value.Decode] fills a struct by these tags:
//
//	yaml:"key"           the field's key; add ",required" if it may not be left out
//	yaml:",inline"       the field's own keys stand beside its neighbours'
//	yaml:",source"       a *Value that receives the section, for [Value.Blame]
//	range:"1ms..1h"      the least and the greatest value
//	oneof:"lora fsk"     the words allowed
//
// Durations, the units of package hal, [Speed] and [Bytes] need their unit. A [hal.Position] is
// [x, y]. A *Value field keeps its part of the document for later. A struct may have a method
// SetDefaults, which runs first; it must cover the structs that it holds by value.
package yamldoc

import (
	"slices"
	"strconv"
	"strings"

	"github.com/dipper-radio/dipper/agent/input"
)

type shape uint8

const (
	blank shape = iota
	scalar
	list
	section
)

// Value is a part of a document that remembers where it was written. The nil Value is a part
// that was left out.
type Value struct {
	shape  shape
	text   string   // of a scalar
	items  []*Value // of a list or a section
	name   string   // the key or index under the parent
	parent *Value
	origin *origin
	line   int
}

// origin is a file or a flag.
type origin struct {
	name string
	dir  string // from which relative paths start
	flag bool
}

// Keys lists a section's keys in the order written.
func (v *Value) Keys() []string {
	var keys []string
	if v != nil {
		for _, item := range v.items {
			keys = append(keys, item.name)
		}
	}
	return keys
}

// Get returns the value of a key such as "flows.0.to", or nil.
func (v *Value) Get(key string) *Value {
	if found, missing := v.closest(key); missing == "" {
		return found
	}
	return nil
}

// Blame returns an error that points at the line of a key such as "flows.0.to". If the key was
// left out, it points at the section where it belongs. The empty key is the value itself.
func (v *Value) Blame(key, problem, remedy string) error {
	found, missing := v.closest(key)
	if key = join(found.key(), missing); key != "" && (found == nil || found.origin.name != flagName(key)) {
		problem = excerpt(key) + ": " + problem
	}
	if found == nil {
		return &input.Error{Problem: problem, Remedy: remedy}
	}
	return &input.Error{File: found.origin.name, Line: found.line, Problem: problem, Remedy: remedy}
}

func (v *Value) fault(problem, remedy string) error { return v.Blame("", problem, remedy) }

// closest follows a key as far as it exists, and returns the rest of it.
func (v *Value) closest(key string) (found *Value, missing string) {
	for v != nil && key != "" {
		name, rest, _ := strings.Cut(key, ".")
		i := v.index(name)
		if i < 0 {
			break
		}
		v, key = v.items[i], rest
	}
	return v, key
}

func (v *Value) index(name string) int {
	if i, err := strconv.Atoi(name); err == nil && v.shape == list && i >= 0 && i < len(v.items) {
		return i
	}
	return slices.IndexFunc(v.items, func(item *Value) bool { return item.name == name })
}

// key is the way to the value from the top of its document.
func (v *Value) key() string {
	if v == nil {
		return ""
	}
	return join(v.parent.key(), v.name)
}

func (v *Value) add(name string, item *Value) {
	item.name, item.parent = name, v
	v.items = append(v.items, item)
}

func (v *Value) append(item *Value) { v.add(strconv.Itoa(len(v.items)), item) }

func join(key, name string) string {
	if key == "" || name == "" {
		return key + name
	}
	return key + "." + name
}

// excerpt makes a user's text fit one line of a message.
func excerpt(text string) string {
	const longest = 80
	if len(text) > longest {
		text = strings.ToValidUTF8(text[:longest], "") + "…"
	}
	quoted := strconv.Quote(text)
	return quoted[1 : len(quoted)-1]
}

func quote(text string) string { return `"` + excerpt(text) + `"` }
