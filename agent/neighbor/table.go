// Package neighbor knows who is in reach: whose frames to trust, how good each link is, and who
// lies one hop further.
package neighbor

import (
	"cmp"
	"slices"
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/hal"
)

// Capacity is how many nodes a table holds.
const Capacity = 128

// A table finds ids by hashing. Its buckets fill one cache line, and name slots in a byte.
const (
	bucketCount = 56
	_           = uint8(Capacity)
)

// Neighbor is a node that has been heard. Only the table changes it.
type Neighbor struct {
	ID frame.NodeID

	// Up says that it has proved itself and is still in reach. Nothing below holds otherwise.
	Up bool

	unheard bool  // since jamming began here
	next    uint8 // in its bucket of the table, as a slot plus one

	// Slot is its index in [Table.All]. Epoch changes when the slot passes to another node or
	// boot, so that whatever was kept by slot can be discarded.
	Epoch uint32
	Slot  int

	Level hal.DBm // of its frames, on average; may be unknown
	Heard time.Duration

	hearing
	session
	estimate
	sanction

	In, Out float64 // the chance that its frames arrive here, and that ours arrive there

	frame.Status
	Links []frame.Link // its own neighbours: the two-hop view
}

// LinkTo returns what the neighbour says of its link to another node.
func (n *Neighbor) LinkTo(id frame.NodeID) (frame.Link, bool) {
	return frame.FindLink(n.Links, id)
}

// Listener is told what the table learns.
type Listener interface {
	Report(event.Event)

	// BeaconWanted says that neighbours are waiting for this node's next beacon.
	BeaconWanted(now time.Duration)

	// LinksChanged says that some link has come, gone, or become markedly better or worse.
	LinksChanged(now time.Duration)
}

// Config is what a table knows of its node.
type Config struct {
	ID       frame.NodeID
	Key      frame.Key
	Inbox    *Inbox // may be nil, for one of its own
	Profile  *hal.Profile
	Period   time.Duration // between this node's beacons when nothing changes
	Counters *event.Counters
	Listener Listener
}

// Table is one node's neighbours.
type Table struct {
	buckets [bucketCount]uint8 // the first slot of each plus one, or 0
	all     []*Neighbor

	inbox       *Inbox
	id          frame.NodeID
	muting      bool // some neighbour has been muted
	counters    *event.Counters
	fading      hal.DB // mean distance of a frame's level from its link's average
	sensitivity hal.DBm
	minSINR     hal.DB
	air         Air

	config Config // this and what follows are not needed for every frame

	// Self is what this node says of itself.
	Self frame.Status

	nonces  [24]issuedNonce // a hopping node may send a beacon on many channels
	beacons uint8
	epochs  uint32
	twins   map[frame.NodeID]bool
}

// New returns an empty table.
func New(config Config) *Table {
	const usual = 16
	t := &Table{
		all:   make([]*Neighbor, 0, usual),
		inbox: config.Inbox, id: config.ID, counters: config.Counters, fading: startFading,
		sensitivity: config.Profile.Sensitivity(), minSINR: config.Profile.MinSINR,
		config: config, Self: frame.Status{Charge: frame.FullCharge},
	}
	if t.inbox == nil {
		t.inbox = new(Inbox)
	}
	t.SetAir(0, Air{Noise: config.Profile.NoiseFloor})
	return t
}

// All lists the table by slot, including nodes that are not up.
func (t *Table) All() []*Neighbor { return t.all }

// Find returns a neighbour that is up, or nil.
func (t *Table) Find(id frame.NodeID) *Neighbor {
	if n := t.known(id); n != nil && n.Up {
		return n
	}
	return nil
}

// Count is how many neighbours are up.
func (t *Table) Count() int {
	count := 0
	for _, n := range t.all {
		if n.Up {
			count++
		}
	}
	return count
}

func (t *Table) known(id frame.NodeID) *Neighbor {
	for link := t.buckets[id%bucketCount]; link > 0; {
		n := t.all[link-1]
		if n.ID == id {
			return n
		}
		link = n.next
	}
	return nil
}

// index chains the nodes of each bucket.
func (t *Table) index() {
	clear(t.buckets[:])
	for slot, n := range t.all {
		n.next, t.buckets[n.ID%bucketCount] = t.buckets[n.ID%bucketCount], uint8(slot+1)
	}
}

// admit finds a slot for a newcomer, or returns nil. A node is forgotten only when every nonce
// that it echoed has expired, or its frames could be replayed.
func (t *Table) admit(now time.Duration, id frame.NodeID) *Neighbor {
	slot := len(t.all)
	if slot < Capacity {
		t.all = append(t.all, new(Neighbor))
	} else if slot = slices.IndexFunc(t.all, func(n *Neighbor) bool { return !n.Up && now-n.Heard > t.nonceLife() }); slot < 0 {
		return nil
	}
	*t.all[slot] = Neighbor{ID: id, Slot: slot, Level: hal.UnknownLevel(), Heard: now}
	t.index()
	return t.all[slot]
}

func (t *Table) setUp(n *Neighbor, up bool) {
	if n.Up != up {
		n.Up = up
		t.config.Listener.Report(&event.Neighbor{Neighbor: n.ID, Up: up, Level: event.Level(n.Level)})
	}
}

// Compose fills in a beacon, but for the methods' fields, within room bytes. It returns what is left.
func (t *Table) Compose(b *frame.Beacon, room int) int {
	t.beacons++
	b.Status, b.Seq, b.Period = t.Self, t.beacons, t.config.Period
	room -= frame.BeaconSize
	b.Echoes = t.takeEchoes(b.Echoes[:0], room*3/4/frame.EchoSize)
	room -= len(b.Echoes) * frame.EchoSize

	b.Links = b.Links[:0]
	b.Partial = false
	for _, n := range t.all {
		if n.told = n.In; n.Up && n.muted() && t.beacons%mutedBeacons != 0 {
			b.Partial = true // it keeps what it was last told
		} else if n.Up && frame.QualityOf(n.In) > 0 {
			b.Links = append(b.Links, frame.Link{Node: n.ID, In: frame.QualityOf(n.In), Out: frame.QualityOf(n.Out)})
		}
	}
	fit := room / frame.LinkSize
	if len(b.Links) > fit {
		b.Partial = true
		slices.SortStableFunc(b.Links, func(x, y frame.Link) int { return cmp.Compare(y.In, x.In) })
		b.Links = b.Links[:fit]
	}
	return room - len(b.Links)*frame.LinkSize
}

// Links describes the neighbours that are up.
func (t *Table) Links() []event.Link {
	links := make([]event.Link, 0, len(t.all))
	for _, n := range t.all {
		if n.Up {
			links = append(links, event.Link{
				Neighbor: n.ID, Level: event.Level(n.Level), Jammed: n.Jammed,
				In: frame.QualityOf(n.In).Chance(), Out: frame.QualityOf(n.Out).Chance(),
			})
		}
	}
	return links
}
