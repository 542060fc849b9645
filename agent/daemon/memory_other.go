//go:build !linux

package daemon

// ShedMemory has work to do only on Linux.
func ShedMemory() {}
