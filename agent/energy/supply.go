package energy

import (
	"io/fs"
	"path"
	"strconv"
	"strings"
)

// SupplyClass is where Linux lists power supplies.
const SupplyClass = "/sys/class/power_supply"

// Gauge reads the share of the system's batteries that is used up, from the power-supply class.
// A node on external power has used none. It reports whether any battery gave a reading.
func Gauge(class fs.FS) (used float64, found bool) {
	supplies, _ := fs.ReadDir(class, ".") // a system without the class has no gauge
	var sum, batteries float64
	external := false
	for _, entry := range supplies {
		s := supply{class, entry.Name()}
		switch {
		case s.text("scope") == "Device" || s.text("present") == "0": // as of a mouse, or an empty bay
		case s.text("type") != "Battery" && s.text("type") != "UPS":
			external = external || s.number("online") > 0
		default:
			if left, ok := s.left(); ok {
				sum, batteries = sum+left, batteries+1
			}
		}
	}
	if batteries == 0 || external {
		return 0, batteries > 0
	}
	return 1 - sum/batteries, true
}

type supply struct {
	class fs.FS
	name  string
}

// text is empty for an attribute that the driver lacks or fails to read.
func (s supply) text(attribute string) string {
	text, _ := fs.ReadFile(s.class, path.Join(s.name, attribute))
	return strings.TrimSpace(string(text))
}

// number is negative for an attribute that holds none.
func (s supply) number(attribute string) float64 {
	n, err := strconv.ParseInt(s.text(attribute), 10, 64)
	if err != nil {
		return -1
	}
	return float64(n)
}

// left prefers the counters to the percentage, which is coarser.
func (s supply) left() (share float64, ok bool) {
	for _, counter := range []string{"energy", "charge"} {
		if now, full := s.number(counter+"_now"), s.number(counter+"_full"); now >= 0 && full > 0 {
			return min(now/full, 1), true
		}
	}
	percent := s.number("capacity")
	return min(percent/100, 1), percent >= 0
}
