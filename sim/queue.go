package sim

import (
	"math"
	"time"

	"github.com/dipper-radio/dipper/hal"
)

// moment is a time with a rank among the things that happen at that time.
type moment uint64

type rank uint64

// Frames end before timeouts expire, and two radios that sense at one instant both find silence.
const (
	ending rank = iota
	deciding
	beginning

	rankBits = 2
)

const never = moment(math.MaxUint64)

func momentOf(at time.Duration, r rank) moment {
	if at >= hal.Never>>rankBits {
		return never
	}
	return moment(at)<<rankBits | moment(r)
}

func (m moment) time() time.Duration {
	if m == never {
		return hal.Never
	}
	return time.Duration(m >> rankBits)
}

// timer names an entry of the timers.
type timer int32

// timers is a four-way heap of timers. A timer stays in it for good, at never when it is idle,
// so that setting one is a single sift and allocates nothing.
type timers struct {
	heap   []entry
	places []int32 // in the heap, by timer
	owners []owner // by timer
}

// owner is what a timer is for. When it fires, it must set its timer anew.
type owner interface{ fire() }

type fireFunc func()

func (f fireFunc) fire() { f() }

type entry struct {
	due   moment
	timer timer
}

const branches = 4

func (q *timers) add(o owner) timer {
	t := timer(len(q.owners))
	q.owners = append(q.owners, o)
	q.places = append(q.places, int32(len(q.heap)))
	q.heap = append(q.heap, entry{never, t})
	return t
}

func (q *timers) first() entry { return q.heap[0] }

func (q *timers) set(t timer, due moment) {
	heap, places := q.heap, q.places
	i := int(places[t])
	if due < heap[i].due {
		for i > 0 && due < heap[(i-1)/branches].due {
			heap[i] = heap[(i-1)/branches]
			places[heap[i].timer] = int32(i)
			i = (i - 1) / branches
		}
	} else {
		for child := branches*i + 1; child < len(heap); child = branches*i + 1 {
			least, leastDue := child, heap[child].due
			for j, end := child+1, min(child+branches, len(heap)); j < end; j++ {
				if d := heap[j].due; d < leastDue {
					least, leastDue = j, d
				}
			}
			if leastDue >= due {
				break
			}
			heap[i] = heap[least]
			places[heap[i].timer] = int32(i)
			i = least
		}
	}
	heap[i], places[t] = entry{due, t}, int32(i)
}
