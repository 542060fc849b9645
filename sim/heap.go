package sim

import (
	"os"
	"runtime/debug"
)

// TuneHeap suits the whole process to simulating so many nodes at a time.
func TuneHeap(nodes int) {
	const perNode, smallHeap = 48 << 10, 8 << 20
	if os.Getenv("GOGC") == "" {
		// Frames make no garbage, so the collector has work only while the network forms.
		debug.SetGCPercent(200)
	}
	if size := min(int64(nodes)*perNode, 1<<30); size > smallHeap {
		useHugePages(int(size))
	}
}
