package testenv

import (
	"testing"
	"time"
)

// Eventually polls until something holds, and fails the test if a minute is not enough.
func Eventually(tb testing.TB, what string, holds func() bool) {
	tb.Helper()
	for start := time.Now(); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Since(start) > time.Minute {
			tb.Fatalf("gave up waiting until %s", what)
		}
	}
}

// Must ends the test at an error.
func Must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
