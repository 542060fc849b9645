// Package atlas gives a node a map of the whole network, for the methods that need one. Every node
// floods its position, energy and links in beacons, so the map costs airtime, lags, and can be lied to.
package atlas

import (
	"encoding/binary"
	"math"
	"slices"
	"time"

	"github.com/dipper-radio/dipper/agent/energy"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/neighbor"
	"github.com/dipper-radio/dipper/hal"
)

// Atlas is one node's map.
type Atlas struct {
	neighbors *neighbor.Table
	battery   *energy.Battery
	beacon    time.Duration

	entries []entry // this node's own is the first
	beacons int
}

// entry is a node's latest word on itself.
type entry struct {
	id      frame.NodeID
	version uint8
	body    []byte // energy, x and y, then the ids of its neighbours

	heard time.Duration
	owed  int // until so many neighbours have repeated it, this node should
}

const (
	headSize, fixedSize = 4, 12

	maxEntries, maxLinks = 512, 24
	refresh              = 30 // beacons
	repeaters            = 3
	perBeacon            = 3
)

// New starts a map that holds only its own node.
func New(id frame.NodeID, neighbors *neighbor.Table, battery *energy.Battery, beacon time.Duration) *Atlas {
	return &Atlas{neighbors: neighbors, battery: battery, beacon: beacon, entries: []entry{{id: id}}}
}

func (a *Atlas) describe(now time.Duration) {
	const maxAttempts = 3
	own, at := &a.entries[0], a.neighbors.Self.Position
	own.version, own.heard, own.owed, own.body = own.version+1, now, math.MaxInt, own.body[:0]
	for _, value := range []float64{float64(a.battery.Left()), float64(at.X), float64(at.Y)} {
		own.body = binary.BigEndian.AppendUint32(own.body, math.Float32bits(float32(value)))
	}
	for _, n := range a.neighbors.All() {
		if n.Cost()-n.Penalty < maxAttempts && len(own.body) < fixedSize+2*maxLinks {
			own.body = frame.AppendID(own.body, n.ID)
		}
	}
}

// Advertise appends the entries that this node has yet to pass on, the oldest first.
func (a *Atlas) Advertise(now time.Duration, field []byte, room int) []byte {
	const settled = 6 // beacons, after which a new node knows its neighbours
	if a.beacons++; a.beacons%refresh == settled {
		a.describe(now)
		stale := func(e entry) bool { return now-e.heard > 4*refresh*a.beacon }
		a.entries = slices.DeleteFunc(a.entries, stale)
	}
	for range perBeacon {
		var next *entry
		for i := range a.entries {
			if e := &a.entries[i]; e.owed > 0 && headSize+len(e.body) <= room && (next == nil || e.heard < next.heard) {
				next = e
			}
		}
		if next == nil {
			break
		}
		field = append(append(frame.AppendID(field, next.id), next.version, byte(len(next.body))), next.body...)
		next.owed, room = 0, room-headSize-len(next.body)
	}
	return field
}

// Advertised takes the entries in a neighbour's field.
func (a *Atlas) Advertised(now time.Duration, field []byte) {
	for r := (frame.Reader{Rest: field}); len(r.Rest) > 0; {
		id, version := r.ID(), r.Byte()
		body := r.Bytes(int(r.Byte()))
		if !id.Valid() || len(body) < fixedSize {
			return
		}
		i := slices.IndexFunc(a.entries, func(e entry) bool { return e.id == id })
		if i < 0 && len(a.entries) < maxEntries {
			i, a.entries = len(a.entries), append(a.entries, entry{id: id, version: version - 1})
		}
		if i < 0 {
			continue
		}
		switch e := &a.entries[i]; {
		case version == e.version:
			e.owed = max(e.owed-1, 0)
		case int8(version-e.version) < 0:
			e.owed = repeaters // the sender is behind, or is its node after a restart
		case i == 0:
			e.version = version
			a.describe(now)
		default:
			*e = entry{id, version, append(e.body[:0], body...), now, repeaters}
		}
	}
}

// Node is one node of a map.
type Node struct {
	ID     frame.NodeID
	Energy hal.Joules
	Links  []Link
}

// Link leads to the node with an index.
type Link struct {
	To     int
	Length hal.Meters
}

// Nodes draws the map, with this node first. It has a link where either end lists the other.
func (a *Atlas) Nodes() []Node {
	nodes, places, index := make([]Node, len(a.entries)), make([]hal.Position, len(a.entries)), map[frame.NodeID]int{}
	readers := make([]frame.Reader, len(a.entries))
	for i, e := range a.entries {
		r := &readers[i]
		r.Rest, index[e.id] = e.body, i
		nodes[i] = Node{ID: e.id, Energy: hal.Joules(max(readNumber(r), 0))}
		places[i] = hal.Position{X: hal.Meters(readNumber(r)), Y: hal.Meters(readNumber(r))}
	}
	for i := range nodes {
		for r := &readers[i]; len(r.Rest) >= 2; {
			j, known := index[r.ID()]
			if known && j != i && !slices.ContainsFunc(nodes[i].Links, func(l Link) bool { return l.To == j }) {
				length := places[i].Distance(places[j])
				nodes[i].Links, nodes[j].Links = append(nodes[i].Links, Link{j, length}), append(nodes[j].Links, Link{i, length})
			}
		}
	}
	return nodes
}

func readNumber(r *frame.Reader) float64 {
	if n := float64(math.Float32frombits(r.Uint32())); !math.IsNaN(n) && !math.IsInf(n, 0) {
		return n
	}
	return 0
}
