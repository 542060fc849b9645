package yamldoc

import (
	"cmp"
	"encoding"
	"reflect"
	"slices"
	"strings"
)

// field is one key of a struct.
type field struct {
	key      string
	index    []int
	typ      reflect.Type
	tag      reflect.StructTag
	required bool
	source   bool
}

// fieldsOf lists a struct's keys, those of its inline structs included.
func fieldsOf(t reflect.Type) []field {
	var fields []field
	for f := range t.Fields() {
		key, option, _ := strings.Cut(f.Tag.Get("yaml"), ",")
		switch {
		case key == "-" || !f.IsExported():
		case option == "inline":
			for _, inner := range fieldsOf(f.Type) {
				inner.index = slices.Concat(f.Index, inner.index)
				fields = append(fields, inner)
			}
		default:
			fields = append(fields, field{cmp.Or(key, strings.ToLower(f.Name)), f.Index, f.Type, f.Tag, option == "required", option == "source"})
		}
	}
	return fields
}

// isSection reports whether a type is a struct that is written key by key.
func isSection(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t != positionType && !reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}

func keysOf(t reflect.Type) []string {
	var keys []string
	for _, f := range fieldsOf(t) {
		if !f.source {
			keys = append(keys, f.key)
		}
	}
	return keys
}

// keyRemedy says what to write for a key that a struct lacks.
func keyRemedy(t reflect.Type, key string) string {
	if before, after, found := strings.Cut(key, ":"); found {
		return "put a space after the colon: " + quote(before+": "+after)
	}
	if home := homeOf(t, key); home != "" {
		return "it belongs under " + home
	}
	if len(keysOf(t)) == 0 {
		return "this section takes no keys"
	}
	return Suggest(key, keysOf(t))
}

// homeOf finds the section below a struct that has a key.
func homeOf(t reflect.Type, key string) string {
	for _, f := range fieldsOf(t) {
		if !isSection(f.typ) {
			continue
		}
		if slices.Contains(keysOf(f.typ), key) {
			return f.key
		}
		if home := homeOf(f.typ, key); home != "" {
			return join(f.key, home)
		}
	}
	return ""
}

// Suggest is the remedy for a word that is not among the choices: the nearest one, or all.
func Suggest(word string, choices []string) string {
	word = strings.ToLower(excerpt(word))
	nearest, least := "", max(1, (len(word)+1)/3)+1
	for _, choice := range choices {
		if d := editDistance(word, strings.ToLower(choice)); d < least {
			nearest, least = choice, d
		}
	}
	if nearest != "" {
		return "did you mean " + quote(nearest) + "?"
	}
	return "choose from " + strings.Join(choices, ", ")
}

// editDistance counts the letters added, dropped, changed or swapped with a neighbour.
func editDistance(a, b string) int {
	d := make([][]int, len(a)+1)
	for i := range d {
		d[i] = make([]int, len(b)+1)
		for j := range d[i] {
			switch {
			case i == 0 || j == 0:
				d[i][j] = i + j
			case a[i-1] == b[j-1]:
				d[i][j] = d[i-1][j-1]
			case i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]:
				d[i][j] = 1 + min(d[i-1][j], d[i][j-1], d[i-2][j-2])
			default:
				d[i][j] = 1 + min(d[i-1][j], d[i][j-1], d[i-1][j-1])
			}
		}
	}
	return d[len(a)][len(b)]
}
