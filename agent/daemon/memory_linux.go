package daemon

import (
	"bufio"
	"bytes"
	"fmt"
	"os"
	"runtime/debug"
	"syscall"
	"time"

	_ "github.com/dipper-radio/dipper/agent/daemon/smallpages" // bounds what starting up maps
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
	smaps, err := os.Open("/proc/self/smaps")
	if err != nil {
		return // the node is merely larger
	}
	defer smaps.Close()
	var start, end uintptr
	var readOnlyFile bool
	for lines := bufio.NewScanner(smaps); lines.Scan(); {
		// Most of the thousands of lines are skipped without allocating.
		switch line := lines.Bytes(); {
		case bytes.Contains(line, []byte("-")):
			_, err := fmt.Sscanf(string(line), "%x-%x r-", &start, &end)
			readOnlyFile = err == nil && bytes.Contains(line, []byte(" /"))
		case readOnlyFile && bytes.HasPrefix(line, []byte("Anonymous:")) && bytes.HasSuffix(line, []byte(" 0 kB")): // no page differs from the file
			_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, start, end-start, syscall.MADV_DONTNEED)
		}
	}
}
