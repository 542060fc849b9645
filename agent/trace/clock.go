package trace

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/dipper-radio/dipper/agent/input"
)

var unitName = regexp.MustCompile(`(?i)(?:^|[^a-z])(ns|[uµ]s|ms|millis\w*|s|secs?|seconds?)(?:$|[^a-z])`)

// unitOf reads the unit in a time column's name. It is zero if there is none.
func unitOf(name []byte) time.Duration {
	match := unitName.FindSubmatch(name)
	if match == nil {
		return 0
	}
	switch unit := strings.ToLower(string(match[1])); unit[0] {
	case 'n':
		return time.Nanosecond
	case 'm':
		return time.Millisecond
	case 's':
		return time.Second
	default:
		return time.Microsecond
	}
}

// clock follows a time column.
type clock struct {
	unit        time.Duration
	counted     bool
	first, last float64

	// Dates are kept as written, since few traces need them understood.
	firstDate, lastDate []byte
}

func (c *clock) tick(cell []byte) *input.Error {
	at, isNumber := number(cell)
	switch {
	case !isNumber && isDate(cell):
		if c.lastDate = append(c.lastDate[:0], cell...); c.firstDate == nil {
			c.firstDate = append(c.firstDate, cell...)
		}
	case !isNumber:
		return &input.Error{Problem: fmt.Sprintf("%.40q is not a time", cell), Remedy: "write a number or a time of day"}
	case !c.counted:
		c.first, c.last, c.counted = at, at, true
	case at < c.last:
		return &input.Error{Problem: fmt.Sprintf("time runs backwards, from %g to %g", c.last, at), Remedy: "sort the trace by time"}
	default:
		c.last = at
	}
	return nil
}

// isDate looks for the two digits around a colon that every time of day has.
func isDate(cell []byte) bool {
	isDigit := func(c byte) bool { return c >= '0' && c <= '9' }
	for i := 1; i < len(cell)-1; i++ {
		if cell[i] == ':' && isDigit(cell[i-1]) && isDigit(cell[i+1]) {
			return true
		}
	}
	return false
}

// span is the time from the first sample to the last, or zero if that is not plain.
func (c *clock) span() time.Duration {
	if c.firstDate == nil {
		if span := (c.last - c.first) * float64(c.unit); span < 1<<62 {
			return time.Duration(span + 0.5)
		}
		return 0
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", time.DateTime, time.TimeOnly} {
		first, errFirst := time.Parse(layout, string(c.firstDate))
		last, errLast := time.Parse(layout, string(c.lastDate))
		if errFirst == nil && errLast == nil {
			return max(0, last.Sub(first))
		}
	}
	return 0
}
