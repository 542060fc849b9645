package event

import (
	"math"
	"reflect"
)

// largest is beyond any measurement, yet keeps the sums and squares of measurements finite.
// One infinity would stop the dashboard, and the report on a whole trial.
const largest = 1e15

// measurable reports whether all the floats in a value, at any depth, are within largest.
func measurable(v reflect.Value) bool {
	switch v.Kind() {
	case reflect.Float32, reflect.Float64:
		return math.Abs(v.Float()) <= largest
	case reflect.Pointer:
		return measurable(v.Elem())
	case reflect.Struct:
		for i := range v.NumField() {
			if !measurable(v.Field(i)) {
				return false
			}
		}
	case reflect.Slice, reflect.Array:
		for i := range v.Len() {
			if !measurable(v.Index(i)) {
				return false
			}
		}
	}
	return true
}
