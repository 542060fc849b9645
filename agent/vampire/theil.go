package vampire

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/route"
)

// TheilSettings are what the method's paper leaves open.
type TheilSettings struct {
	Window    int     `yaml:"window" range:"1..1000"` // beacon periods
	Threshold float64 `yaml:"threshold" range:"0..1000"`
}

func init() {
	Defences.Register("theil", TheilSettings{Window: 9, Threshold: 0.5}, func(s TheilSettings, env Env) Defence {
		return &theil{settings: s, env: env, origins: map[frame.NodeID]*spread{}}
	})
}

// theil is after Pu, Brown and Carpenter (2020). A relay takes the Theil index of the addresses
// that each origin sends to. When that jumps from one window to the next it raises an alarm, and
// takes ever fewer of the origin's packets.
type theil struct {
	Base
	settings TheilSettings
	env      Env
	origins  map[frame.NodeID]*spread
	reviews  int
}

type spread struct {
	packets, sum, sumOfLogs float64 // in this window: of 1, of addresses m, and of m ln m
	previous                float64
	windows, alarms         float64
}

// index needs no groups of addresses: its parts within and between them always add up to this.
func (s *spread) index() float64 { return s.sumOfLogs/s.sum - math.Log(s.sum/s.packets) }

func (t *theil) Admit(_ time.Duration, p *route.Arrival) bool {
	const maxOrigins, leastShare, severity = 1024, 0.2, 5
	if p.Port == frame.RoutingPort || p.To == t.env.ID {
		return true
	}
	s := t.origins[p.ID.Origin]
	if s == nil {
		if s = new(spread); len(t.origins) < maxOrigins {
			t.origins[p.ID.Origin] = s
		}
	}
	address := float64(p.To)
	s.packets, s.sum, s.sumOfLogs = s.packets+1, s.sum+address, s.sumOfLogs+address*math.Log(address)
	return !t.env.Docket.Accuses(p.ID.Origin) || t.env.Rand.Float64() < leastShare+(1-leastShare)*math.Exp(-severity*s.alarms/s.windows)
}

func (t *theil) Review(now time.Duration) {
	const rounding = 1e-9
	if t.reviews++; t.reviews%t.settings.Window != 0 {
		return
	}
	for _, origin := range slices.Sorted(maps.Keys(t.origins)) {
		s := t.origins[origin]
		if s.packets == 0 {
			continue
		}
		index, previous := s.index(), s.previous
		*s = spread{previous: index, windows: s.windows + 1, alarms: s.alarms}
		if previous > rounding && (index-previous)/previous > t.settings.Threshold {
			s.alarms++
			t.env.Docket.Accuse(now, origin, event.Scattering, window*t.env.Beacon, func() event.Evidence {
				return event.Evidence{Seen: fmt.Sprintf("the Theil index of its destinations rose from %.3g to %.3g", previous, index)}
			})
		}
	}
}
