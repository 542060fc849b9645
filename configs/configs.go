// Package configs holds the files that are built into the program.
package configs

import (
	"embed"
	"io/fs"
	"path"
	"strings"
)

// Policy is the table that nodes start from. 'make policy' trains it anew.
//
//go:embed policy.table
var Policy []byte

//go:embed scenarios
var scenarios embed.FS

//go:embed plans
var plans embed.FS

// Plan returns the text of a built-in plan.
func Plan(name string) (text []byte, found bool) {
	text, err := plans.ReadFile("plans/" + name + ".yaml")
	return text, err == nil
}

// Scenario returns the text of a built-in scenario.
func Scenario(name string) (text []byte, found bool) {
	text, err := scenarios.ReadFile("scenarios/" + name + ".yaml")
	return text, err == nil
}

// Scenarios lists the built-in scenarios in alphabetical order.
func Scenarios() []string {
	names, _ := fs.Glob(scenarios, "scenarios/*.yaml") // only a bad pattern fails
	for i, name := range names {
		names[i] = strings.TrimSuffix(path.Base(name), ".yaml")
	}
	return names
}
