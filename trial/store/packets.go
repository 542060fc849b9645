package store

import (
	"slices"
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/mesh"
)

// sighting is a node's report of a packet.
type sighting struct {
	*Event
	boot *boot
}

// packetsOf returns, for each packet, sightings that are known to have happened in that order.
func packetsOf(boots []*boot) [][]sighting {
	index := map[frame.PacketID]int{}
	var packets [][]sighting
	for _, b := range boots {
		for _, e := range b.events {
			var id frame.PacketID
			switch p := e.Event.(type) {
			case *event.Offered:
				id = p.PacketID
			case *event.Relayed:
				id = p.PacketID
			case *event.Delivered:
				id = p.PacketID
			default:
				continue
			}
			if _, seen := index[id]; !seen {
				index[id], packets = len(packets), append(packets, nil)
			}
			packets[index[id]] = append(packets[index[id]], sighting{e, b})
		}
	}
	for i := range packets {
		packets[i] = alongPath(packets[i])
	}
	return packets
}

// alongPath keeps each node's first sighting on the path by which the packet was delivered.
func alongPath(all []sighting) (ordered []sighting) {
	for _, end := range all {
		delivered, ok := end.Event.Event.(*event.Delivered)
		if !ok {
			continue
		}
		for _, node := range delivered.Path {
			if i := slices.IndexFunc(all, func(s sighting) bool { return s.Node == node }); i >= 0 {
				ordered = append(ordered, all[i])
			}
		}
		return append(ordered, end)
	}
	return nil
}

// placeByPackets places each boot that shares a packet with one already placed: a packet is seen
// no earlier than at the hop before, and within its lifetime. It reports whether there was any.
func placeByPackets(boots []*boot, packets [][]sighting, deadline time.Duration) bool {
	lifetime := monoMillis(max(deadline, mesh.DefaultLifetime))
	sure := map[*boot]bool{}
	for _, path := range packets {
		for i, lost := range path {
			for j, known := range path {
				if !lost.boot.adrift() || known.boot.adrift() {
					continue
				}
				mono := monoMillis(lost.Mono)
				same := wallMillis(known.At) - mono
				offset := bounds{same, same + lifetime}
				if i < j {
					offset = bounds{same - lifetime, same}
				}
				if known.Error != Unsure {
					offset = offset.widened(monoMillis(known.Error))
				}
				lost.boot.clock.learn(mono, offset)
				sure[lost.boot] = sure[lost.boot] || known.Error != Unsure
			}
		}
	}
	for _, b := range boots {
		bounded, reached := sure[b]
		if !reached {
			continue
		}
		b.fix(ByPackets, middle)
		for _, e := range b.events {
			if !bounded {
				e.Error = Unsure
			}
		}
	}
	return len(sure) > 0
}
