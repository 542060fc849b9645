// Dipper is a mesh radio agent that keeps delivering under jamming.
package main

import "github.com/dipper-radio/dipper/cmd/dipper/cli"

func main() { cli.Main() }
