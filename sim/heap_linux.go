package sim

import (
	"runtime"
	"syscall"
)

// useHugePages marks a block of the heap for huge pages and frees it, so that the allocator hands
// it out again. With small pages, finding a node's memory costs as much as reading it.
func useHugePages(size int) {
	_ = syscall.Madvise(make([]byte, size), syscall.MADV_HUGEPAGE) // only advice
	runtime.GC()
}
