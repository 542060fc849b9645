package hal

import (
	"math"
	"strconv"
)

// DBm is a power level. NaN stands for a level that the radio cannot measure.
type DBm float64

// DB is a ratio of two powers. NaN stands for unknown.
type DB float64

// Milliwatts is a power on the linear scale, where powers add.
type Milliwatts float64

// Hertz is a frequency or a bandwidth.
type Hertz int64

// Bitrate is a data rate in bits per second.
type Bitrate int64

// Meters is a distance.
type Meters float64

// Joules is an amount of energy.
type Joules float64

// Multiples of the integer units.
const (
	KHz  Hertz   = 1e3
	MHz  Hertz   = 1e6
	GHz  Hertz   = 1e9
	Kbps Bitrate = 1e3
	Mbps Bitrate = 1e6
)

// UnknownLevel is the level reported by a radio that has no RSSI.
func UnknownLevel() DBm { return DBm(math.NaN()) }

// UnknownSNR is the ratio reported by a radio that measures none.
func UnknownSNR() DB { return DB(math.NaN()) }

// Known reports whether the level was measured.
func (p DBm) Known() bool { return !math.IsNaN(float64(p)) }

// Known reports whether the ratio was measured.
func (r DB) Known() bool { return !math.IsNaN(float64(r)) }

// Plus raises the level by a gain.
func (p DBm) Plus(gain DB) DBm { return p + DBm(gain) }

// Over says how far the level lies above another.
func (p DBm) Over(other DBm) DB { return DB(p - other) }

// Milliwatts converts the level to the linear scale.
func (p DBm) Milliwatts() Milliwatts { return Milliwatts(DB(p).Ratio()) }

// Ratio converts to a plain factor.
func (r DB) Ratio() float64 { return math.Exp(float64(r) * (math.Ln10 / 10)) }

// DBm converts the power to a level.
func (p Milliwatts) DBm() DBm { return DBm(math.Log(float64(p)) * (10 / math.Ln10)) }

func (p DBm) String() string    { return decimal(float64(p), 2) + "dBm" }
func (r DB) String() string     { return decimal(float64(r), 2) + "dB" }
func (d Meters) String() string { return decimal(float64(d), 2) + "m" }
func (e Joules) String() string { return decimal(float64(e), 6) + "J" }

func (f Hertz) String() string   { return prefixed(int64(f)) + "Hz" }
func (b Bitrate) String() string { return prefixed(int64(b)) + "bps" }

func decimal(v float64, places int) string {
	scale := math.Pow10(places)
	return strconv.FormatFloat(math.Round(v*scale)/scale, 'f', -1, 64)
}

func prefixed(v int64) string {
	switch {
	case v >= 1e6:
		return decimal(float64(v)/1e6, 6) + "M"
	case v >= 1e3:
		return decimal(float64(v)/1e3, 3) + "k"
	default:
		return strconv.FormatInt(v, 10)
	}
}

// Position is a point on the network's local plane: X east, Y north.
type Position struct {
	X Meters `json:"x_m"`
	Y Meters `json:"y_m"`
}

// Distance is the straight line to another point.
func (p Position) Distance(to Position) Meters {
	return Meters(math.Hypot(float64(to.X-p.X), float64(to.Y-p.Y)))
}
