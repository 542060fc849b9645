// Package smallpages keeps Linux from mapping megabytes of the program for each byte that is read.
// A program imports it for that effect alone.
//
// Recent kernels cache a file in blocks of up to 2 MB, and map a whole block at the first touch
// unless it crosses the edge of a mapping. The package therefore cuts the program's mappings into
// stripes. It imports next to nothing, so that it does this before other packages are initialised.
package smallpages
