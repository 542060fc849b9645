package trace

import (
	"bytes"
	"math"
	"strconv"
)

// number reads a finite decimal number, with a point or a comma.
func number(cell []byte) (float64, bool) {
	if value, short := shortDecimal(cell); short {
		return value, true
	}
	var buffer [32]byte
	plain := buffer[:0]
	if rest, ok := bytes.CutPrefix(cell, []byte("−")); ok {
		plain, cell = append(plain, '-'), rest
	}
	for i, c := range cell {
		switch {
		case c == ',' && i < len(cell)-1:
			c = '.'
		case c >= '0' && c <= '9', c == '-', c == '.', c == '+', c == 'e', c == 'E':
		default:
			return 0, false
		}
		plain = append(plain, c)
	}
	value, err := strconv.ParseFloat(string(plain), 64)
	return value, err == nil
}

// shortDecimal reads the form that nearly every cell has, several times faster than strconv.
// Both sides of its division are exact, so it rounds as strconv does.
func shortDecimal(cell []byte) (value float64, short bool) {
	const exactDigits = 15
	sign := 1.0
	if len(cell) > 0 && cell[0] == '-' {
		sign, cell = -1, cell[1:]
	}
	var digits int64
	decimals := 0
	for i, c := range cell {
		switch {
		case c >= '0' && c <= '9':
			digits = 10*digits + int64(c-'0')
		case c == '.' && decimals == 0 && i < len(cell)-1:
			decimals = len(cell) - 1 - i
		default:
			return 0, false
		}
	}
	return sign * float64(digits) / math.Pow10(decimals), len(cell) > 0 && len(cell) <= exactDigits
}
