package message

import (
	"slices"

	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/mesh"
)

const (
	maxPartials  = 64
	verdictsKept = 4096
)

type transferID struct {
	origin frame.NodeID
	id     uint32
}

// partial is a message of which some fragments have come.
type partial struct {
	transferID
	fragments [][]byte
	arrived   bitmap
	size      int
}

// assembler joins fragments, and remembers its verdicts so that a repeat is not delivered twice.
type assembler struct {
	inbox    *Inbox
	partials []*partial // the longest untouched first
	verdicts map[transferID]kind
	judged   []transferID // oldest first
}

func newAssembler(inbox *Inbox) *assembler {
	return &assembler{inbox: inbox, verdicts: map[transferID]kind{}}
}

// take adds a fragment, and says whether an answer is due.
func (a *assembler) take(d mesh.Delivery, p packet) (answer packet, due bool) {
	id := transferID{d.ID.Origin, p.id}
	if verdict, judged := a.verdicts[id]; judged {
		return packet{kind: verdict, id: p.id}, p.kind == question
	}
	m := a.withdraw(id, int(p.count))
	if !m.arrived.has(int(p.index)) {
		m.arrived.set(int(p.index))
		m.fragments[p.index] = p.data
		m.size += len(p.data)
	}
	switch {
	case m.size > MaxSize || !a.inbox.hasRoom():
		return a.judge(id, refused), true
	case len(m.arrived.missing(len(m.fragments))) == 0:
		data := append([]byte{}, slices.Concat(m.fragments...)...)
		a.inbox.add(Received{From: id.origin, Data: data, Hops: len(d.Trail)})
		return a.judge(id, accepted), true
	}
	if a.partials = append(a.partials, m); len(a.partials) > maxPartials {
		a.partials = slices.Delete(a.partials, 0, 1)
	}
	return packet{kind: receipt, id: p.id, data: m.arrived}, p.kind == question
}

// withdraw takes a partial message off the list, or starts one.
func (a *assembler) withdraw(id transferID, count int) *partial {
	for i, m := range a.partials {
		if m.transferID == id && len(m.fragments) == count {
			a.partials = slices.Delete(a.partials, i, i+1)
			return m
		}
	}
	return &partial{transferID: id, fragments: make([][]byte, count), arrived: newBitmap(count)}
}

func (a *assembler) judge(id transferID, verdict kind) packet {
	a.verdicts[id] = verdict
	if a.judged = append(a.judged, id); len(a.judged) > verdictsKept {
		delete(a.verdicts, a.judged[0])
		a.judged = a.judged[1:]
	}
	return packet{kind: verdict, id: id.id}
}
