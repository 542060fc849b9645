package yamldoc

import (
	"encoding"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/dipper-radio/dipper/hal"
)

// Path is a file's name. Decode makes it absolute, starting from the file that holds it.
type Path string

var (
	valueType    = reflect.TypeFor[*Value]()
	pathType     = reflect.TypeFor[Path]()
	positionType = reflect.TypeFor[hal.Position]()
)

const coordinateRange = `range:"-100000km..100000km"`

// Decode fills the struct that into points to. Keys that are left out keep their values.
func (v *Value) Decode(into any) error {
	target := reflect.ValueOf(into).Elem()
	setDefaults(target)
	if v == nil {
		return nil
	}
	return v.decode(target, "")
}

func setDefaults(target reflect.Value) {
	if d, ok := reflect.TypeAssert[interface{ SetDefaults() }](target.Addr()); ok {
		d.SetDefaults()
	}
}

func fresh(t reflect.Type) reflect.Value {
	target := reflect.New(t).Elem()
	setDefaults(target)
	return target
}

func (v *Value) decode(target reflect.Value, tag reflect.StructTag) error {
	t := target.Type()
	_, isText := reflect.TypeAssert[encoding.TextUnmarshaler](target.Addr())
	switch {
	case t == valueType:
		if v.shape == scalar || v.shape == list {
			return v.notASection()
		}
		target.Set(reflect.ValueOf(v))
		return nil
	case t == positionType:
		return v.decodePosition(target)
	case isText:
		return v.decodeScalar(target, tag)
	case t.Kind() == reflect.Pointer:
		element := fresh(t.Elem())
		target.Set(element.Addr())
		return v.decode(element, tag)
	case t.Kind() == reflect.Slice:
		return v.decodeList(target, tag)
	case t.Kind() != reflect.Struct && t.Kind() != reflect.Map:
		return v.decodeScalar(target, tag)
	case v.shape == scalar || v.shape == list:
		return v.notASection()
	case t.Kind() == reflect.Map:
		return v.decodeMap(target, tag)
	default:
		return v.decodeStruct(target)
	}
}

func (v *Value) notASection() error {
	return v.fault("this must be a section of keys", "write {key: value}, or indent its keys on the lines below")
}

func (v *Value) decodeStruct(target reflect.Value) error {
	fields := fieldsOf(target.Type())
	for _, item := range v.items {
		i := slices.IndexFunc(fields, func(f field) bool { return f.key == item.name && !f.source })
		if i < 0 {
			return item.fault("unknown key", keyRemedy(target.Type(), item.name))
		}
		f := fields[i]
		if item.shape == blank && !f.required && isSection(f.typ) {
			continue // a section whose lines are all commented out
		}
		if err := item.decode(target.FieldByIndex(f.index), f.tag); err != nil {
			return err
		}
	}
	for _, f := range fields {
		if f.source {
			target.FieldByIndex(f.index).Set(reflect.ValueOf(v))
		}
		if f.required && v.index(f.key) < 0 {
			return v.Blame(f.key, "this key is missing", "add it"+f.hint())
		}
	}
	return nil
}

// hint shows how a field is written.
func (f field) hint() string {
	t := f.typ
	if t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	switch q, hasUnit := quantities[t]; {
	case hasUnit:
		return ", with a value like " + q.example
	case f.tag.Get("oneof") != "":
		return ", with one of " + strings.ReplaceAll(f.tag.Get("oneof"), " ", ", ")
	case f.tag.Get("range") != "":
		return ", with a value from " + strings.Replace(f.tag.Get("range"), "..", " to ", 1)
	default:
		return ""
	}
}

func (v *Value) decodeMap(target reflect.Value, tag reflect.StructTag) error {
	target.Set(reflect.MakeMap(target.Type()))
	for _, item := range v.items {
		key, element := fresh(target.Type().Key()), fresh(target.Type().Elem())
		name := *item
		name.shape, name.text = scalar, item.name
		if err := name.decodeScalar(key, ""); err != nil {
			return err
		}
		if err := item.decode(element, tag); err != nil {
			return err
		}
		target.SetMapIndex(key, element)
	}
	return nil
}

func (v *Value) decodeList(target reflect.Value, tag reflect.StructTag) error {
	if v.shape == scalar || v.shape == section { // a list of one, written without its brackets
		only := *v
		v.shape, v.items = list, nil
		v.append(&only)
	}
	target.SetZero()
	for _, item := range v.items {
		element := fresh(target.Type().Elem())
		if err := item.decode(element, tag); err != nil {
			return err
		}
		target.Set(reflect.Append(target, element))
	}
	return nil
}

func (v *Value) decodePosition(target reflect.Value) error {
	if v.shape != list || len(v.items) != target.NumField() {
		return v.fault("this is not a position", "write it as [east, north], like [2000m, -1.5km]")
	}
	for i, item := range v.items {
		if err := item.decodeScalar(target.Field(i), coordinateRange); err != nil {
			return err
		}
	}
	return nil
}

func (v *Value) decodeScalar(target reflect.Value, tag reflect.StructTag) error {
	switch {
	case v.shape == blank:
		return v.fault("this key has no value", "give it one, or remove it")
	case v.shape != scalar:
		return v.fault("this must be a single value", "remove the brackets or the indented lines, or put the text in quotes")
	}
	if text, ok := reflect.TypeAssert[encoding.TextUnmarshaler](target.Addr()); ok {
		if err := text.UnmarshalText([]byte(v.text)); err != nil {
			return v.fault(err.Error(), "")
		}
		return nil
	}
	switch {
	case target.Type() == pathType:
		return v.decodePath(target)
	case target.Kind() == reflect.String:
		return v.decodeWord(target, strings.Fields(tag.Get("oneof")))
	case target.Kind() == reflect.Bool:
		truth, known := truths[strings.ToLower(v.text)]
		if !known {
			return v.fault(quote(v.text)+" is neither true nor false", "write one of those")
		}
		target.SetBool(truth)
		return nil
	case target.CanInt() || target.CanUint() || target.CanFloat():
		return v.decodeNumber(target, tag.Get("range"))
	default:
		return fmt.Errorf("%s: a setting cannot have the type %v", v.key(), target.Type())
	}
}

var truths = map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}

func (v *Value) decodeWord(target reflect.Value, choices []string) error {
	word := v.text
	if len(choices) > 0 {
		if strings.EqualFold(word, "false") && slices.Contains(choices, "off") {
			word = "off" // as Ansible and PyYAML write it
		}
		i := slices.IndexFunc(choices, func(choice string) bool { return strings.EqualFold(choice, word) })
		if i < 0 {
			return v.fault(quote(word)+" is not a choice here", Suggest(word, choices))
		}
		word = choices[i]
	}
	target.SetString(word)
	return nil
}

func (v *Value) decodePath(target reflect.Value) error {
	if v.text == "" {
		return v.fault("this path is empty", "name a file, or remove the key")
	}
	if !filepath.IsAbs(v.text) {
		path, err := v.absolute()
		if err != nil {
			return v.fault(err.Error(), "write the whole path")
		}
		v.text = path // so that a part kept for later means the same when written to another file
	}
	target.SetString(v.text)
	return nil
}

func (v *Value) absolute() (string, error) {
	if rest, atHome := strings.CutPrefix(v.text, "~/"); atHome {
		home, err := os.UserHomeDir()
		return filepath.Join(home, rest), err
	}
	dir, err := filepath.Abs(v.origin.dir)
	if target, linkErr := filepath.EvalSymlinks(dir); linkErr == nil && strings.HasPrefix(v.text, "..") {
		dir = target // ".." leaves the directory itself, not a link to it
	}
	return filepath.Join(dir, v.text), err
}

func (v *Value) decodeNumber(target reflect.Value, limits string) error {
	t := target.Type()
	number, wrong := parseNumber(t, v.text)
	if wrong != nil {
		return v.fault(wrong.problem, wrong.remedy)
	}
	if from, to, limited := strings.Cut(limits, ".."); limited {
		least, wrongLeast := parseNumber(t, from)
		most, wrongMost := parseNumber(t, to)
		if wrongLeast != nil || wrongMost != nil {
			return fmt.Errorf("%s: the range %q does not suit the type %v", v.key(), limits, t)
		}
		if !(number >= least && number <= most) { // NaN must fail too
			return v.fault(excerpt(v.text)+" is out of range", fmt.Sprintf("choose from %s to %s", from, to))
		}
	}
	_, hasUnit := quantities[t]
	whole := math.Round(number)
	fits := math.Abs(number) < 1<<62
	switch {
	case fits && target.CanFloat():
		target.SetFloat(number)
	case fits && whole != number && !hasUnit:
		return v.fault(excerpt(v.text)+" is not a whole number", "write one")
	case fits && target.CanInt() && !target.OverflowInt(int64(whole)):
		target.SetInt(int64(whole))
	case fits && target.CanUint() && whole >= 0 && !target.OverflowUint(uint64(whole)):
		target.SetUint(uint64(whole))
	default:
		return v.fault(excerpt(v.text)+" is out of range", "check its sign, digits and unit")
	}
	return nil
}
