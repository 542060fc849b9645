package daemon

import (
	"fmt"
	"os"
	"runtime/debug"
	"strings"
	"syscall"
	"time"
)

// ShedMemory fits a process that only runs a node to a small board.
//
// The one binary also holds a broker, a database and a plotter, whose initialisation maps some
// 20 MB of it that a node never touches again. The kernel maps back any page that is needed.
func ShedMemory() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50) // the heap is so small that collecting more often costs next to nothing
	}
	unmapProgram()
	// Starting up and connecting run much code once.
	time.AfterFunc(5*time.Second, func() {
		debug.FreeOSMemory()
		unmapProgram()
	})
}

func unmapProgram() {
	maps, _ := os.ReadFile("/proc/self/smaps") // without it the node is merely larger
	var start, end uintptr
	var readOnlyFile bool
	for line := range strings.Lines(string(maps)) {
		fields := strings.Fields(line)
		switch {
		case len(fields) < 2:
		case !strings.HasSuffix(fields[0], ":"):
			_, err := fmt.Sscanf(fields[0], "%x-%x", &start, &end)
			readOnlyFile = err == nil && strings.HasPrefix(fields[1], "r-") && len(fields) > 5 && fields[5][0] == '/'
		case readOnlyFile && fields[0] == "Anonymous:" && fields[1] == "0": // no page differs from the file
			_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, start, end-start, syscall.MADV_DONTNEED)
		}
	}
}
