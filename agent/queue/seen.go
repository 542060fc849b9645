package queue

import (
	"time"

	"github.com/dipper-radio/dipper/agent/frame"
)

// SeenCapacity is how many packets a node remembers. It takes no more until some have expired.
const SeenCapacity = 1 << 14

// Seen remembers each packet for as long as a copy of it can be under way. Its zero value is ready.
type Seen struct {
	until   map[Sighting]time.Duration
	sweepAt int           // the size at which expired entries are next removed
	swept   time.Duration // when they last were
}

// Sighting names a packet at one node.
type Sighting uint64

// SightingOf tells apart the laps of a packet whose route loops: those are not copies.
func SightingOf(p *frame.Packet, at frame.NodeID) Sighting {
	lap := 0
	if p.To != at {
		lap = p.Visits(at)
	}
	return Sighting(lap)<<48 | Sighting(p.ID.Origin)<<32 | Sighting(p.ID.Seq)
}

// Has reports whether a packet was here before.
func (s *Seen) Has(packet Sighting) bool {
	_, seen := s.until[packet]
	return seen
}

// HasRoom reports whether another packet can be remembered.
func (s *Seen) HasRoom(now time.Duration) bool {
	full := len(s.until) >= SeenCapacity
	if len(s.until) >= s.sweepAt && (!full || now-s.swept > time.Second) {
		for packet, until := range s.until {
			if until < now {
				delete(s.until, packet)
			}
		}
		s.sweepAt, s.swept = min(2*len(s.until)+16, SeenCapacity), now
	}
	return len(s.until) < SeenCapacity
}

// Add remembers a packet that has some life left.
func (s *Seen) Add(now time.Duration, packet Sighting, life time.Duration) {
	// Hosts and radios hold frames for a time that no lifetime accounts for.
	const unaccounted = 10 * time.Second
	if s.until == nil {
		s.until = map[Sighting]time.Duration{}
	}
	s.until[packet] = now + 2*life + unaccounted
}

// Forget lets a packet come again.
func (s *Seen) Forget(packet Sighting) { delete(s.until, packet) }
