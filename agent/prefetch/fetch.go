//go:build amd64 || arm64

package prefetch

// Go has no way to say this but assembly: a plain load would wait for its answer.
//
//go:noescape
func fetch(lines []uintptr)
