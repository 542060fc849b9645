// Package prefetch asks the processor for memory that is about to be used. It changes no result.
//
// The nodes of a large simulation do not fit the cache, and following their pointers waits for
// memory at every step. So the parts of a node list once what a piece of work reads, and the
// simulator has the whole list fetched while it is busy with something else.
package prefetch

import (
	"reflect"
	"unsafe"
)

// Work is something that a node is about to do.
type Work uint8

// The kinds of work.
const (
	Sample    Work = iota // judge readings of the channel
	Overhear              // take a neighbour's packet or answer
	Learn                 // take a neighbour's beacon or update
	Forward               // queue a packet and send it on
	Advertise             // send a beacon or an update
	Review                // do its chores

	Works // how many there are
)

// Hears reports whether the work is on a neighbour's frame.
func (w Work) Hears() bool { return w == Overhear || w == Learn }

// Sends reports whether the work ends in a transmission.
func (w Work) Sends() bool { return w == Forward || w == Advertise }

// List is the addresses of cache lines. They are never read, so it is safe for them to go stale.
type List []uintptr

const line = 64

// MaxLines is how many a list takes. More would push the first out of the nearest cache, and the
// lists of a dense network would outgrow its nodes.
const MaxLines = 512

// Full reports whether the list takes no more.
func (l List) Full() bool { return len(l) >= MaxLines }

// Fetch starts the lines on their way, and does not wait for them.
func (l List) Fetch() { fetch(l) }

func (l *List) add(start unsafe.Pointer, size uintptr) {
	if start == nil || size == 0 {
		return
	}
	lines, at, end := *l, uintptr(start)&^(line-1), uintptr(start)+size
	if len(lines) > 0 && lines[len(lines)-1] == at {
		at += line
	}
	for ; at < end && !lines.Full(); at += line {
		lines = append(lines, at)
	}
	*l = lines
}

// Value adds a value, unless the pointer is nil.
func (l *List) Value[T any](p *T) { l.add(unsafe.Pointer(p), unsafe.Sizeof(*p)) }

// Before adds a struct up to one of its own fields, so a struct puts first what is needed most often.
func (l *List) Before[T, F any](p *T, field *F) {
	size := uintptr(unsafe.Pointer(field)) - uintptr(unsafe.Pointer(p))
	if size > unsafe.Sizeof(*p) {
		panic("prefetch: the field is not part of the struct")
	}
	l.add(unsafe.Pointer(p), size)
}

// Slice adds a slice's elements.
func (l *List) Slice[T any](s []T) {
	l.add(unsafe.Pointer(unsafe.SliceData(s)), uintptr(len(s))*unsafe.Sizeof(s[0]))
}

// Behind adds what an interface points to, up to so many bytes.
func (l *List) Behind[I any](holder I, limit uintptr) {
	if v := reflect.ValueOf(holder); v.Kind() == reflect.Pointer {
		l.add(v.UnsafePointer(), min(v.Type().Elem().Size(), limit))
	}
}
