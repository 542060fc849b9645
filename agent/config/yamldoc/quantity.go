package yamldoc

import (
	"fmt"
	"math"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/dipper-radio/dipper/hal"
)

// Speed is in metres a second.
type Speed float64

// Bytes is a size in memory or on disk.
type Bytes int64

type unit struct {
	symbol string
	size   float64 // in what the Go type counts
}

// quantity is a kind of value that is written with a unit.
type quantity struct {
	example string
	units   []unit // rising; these are read and written
	others  []unit // these are only read
}

var levelType = reflect.TypeFor[hal.DBm]()

var quantities = map[reflect.Type]quantity{
	reflect.TypeFor[time.Duration](): {
		"500ms, 10s, 5m or 2h",
		[]unit{{"ns", 1}, {"us", 1e3}, {"ms", 1e6}, {"s", 1e9}, {"m", 60e9}, {"h", 3600e9}},
		[]unit{{"µs", 1e3}, {"sec", 1e9}, {"min", 60e9}, {"d", 86400e9}},
	},
	reflect.TypeFor[hal.Hertz](): {"125kHz or 869.525MHz", []unit{{"Hz", 1}, {"kHz", 1e3}, {"MHz", 1e6}}, []unit{{"GHz", 1e9}}},
	reflect.TypeFor[hal.Bitrate](): {
		"250kbps or 1Mbps",
		[]unit{{"bps", 1}, {"kbps", 1e3}, {"Mbps", 1e6}},
		[]unit{{"Gbps", 1e9}, {"b/s", 1}, {"kb/s", 1e3}, {"Mb/s", 1e6}, {"bit/s", 1}, {"kbit/s", 1e3}, {"Mbit/s", 1e6}},
	},
	levelType:                         {"14dBm or 25mW", []unit{{"dBm", 1}}, nil},
	reflect.TypeFor[hal.Milliwatts](): {"25mW or 1W", []unit{{"mW", 1}}, []unit{{"uW", 1e-3}, {"W", 1e3}}},
	reflect.TypeFor[hal.DB]():         {"3dB", []unit{{"dB", 1}}, []unit{{"dBi", 1}}},
	reflect.TypeFor[hal.Meters]():     {"800m or 3.6km", []unit{{"m", 1}}, []unit{{"cm", 0.01}, {"km", 1e3}}},
	reflect.TypeFor[hal.Joules](): {
		"5J or 10Wh",
		[]unit{{"J", 1}},
		[]unit{{"nJ", 1e-9}, {"uJ", 1e-6}, {"mJ", 1e-3}, {"kJ", 1e3}, {"MJ", 1e6}, {"mWh", 3.6}, {"Wh", 3600}},
	},
	reflect.TypeFor[Speed](): {"1m/s or 5km/h", []unit{{"m/s", 1}}, []unit{{"km/h", 1 / 3.6}}},
	reflect.TypeFor[Bytes](): {
		"64MB",
		[]unit{{"B", 1}, {"kB", 1e3}, {"MB", 1e6}, {"GB", 1e9}},
		[]unit{{"KiB", 1 << 10}, {"MiB", 1 << 20}, {"GiB", 1 << 30}},
	},
}

var numberAndUnit = regexp.MustCompile(`^([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*(.*)$`)

// typography undoes what documents and datasheets do to a number.
var typography = strings.NewReplacer("−", "-", "–", "-", "\u00a0", " ", "\u202f", " ")

// complaint is what is wrong with a scalar, before its place is known.
type complaint struct{ problem, remedy string }

// parseNumber reads a number for a field of type t, in the unit that the type counts.
func parseNumber(t reflect.Type, text string) (float64, *complaint) {
	text = strings.TrimSpace(typography.Replace(text))
	q, hasUnit := quantities[t]
	remedy := "write a plain number"
	if hasUnit {
		remedy = "write it like " + q.example
	}
	parts := numberAndUnit.FindStringSubmatch(text)
	if parts == nil {
		return 0, &complaint{quote(text) + " is not a number", remedy}
	}
	number, _ := strconv.ParseFloat(parts[1], 64) // too large is infinite, which the caller refuses
	symbol := parts[2]
	switch {
	case strings.HasPrefix(symbol, ","):
		return 0, &complaint{quote(text) + " has a comma", "write decimals with a point, thousands with no separator, and a list as [a, b]"}
	case symbol == "" && (!hasUnit || number == 0 && t != levelType):
		return number, nil
	case symbol == "":
		return 0, &complaint{excerpt(text) + " has no unit", remedy}
	case symbol == "%" && !hasUnit && t.Kind() == reflect.Float64:
		return number / 100, nil
	case !hasUnit:
		return 0, &complaint{quote(text) + " is not a plain number", "write the number alone"}
	}
	if size, known := q.sizeOf(symbol); known {
		return number * size, nil
	}
	if size, known := quantities[reflect.TypeFor[hal.Milliwatts]()].sizeOf(symbol); known && t == levelType {
		return 10 * math.Log10(number*size), nil
	}
	if d, err := time.ParseDuration(strings.ReplaceAll(text, " ", "")); err == nil && t == reflect.TypeFor[time.Duration]() {
		return float64(d), nil
	}
	return 0, &complaint{fmt.Sprintf("the unit of %s does not suit this key", quote(text)), remedy}
}

// sizeOf finds a unit, whatever its case unless the case tells two apart.
func (q quantity) sizeOf(symbol string) (size float64, known bool) {
	alike := 0
	for _, units := range [][]unit{q.units, q.others} {
		for _, u := range units {
			if u.symbol == symbol {
				return u.size, true
			}
			if strings.EqualFold(u.symbol, symbol) {
				size = u.size
				alike++
			}
		}
	}
	return size, alike == 1
}

// formatNumber writes a number in the largest unit that gives it back exactly.
func formatNumber(t reflect.Type, number float64) string {
	best := unit{size: 1}
	for i, u := range quantities[t].units {
		if thousandths := number / (u.size / 1000); i == 0 || math.Abs(number) >= u.size && thousandths == math.Trunc(thousandths) {
			best = u
		}
	}
	return strconv.FormatFloat(number/best.size, 'f', -1, 64) + best.symbol
}
