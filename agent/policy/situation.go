package policy

import "math/bits"

// Situation is what the MAC knows when it asks: the paper's ten features, and what its rewards
// need. Time is in slots, each as long as one RTS and its turnaround.
type Situation struct {
	Slot   int64 // since the node's start
	Queued int   // packets

	// The last handshake frame heard, if that was within one exchange.
	RTSForUs, RTSForOther bool
	CTSForUs, CTSForOther bool

	// The node's own last handshake frame, if it is still unanswered, and how long ago it went.
	SentRTS, SentCTS   bool
	SinceRTS, SinceCTS int

	Backoff int // for how long the packet at hand has been kept off the air

	// Foreign says that the channel holds a signal which is no frame of this network.
	Foreign bool

	// Exposed is the share of eavesdroppers or foreign receivers that jamming now would hit:
	// [Arena.Shielded] after an RTS for another node, and otherwise [Arena.Reached].
	Exposed float64
}

// State is a situation as the learners see it: one bucket of each of four groups of features.
type State uint16

// The number of buckets in each group.
const (
	queueBuckets   = 4
	backoffBuckets = 4
	heardBuckets   = 6
	sentBuckets    = 5

	stateCount = queueBuckets * backoffBuckets * heardBuckets * sentBuckets
)

var groups = [...]int{sentBuckets, heardBuckets, backoffBuckets, queueBuckets}

// State puts the features in buckets.
func (s *Situation) State() State {
	const overdue = 4 // slots
	var heard, sent int
	switch {
	case s.RTSForUs:
		heard = 1
	case s.RTSForOther:
		heard = 2
	case s.CTSForUs:
		heard = 3
	case s.CTSForOther:
		heard = 4
	case s.Foreign:
		heard = 5
	}
	switch {
	case s.SentRTS:
		sent = 1 + min(s.SinceRTS/overdue, 1)
	case s.SentCTS:
		sent = 3 + min(s.SinceCTS/overdue, 1)
	}
	queue := min(bits.Len(uint(s.Queued)), queueBuckets-1)            // 0, 1, 2 to 3, more
	backoff := min((bits.Len(uint(s.Backoff))+1)/2, backoffBuckets-1) // 0, 1 to 3, 4 to 15, more
	return State(((queue*backoffBuckets+backoff)*heardBuckets+heard)*sentBuckets + sent)
}

// inputCount is the length of a state's one-hot vector.
const inputCount = queueBuckets + backoffBuckets + heardBuckets + sentBuckets

// hot lists the ones of the state's one-hot vector.
func (s State) hot() (ones [len(groups)]int) {
	rest, offset := int(s), 0
	for i, size := range groups {
		ones[i], rest, offset = offset+rest%size, rest/size, offset+size
	}
	return ones
}
