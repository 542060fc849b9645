package trace

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/dipper-radio/dipper/agent/input"
	"github.com/dipper-radio/dipper/hal"
)

const (
	formatRemedy = "a trace has one level in dBm per line, or a time and a level column"

	// maxHeadings is how many lines of title and header may come before the first sample.
	maxHeadings = 20

	// No receiver reads beyond these.
	minLevel, maxLevel = -200, 40

	absent = -1
)

var (
	levelName        = regexp.MustCompile(`(?i)rss|dbm|level|power|noise|signal`)
	timeName         = regexp.MustCompile(`(?i)time|^(t|ts|s|ms|us|seconds?)($|[^a-z])`)
	receivingName    = regexp.MustCompile(`(?i)^receiving$`)
	numberStart      = regexp.MustCompile(`(?i)^["\s]*([-+−]?[.,]?\d|[-+]?(nan|inf)\b)|[,;\t]["\s]*[-−]\d`)
	spreadsheetError = regexp.MustCompile(`^#(N/A|[A-Z/0]+[!?])`)
	decimalComma     = regexp.MustCompile(`^"?[-−]\d+,\d+"?$`)
)

// table is the layout of a trace's lines, which its header and first sample settle.
type table struct {
	separator              byte // zero for a single column
	width                  int
	level, time, receiving int // columns
	cells                  [][]byte
	clock                  clock
}

func isEmpty(line []byte) bool {
	if len(line) > 0 && line[0] >= '-' && line[0] <= '9' { // nearly every line starts with a number
		return false
	}
	line = bytes.TrimLeft(line, ",;\t \"")
	return len(line) == 0 || line[0] == '#' && !spreadsheetError.Match(line)
}

func isWords(line []byte) bool { return !numberStart.Match(line) && !spreadsheetError.Match(line) }

func newTable(header, first []byte) (*table, *input.Error) {
	t := &table{separator: separatorOf(header, first), level: absent, time: absent, receiving: absent}
	names := t.split(nil, header)
	t.cells = t.split(nil, first)
	t.width = len(t.cells)
	if len(names) == t.width {
		if fault := t.findNamed(names); fault != nil {
			return nil, fault
		}
	}
	switch {
	case t.level != absent:
	case t.width == 1 && timeName.Match(names[0]) && !isNegative(t.cells[0]):
		return nil, &input.Error{Problem: "there is a time but no level", Remedy: formatRemedy}
	case t.width == 1:
		t.level, t.time = 0, absent
	case t.width == 2 && (t.time == 1 || t.time == absent && isNegative(t.cells[0]) && !isNegative(t.cells[1])):
		t.level, t.time = 0, 1
	case t.width == 2:
		t.level, t.time = 1, 0
	default:
		return nil, &input.Error{
			Problem: fmt.Sprintf("there are %d columns, and no header says which is the level", t.width),
			Remedy:  "name that column level_dbm",
		}
	}
	return t, nil
}

func (t *table) findNamed(names [][]byte) *input.Error {
	for column, name := range names {
		switch {
		case levelName.Match(name) && t.level != absent:
			return &input.Error{
				Problem: fmt.Sprintf("both %q and %q could be the level", names[t.level], name),
				Remedy:  "remove or rename one of these columns",
			}
		case levelName.Match(name):
			t.level = column
		case timeName.Match(name) && t.time == absent:
			t.time, t.clock.unit = column, unitOf(name)
		case receivingName.Match(name):
			t.receiving = column
		}
	}
	return nil
}

func separatorOf(header, first []byte) byte {
	for _, separator := range []byte(";\t|") {
		if bytes.IndexByte(first, separator) >= 0 {
			return separator
		}
	}
	// No time is negative, so "-98,5" is one level unless the header has two names.
	if decimalComma.Match(first) && bytes.IndexByte(header, ',') < 0 {
		return 0
	}
	if cells := bytes.Fields(first); len(cells) > 1 && !slices.ContainsFunc(cells, isNoValue) {
		return ' '
	}
	if bytes.IndexByte(first, ',') >= 0 && !decimalComma.Match(trimUnit(first)) || bytes.IndexByte(header, ',') >= 0 {
		return ','
	}
	return 0
}

// split appends a line's cells, less any empty ones at its end. Quotes protect a separator.
func (t *table) split(cells [][]byte, line []byte) [][]byte {
	start, quoted := 0, false
	for i := 0; t.separator != 0 && i < len(line); i++ {
		switch {
		case line[i] == '"':
			quoted = !quoted
		case line[i] == t.separator && !quoted:
			if t.separator != ' ' || i > start {
				cells = append(cells, trimCell(line[start:i]))
			}
			start = i + 1
		}
	}
	cells = append(cells, trimCell(line[start:]))
	for len(cells) > 1 && len(cells[len(cells)-1]) == 0 {
		cells = cells[:len(cells)-1]
	}
	return cells
}

func trimCell(cell []byte) []byte {
	cell = bytes.TrimSpace(cell)
	if last := len(cell) - 1; last > 0 && cell[0] == '"' && cell[last] == '"' {
		return bytes.TrimSpace(cell[1:last])
	}
	return cell
}

func (t *table) parse(line []byte) (hal.Reading, *input.Error) {
	t.cells = t.split(t.cells[:0], line)
	if len(t.cells) != t.width {
		return hal.Reading{}, &input.Error{
			Problem: fmt.Sprintf("%.40q does not have the %d columns of the first sample", line, t.width),
			Remedy:  "mend or remove the line",
		}
	}
	cell := t.cells[t.level]
	level, ok := number(trimUnit(cell))
	if !ok {
		return hal.Reading{}, &input.Error{Problem: fmt.Sprintf("%.40q is not a level", cell), Remedy: formatRemedy}
	}
	if level < minLevel || level > maxLevel {
		return hal.Reading{}, &input.Error{
			Problem: fmt.Sprintf("no receiver reads %g dBm", level),
			Remedy:  fmt.Sprintf("give levels in dBm, from %d to %d", minLevel, maxLevel),
		}
	}
	reading := hal.Reading{Level: hal.DBm(level)}
	if t.receiving != absent {
		var err error
		if reading.Receiving, err = strconv.ParseBool(string(t.cells[t.receiving])); err != nil {
			return reading, &input.Error{Problem: fmt.Sprintf("receiving is %.40q", t.cells[t.receiving]), Remedy: "write 0 or 1"}
		}
	}
	if t.time == absent {
		return reading, nil
	}
	return reading, t.clock.tick(t.cells[t.time])
}

func trimUnit(cell []byte) []byte {
	if end := len(cell) - len("dBm"); end > 0 && cell[end]|' ' == 'd' && bytes.EqualFold(cell[end:], []byte("dBm")) {
		return bytes.TrimSpace(cell[:end])
	}
	return cell
}

func isNoValue(cell []byte) bool {
	_, isNumber := number(cell)
	return !isNumber && (!isDate(cell) || bytes.ContainsRune(cell, ','))
}

func isNegative(cell []byte) bool {
	value, _ := number(trimUnit(cell))
	return value < 0
}
