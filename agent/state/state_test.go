package state_test

import (
	"bytes"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dipper-radio/dipper/agent/state"
)

func open(t *testing.T, path string, log *bytes.Buffer) *state.Dir {
	t.Helper()
	dir, err := state.Open(path, slog.New(slog.NewTextHandler(log, nil)))
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestOneAgentAtATime(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "state")
	var log bytes.Buffer
	first := open(t, path, &log)
	first.Save("floor", []byte("-110"))
	if _, err := state.Open(path, slog.Default()); !errors.Is(err, state.ErrInUse) {
		t.Errorf("a second Open gave %v", err)
	}
	first.Close()
	second := open(t, path, &log)
	defer second.Close()
	if got := second.All(); len(got) != 1 || string(got["floor"]) != "-110" || log.Len() > 0 {
		t.Errorf("read %q and logged %q", got, &log)
	}
}

func TestFileCutAnywhereIsIgnoredAndMentionedOnce(t *testing.T) {
	path := t.TempDir()
	file := filepath.Join(path, "policy.state")
	if err := state.WriteFile(file, []byte("two\nlines")); err != nil {
		t.Fatal(err)
	}
	whole, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	for size := range whole {
		// Some file systems keep the length and leave zeros.
		for _, content := range [][]byte{whole[:size], append(whole[:size:size], make([]byte, len(whole)-size)...)} {
			if err := os.WriteFile(file, content, 0o600); err != nil {
				t.Fatal(err)
			}
			var log bytes.Buffer
			for range 2 {
				dir := open(t, path, &log)
				if got := dir.Read("policy"); got != nil {
					t.Errorf("%q was read as %q", content, got)
				}
				dir.Close()
			}
			if strings.Count(log.String(), "policy.state") != 1 {
				t.Errorf("%q was logged as %q", content, &log)
			}
		}
	}
}

func TestBrokenDiskIsMentionedOnceAndCaughtUpWith(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		obstacle := filepath.Join(t.TempDir(), "file")
		if err := os.WriteFile(obstacle, nil, 0o600); err != nil {
			t.Fatal(err)
		}
		var log bytes.Buffer
		dir := open(t, filepath.Join(obstacle, "state"), &log)
		for i := range byte(5) {
			if err := dir.Write("counter", []byte{i}); err == nil || dir.Fault() == nil || dir.Read("counter")[0] != i {
				t.Errorf("write %d gave %v, and reads back as %v", i, err, dir.Read("counter"))
			}
			dir.Wrote("outbox", errors.New("the same disk"))
			time.Sleep(time.Minute)
		}
		if err := os.Remove(obstacle); err != nil {
			t.Fatal(err)
		}
		dir.Wrote("outbox", nil)
		time.Sleep(time.Minute)
		saved, err := state.ReadFile(filepath.Join(dir.Path(), "counter.state"))
		if err != nil || saved[0] != 4 || dir.Fault() != nil {
			t.Errorf("the disk holds %v (%v), and the fault is %v", saved, err, dir.Fault())
		}
		for range 20 {
			dir.Wrote("outbox", errors.New("full again"))
			time.Sleep(time.Minute)
			dir.Wrote("outbox", nil)
		}
		time.Sleep(10 * time.Minute)
		dir.Wrote("outbox", nil)
		dir.Close()
		if text := log.String(); strings.Count(text, "\n") != 2 || !strings.Contains(text, "works again") {
			t.Errorf("logged %s", text)
		}
	})
}
