// Package testenv finds the outside programs and recordings that tests need. A test that lacks
// one is skipped with its name, except in CI, where it fails.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Missing skips the test for want of something, or fails it in CI.
func Missing(tb testing.TB, what string) {
	tb.Helper()
	if os.Getenv("CI") != "" {
		tb.Fatalf("CI lacks %s", what)
	}
	tb.Skipf("needs %s", what)
}

// Program returns the path of an outside program.
func Program(tb testing.TB, name string) string {
	tb.Helper()
	// Debian keeps daemons where an ordinary user's PATH does not look.
	for _, candidate := range []string{name, "/usr/sbin/" + name} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	Missing(tb, "the program "+name)
	return ""
}

// Data returns the path of a public recording under the folder that DIPPER_DATA names.
func Data(tb testing.TB, name string) string {
	tb.Helper()
	root := os.Getenv("DIPPER_DATA")
	if root == "" {
		Missing(tb, "DIPPER_DATA, the folder of public recordings")
	}
	return filepath.Join(root, name)
}
