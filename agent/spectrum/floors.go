package spectrum

import (
	"encoding/json"
	"math"

	"github.com/dipper-radio/dipper/hal"
)

const floorsVersion = 1

// floors is what the detectors have learnt of the site, kept so that a jammer which is on at the
// next boot is not taken for the floor.
type floors struct {
	Version   int                   `json:"version"`
	Modem     hal.Modem             `json:"modem"`
	Bandwidth hal.Hertz             `json:"bandwidth_hz"`
	Levels    map[hal.Hertz]hal.DBm `json:"floors_dbm"`
}

// readFloors returns none if they are damaged or were measured another way. They are soon learnt again.
func readFloors(saved []byte, p *hal.Profile) map[hal.Hertz]hal.DBm {
	var f floors
	if len(saved) == 0 || json.Unmarshal(saved, &f) != nil || f.Version != floorsVersion || f.Modem != p.Modem || f.Bandwidth != p.Bandwidth {
		return nil
	}
	return f.Levels
}

// Save returns the floors in whole dB, so that they seldom change, or nil if none is known.
func (s *Spectrum) Save() []byte {
	f := floors{floorsVersion, s.config.Profile.Modem, s.config.Profile.Bandwidth, map[hal.Hertz]hal.DBm{}}
	for i := range s.channels {
		if floor := s.channels[i].detector.Verdict().Floor; floor.Known() {
			f.Levels[s.channels[i].frequency] = hal.DBm(math.Round(float64(floor)))
		}
	}
	saved, err := json.Marshal(f)
	if err != nil || len(f.Levels) == 0 {
		return nil
	}
	return saved
}
