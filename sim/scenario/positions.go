package scenario

import (
	"encoding/csv"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/input"
	"github.com/dipper-radio/dipper/hal"
)

const (
	maxPositionFile = 8_000_000
	maxCoordinate   = 1e8 // metres
	headerWithin    = 20  // lines that are not blank or comments
	headerRemedy    = "start the file with a header such as id,x,y"
)

// ReadPositions reads a table of nodes, and multiplies their coordinates by a scale. The header
// names the columns x and y, and perhaps an id. Without ids, nodes are numbered in order from 1.
func ReadPositions(path string, scale float64) ([]Place, error) {
	text, err := input.ReadAll(path, maxPositionFile)
	if err != nil {
		return nil, err
	}
	t := positionTable{path: path}
	for i, line := range strings.Split(lineEnds.Replace(string(text)), "\n") {
		if content := strings.Trim(line, " \t,;|\"\x1a"); content != "" {
			t.rows = append(t.rows, row{line: i + 1, text: line})
		}
	}
	if err := t.findColumns(); err != nil {
		return nil, err
	}
	return t.places(scale)
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

type row struct {
	line  int
	text  string
	cells []string
}

func (r row) isComment() bool { return strings.HasPrefix(strings.TrimSpace(r.text), "#") }

type positionTable struct {
	path     string
	rows     []row
	width    int
	id       int // negative when there is no such column
	axes     [2]int
	units    [2]float64 // in metres
	decimals byte       // the mark that the file has shown itself to use, if any
}

func (t *positionTable) fault(r row, problem, remedy string) error {
	return &input.Error{File: t.path, Line: r.line, Problem: problem, Remedy: remedy}
}

// separators are tried in order; a space stands for any run of spaces and tabs.
const separators = ";\t|, "

func split(line string, separator rune) []string {
	cells := strings.Split(line, string(separator))
	if separator == ' ' {
		cells = strings.Fields(line)
	}
	if strings.Contains(line, `"`) {
		reader := csv.NewReader(strings.NewReader(line))
		reader.Comma, reader.LazyQuotes, reader.TrimLeadingSpace = separator, true, separator != '\t'
		cells, _ = reader.Read() // lazy quotes leave nothing to refuse
	}
	for i := range cells {
		cells[i] = strings.TrimSpace(cells[i])
	}
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	return cells
}

var (
	idHeader  = regexp.MustCompile(`^(?:(?:node|mote|sensor|device)[ _-]?)?id$|^(?:node|mote)$`)
	notLetter = regexp.MustCompile(`[^a-z]+`)

	axisWords   = [2][]string{{"x", "east", "easting", "posx", "xpos"}, {"y", "north", "northing", "posy", "ypos"}}
	lengthUnits = map[string]float64{"km": 1e3, "cm": 0.01, "mm": 0.001, "ft": 0.3048, "feet": 0.3048}
)

// findColumns splits the rows, and leaves only those that are nodes.
func (t *positionTable) findColumns() error {
	tried := 0
	for i, r := range t.rows {
		for _, separator := range separators {
			if t.readHeader(split(strings.TrimLeft(strings.ToLower(r.text), "# "), separator)) {
				return t.keepRows(t.rows[i+1:], separator)
			}
		}
		if !r.isComment() {
			tried++
		}
		if tried == headerWithin {
			break
		}
	}
	return t.guessColumns()
}

func (t *positionTable) readHeader(names []string) bool {
	t.width, t.id = len(names), slices.IndexFunc(names, idHeader.MatchString)
	for axis, words := range axisWords {
		var found []int
		for column, name := range names {
			if slices.ContainsFunc(notLetter.Split(name, -1), func(word string) bool { return slices.Contains(words, word) }) {
				found = append(found, column)
			}
		}
		if len(found) != 1 {
			return false
		}
		t.axes[axis], t.units[axis] = found[0], 1
		for _, word := range notLetter.Split(names[found[0]], -1) {
			if size, isUnit := lengthUnits[word]; isUnit {
				t.units[axis] = size
			}
		}
	}
	return t.axes[0] != t.axes[1]
}

func (t *positionTable) keepRows(rows []row, separator rune) error {
	t.rows = slices.DeleteFunc(rows, row.isComment)
	switch {
	case len(t.rows) == 0:
		return t.fault(row{}, "the file holds no positions", "write one node a line, under a header such as id,x,y")
	case len(t.rows) > int(frame.MaxNodeID):
		return t.fault(t.rows[frame.MaxNodeID], fmt.Sprintf("there are more than %d nodes", frame.MaxNodeID), "use fewer")
	}
	for i := range t.rows {
		t.rows[i].cells = split(t.rows[i].text, separator)
	}
	return nil
}

// guessColumns takes a file with no header as x y, or as id x y if the first column counts from 1.
func (t *positionTable) guessColumns() error {
	separator := ' '
	if i := slices.IndexFunc(t.rows, func(r row) bool { return !r.isComment() }); i >= 0 {
		first := strings.TrimSpace(t.rows[i].text)
		if at := strings.IndexAny(first, ";\t|"); at >= 0 {
			separator = rune(first[at])
		} else if strings.Contains(first, ", ") || !strings.Contains(first, " ") {
			separator = ','
		}
	}
	if err := t.keepRows(t.rows, separator); err != nil {
		return err
	}
	t.width, t.id, t.axes, t.units = len(t.rows[0].cells), -1, [2]int{0, 1}, [2]float64{1, 1}
	if t.width == 3 || t.width == 4 {
		t.id, t.axes = 0, [2]int{1, 2}
	}
	for i, r := range t.rows {
		counts := t.id == 0 && len(r.cells) > 0 && r.cells[0] == strconv.Itoa(i+1)
		if t.width != 2 && !counts || i == 0 && !strings.ContainsAny(r.text, "0123456789") {
			return t.fault(t.rows[0], "no header names one column x and one y", headerRemedy+", with distances in metres and not degrees")
		}
	}
	return nil
}

func (t *positionTable) places(scale float64) ([]Place, error) {
	for _, r := range t.rows {
		if len(r.cells) <= max(t.id, t.axes[0], t.axes[1]) || len(r.cells) > t.width {
			return nil, t.fault(r, fmt.Sprintf("this row fills %d of the table's %d columns", len(r.cells), t.width),
				"give each node one full row, and start any other line with #")
		}
		if summary.MatchString(r.cells[0]) {
			return nil, t.fault(r, "this row sums up the others, and is no node", "remove it, or start it with #")
		}
		t.noteDecimalMark(r.cells[t.axes[0]])
		t.noteDecimalMark(r.cells[t.axes[1]])
	}
	named := t.id >= 0 && !slices.ContainsFunc(t.rows, func(r row) bool { return wholeNumber.MatchString(r.cells[t.id]) })
	places := make([]Place, len(t.rows))
	lineOf := map[frame.NodeID]int{}
	for i, r := range t.rows {
		place := &places[i]
		place.ID = frame.NodeID(i + 1)
		if t.id >= 0 && !named {
			digits, _, _ := strings.Cut(r.cells[t.id], ".")
			id, err := strconv.ParseUint(digits, 10, 16)
			if place.ID = frame.NodeID(id); err != nil || !wholeNumber.MatchString(r.cells[t.id]) || place.ID == frame.Nobody || place.ID > frame.MaxNodeID {
				return nil, t.fault(r, fmt.Sprintf("%.40q is not an id from 1 to %d", r.cells[t.id], frame.MaxNodeID), "renumber it, or rename the column to have nodes numbered in order")
			}
		}
		if earlier, taken := lineOf[place.ID]; taken {
			return nil, t.fault(r, fmt.Sprintf("node %d is already on line %d", place.ID, earlier), "give each node its own id")
		}
		lineOf[place.ID] = r.line
		for axis, coordinate := range []*hal.Meters{&place.At.X, &place.At.Y} {
			number, err := t.number(r, r.cells[t.axes[axis]])
			if err != nil {
				return nil, err
			}
			metres := number * t.units[axis] * scale
			if !(math.Abs(metres) <= maxCoordinate) { // NaN must fail too
				return nil, t.fault(r, fmt.Sprintf("%.40q is no distance on Earth", r.cells[t.axes[axis]]), "check it and the scale")
			}
			*coordinate = hal.Meters(math.Round(metres*1e6) / 1e6)
		}
	}
	return places, nil
}

var (
	summary     = regexp.MustCompile(`(?i)^(?:(?:grand |sub)?totals?|sum|mean|average):?$`)
	wholeNumber = regexp.MustCompile(`^-?\d+(\.0+)?$`)

	// The mark in 1,234 or 1.234 may be decimal or may set off thousands.
	eitherMark = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}[.,]\d{3}$`)
)

func (t *positionTable) noteDecimalMark(cell string) {
	if at := strings.LastIndexAny(cell, ".,"); at >= 0 && t.decimals == 0 && !eitherMark.MatchString(cell) {
		t.decimals = cell[at]
	}
}

func (t *positionTable) number(r row, cell string) (float64, error) {
	text := strings.Replace(cell, "−", "-", 1)
	mixed := t.decimals == ',' && strings.Contains(text, ".")
	if t.decimals == ',' {
		text = strings.Replace(text, ",", ".", 1)
	}
	number, err := strconv.ParseFloat(text, 64)
	if err != nil || mixed {
		return 0, t.fault(r, fmt.Sprintf("%.40q is not a plain number", cell), "write metres with a decimal point, no unit and no thousands separator")
	}
	return number, nil
}
