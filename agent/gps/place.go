// Package gps gives a node its place on Earth and the true time, from gpsd or from its settings.
package gps

import (
	"math"
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/hal"
)

// Degrees is an angle of latitude or longitude.
type Degrees float64

// Place is a point on the WGS 84 ellipsoid.
type Place struct {
	Latitude  Degrees `json:"lat"`
	Longitude Degrees `json:"lon"`
}

// Fix is the event that says where a node is.
type Fix struct {
	Place
	Origin *Place     `json:"origin,omitempty"`  // of the network's plane, if the node has been given one
	Error  hal.Meters `json:"error_m,omitempty"` // as the receiver estimates it
	Time   time.Time  `json:"gps_time,omitzero"` // absent when the place comes from the settings
}

// Type names the event on the wire.
func (*Fix) Type() string { return "fix" }

// TimeNear is the fix's time, given a rough idea of it. GPS counts weeks in ten bits, so receivers
// and gpsd may be out by a multiple of 1024 weeks.
func (f *Fix) TimeNear(roughly time.Time) time.Time {
	const era = 1024 * 7 * 24 * time.Hour
	if f.Time.IsZero() || roughly.IsZero() {
		return f.Time
	}
	return f.Time.Add(roughly.Sub(f.Time).Round(era))
}

func init() { event.Register[Fix]() }

// Locate puts a place on the plane that has p as its origin. Within 20 km of the origin and below
// 60 degrees of latitude, distances on the plane are right to 0.3%.
func (p Place) Locate(other Place) hal.Position {
	east, north := metersPerDegree(p.Latitude, other.Latitude)
	return hal.Position{
		X: east * hal.Meters(math.Remainder(float64(other.Longitude-p.Longitude), 360)),
		Y: north * hal.Meters(other.Latitude-p.Latitude),
	}
}

// Distance is the way over the ground to a place nearby.
func (p Place) Distance(to Place) hal.Meters { return p.Locate(to).Distance(hal.Position{}) }

// Offset is the inverse of [Place.Locate].
func (p Place) Offset(by hal.Position) Place {
	to := p
	for range 3 { // the scale depends a little on the answer
		east, north := metersPerDegree(p.Latitude, to.Latitude)
		to.Latitude = p.Latitude + Degrees(by.Y/north)
		to.Longitude = Degrees(math.Remainder(float64(p.Longitude)+float64(by.X/east), 360))
	}
	return to
}

// metersPerDegree is the ellipsoid's scale halfway between two latitudes.
func metersPerDegree(a, b Degrees) (east, north hal.Meters) {
	const (
		radian        = math.Pi / 180
		equatorRadius = 6378137
		eccentricity2 = 6.69437999014e-3
	)
	sin, cos := math.Sincos(float64(a+b) / 2 * radian)
	w := 1 - eccentricity2*sin*sin
	vertical := equatorRadius / math.Sqrt(w)
	return hal.Meters(vertical * cos * radian), hal.Meters(vertical * (1 - eccentricity2) / w * radian)
}
