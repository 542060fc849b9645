package smallpages

import (
	"os"
	"slices"
	"syscall"
	"unsafe"
)

const (
	stripe = 32 << 10 // half of what Linux maps around a page fault
	span   = 64 << 20 // more than the program's code and data
)

// aboveProgram starts as nil, so it lies after all that is mapped from the program's file.
var aboveProgram *byte

func init() {
	if !slices.Contains(os.Args, "agent") {
		return // other commands would rather start quickly
	}
	top := uintptr(unsafe.Pointer(&aboveProgram)) &^ (stripe - 1)
	for below := uintptr(0); below < min(top, span); below += 2 * stripe {
		// Advice that differs from its neighbours' makes a mapping of its own. It fails, harmlessly,
		// where nothing is mapped and on kernels without such blocks.
		_, _, _ = syscall.RawSyscall(syscall.SYS_MADVISE, top-below, stripe, syscall.MADV_NOHUGEPAGE)
	}
}
