// Package prefetch asks the processor for memory that is about to be used. It changes no result.
//
// The nodes of a large simulation do not fit the cache. Fetching all that hear a frame at once
// takes little longer than fetching one.
package prefetch

import "unsafe"

// All fetches a value.
func All[T any](p *T) { lines(unsafe.Pointer(p), unsafe.Sizeof(*p)) }

// Before fetches a struct up to one of its own fields.
func Before[T, F any](p *T, field *F) {
	lines(unsafe.Pointer(p), uintptr(unsafe.Pointer(field))-uintptr(unsafe.Pointer(p)))
}

// Slice fetches a slice's elements.
func Slice[T any](s []T) {
	if len(s) > 0 {
		lines(unsafe.Pointer(&s[0]), uintptr(len(s))*unsafe.Sizeof(s[0]))
	}
}

// lines reads a byte of each cache line. Nothing waits for the reads, so they overlap.
//
//go:noinline
//nolint:unparam // without a result, the compiler would drop the reads
func lines(p unsafe.Pointer, size uintptr) (sum byte) {
	const line = 64
	for offset := uintptr(0); offset < size; offset += line {
		sum += *(*byte)(unsafe.Add(p, offset))
	}
	return sum + *(*byte)(unsafe.Add(p, size-1))
}
