package yamldoc

import (
	"encoding"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Marshal writes a struct as text that [Value.Decode] reads back. It leaves out unknown levels,
// and zeros that a missing key would give as well.
func Marshal(from any) []byte {
	var text strings.Builder
	encode(reflect.ValueOf(from)).writeBlock(&text, "")
	return []byte(text.String())
}

// encode returns nil for what needs no key.
func encode(from reflect.Value) *Value {
	t := from.Type()
	if t == valueType {
		return from.Interface().(*Value)
	}
	if t.Kind() == reflect.Pointer {
		if from.IsNil() {
			return nil
		}
		return encode(from.Elem())
	}
	if marshaler, ok := reflect.TypeAssert[encoding.TextMarshaler](from); ok {
		text, _ := marshaler.MarshalText() // a value that cannot be written is refused when read
		return &Value{shape: scalar, text: string(text)}
	}
	switch {
	case t == positionType:
		return &Value{shape: list, items: []*Value{encode(from.Field(0)), encode(from.Field(1))}}
	case t.Kind() == reflect.Struct:
		return encodeStruct(from, fresh(t))
	case t.Kind() == reflect.Slice:
		v := &Value{shape: list}
		for _, element := range from.Seq2() {
			v.items = append(v.items, encode(element))
		}
		return v
	case t.Kind() == reflect.Map:
		v := &Value{shape: section}
		for key, element := range from.Seq2() {
			v.addCopy(encode(key).text, encode(element))
		}
		slices.SortFunc(v.items, func(a, b *Value) int { return strings.Compare(a.name, b.name) })
		return v
	case from.CanFloat() && math.IsNaN(from.Float()):
		return nil
	case from.CanFloat() || from.CanInt() || from.CanUint():
		return &Value{shape: scalar, text: formatNumber(t, from.Convert(reflect.TypeFor[float64]()).Float())}
	default:
		return &Value{shape: scalar, text: fmt.Sprint(from)}
	}
}

func encodeStruct(from, defaults reflect.Value) *Value {
	v := &Value{shape: section}
	for _, f := range fieldsOf(from.Type()) {
		value, usual := from.FieldByIndex(f.index), defaults.FieldByIndex(f.index)
		switch {
		case f.source || !f.required && value.IsZero() && usual.IsZero():
		case isSection(f.typ):
			v.addCopy(f.key, encodeStruct(value, usual))
		default:
			v.addCopy(f.key, encode(value))
		}
	}
	return v
}

// addCopy leaves the item, which may be part of a document in use, as it is.
func (v *Value) addCopy(name string, item *Value) {
	if item != nil {
		v.add(name, new(*item))
	}
}

func (v *Value) writeBlock(text *strings.Builder, indent string) {
	for _, item := range v.items {
		fmt.Fprintf(text, "%s%s:", indent, plainOrQuoted(item.name))
		switch {
		case item.shape == section && len(item.items) > 0:
			text.WriteString("\n")
			item.writeBlock(text, indent+"  ")
		case item.shape == list && len(item.items) > 0 && item.items[0].shape == section:
			text.WriteString("\n")
			for _, element := range item.items {
				fmt.Fprintf(text, "%s  - %s\n", indent, element.inline())
			}
		default:
			fmt.Fprintf(text, " %s\n", item.inline())
		}
	}
}

func (v *Value) inline() string {
	if v == nil || v.shape == blank {
		return "null"
	}
	if v.shape == scalar {
		return plainOrQuoted(v.text)
	}
	parts := make([]string, len(v.items))
	for i, item := range v.items {
		if parts[i] = item.inline(); v.shape == section {
			parts[i] = plainOrQuoted(item.name) + ": " + parts[i]
		}
	}
	if v.shape == section {
		return "{" + strings.Join(parts, ", ") + "}"
	}
	return "[" + strings.Join(parts, ", ") + "]"
}

var plain = regexp.MustCompile(`^(-\d|[\w/])[\w./+-]*$`)

func plainOrQuoted(text string) string {
	if plain.MatchString(text) && !strings.EqualFold(text, "null") {
		return text
	}
	return strconv.Quote(text)
}
