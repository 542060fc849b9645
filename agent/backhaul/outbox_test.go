package backhaul_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dipper-radio/dipper/agent/backhaul"
	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/input"
)

func add(box *backhaul.Outbox, node frame.NodeID, boot event.Boot, count int) {
	for i := range count {
		box.Add(event.Record{
			Node: node, Boot: boot, Mono: time.Duration(i) * time.Millisecond, Time: time.Now(), Radio: event.Real,
			Event: &event.Route{To: 7, Via: 8, Cost: float64(i)},
		})
	}
}

// stored reads an outbox, and checks that no boot has a gap.
func stored(t *testing.T, dir string) (records []event.Record, damaged int) {
	t.Helper()
	last := map[event.Boot]uint64{}
	for record, err := range backhaul.ReadOutbox(dir) {
		if errors.Is(err, backhaul.ErrDamaged) {
			damaged++
			continue
		}
		if err != nil {
			t.Fatal(err)
		}
		if before, seen := last[record.Boot]; seen && record.Seq != before+1 {
			t.Fatalf("boot %s goes from seq %d to %d", record.Boot, before, record.Seq)
		}
		last[record.Boot] = record.Seq
		records = append(records, record)
	}
	return records, damaged
}

func tally(records []event.Record) (kept, lost uint64) {
	for _, record := range records {
		if report, ok := record.Event.(*event.Lost); ok {
			lost += report.Types["route"]
		} else {
			kept++
		}
	}
	return kept, lost
}

func bytesIn(t *testing.T, dir string) (total int64) {
	t.Helper()
	err := filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			total += info.Size()
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return total
}

func TestBootsFollowOneAnother(t *testing.T) {
	state := t.TempDir()
	config := backhaul.OutboxConfig{Dir: filepath.Join(state, backhaul.OutboxDir), Limit: 200e3}
	for _, boot := range []event.Boot{"a", "b"} {
		box := backhaul.NewOutbox(config)
		add(box, 1, boot, 100)
		box.Close()
	}
	if records, damaged := stored(t, state); len(records) != 200 || damaged != 0 {
		t.Errorf("got %d records and %d damaged lines, want 200 and 0", len(records), damaged)
	}
	box := backhaul.NewOutbox(config)
	defer box.Close()
	for _, last := range []uint64{3, 6} {
		add(box, 1, "c", 3)
		want := []backhaul.Span{{Boot: "a", First: 1, Last: 100}, {Boot: "b", First: 1, Last: 100}, {Boot: "c", First: 1, Last: last}}
		if got := box.Held(); !slices.Equal(got, want) {
			t.Errorf("held %v, want %v", got, want)
		}
	}
}

func TestFullOutboxIsBoundedAndAccountsForEveryEvent(t *testing.T) {
	for _, limit := range []int64{16e3, 100e3} {
		const offered = 20_000
		dir := t.TempDir()
		box := backhaul.NewOutbox(backhaul.OutboxConfig{Dir: dir, Limit: limit})
		add(box, 1, "a", offered)
		backlog := box.Backlog()
		box.Close()
		records, _ := stored(t, dir)
		kept, lost := tally(records)
		if kept+lost != offered || lost != backlog.Lost || records[0].Seq != 1 {
			t.Errorf("limit %d: kept %d and reported %d lost (status says %d) of %d", limit, kept, lost, backlog.Lost, offered)
		}
		if size := bytesIn(t, dir); size > limit || size < limit*3/4 {
			t.Errorf("limit %d: the outbox takes %d bytes", limit, size)
		}
	}
}

func TestWithoutBrokerTheNewestAreKept(t *testing.T) {
	dir := t.TempDir()
	box := backhaul.NewOutbox(backhaul.OutboxConfig{Dir: dir, Limit: 16e3, Overwrite: true})
	add(box, 1, "a", 1000)
	box.Close()
	records, _ := stored(t, dir)
	if last := records[len(records)-1].Seq; last != 1000 || bytesIn(t, dir) > 16e3 {
		t.Errorf("the last seq is %d, in %d bytes", last, bytesIn(t, dir))
	}
}

func TestDiskThatComesBackGetsEverything(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		obstacle := filepath.Join(t.TempDir(), "state")
		if err := os.WriteFile(obstacle, nil, 0o600); err != nil {
			t.Fatal(err)
		}
		var broken atomic.Bool
		box := backhaul.NewOutbox(backhaul.OutboxConfig{
			Dir: filepath.Join(obstacle, backhaul.OutboxDir), Wrote: func(err error) { broken.Store(err != nil) },
		})
		const offered = 30_000 // more than memory may hold
		add(box, 1, "a", offered)
		time.Sleep(time.Minute)
		if backlog := box.Backlog(); !broken.Load() || backlog.Unsent > 2<<20 || backlog.Lost == 0 {
			t.Errorf("with no disk: fault reported %v, backlog %+v", broken.Load(), backlog)
		}
		if err := os.Remove(obstacle); err != nil {
			t.Fatal(err)
		}
		time.Sleep(time.Minute)
		add(box, 1, "a", 1)
		box.Close()
		records, _ := stored(t, obstacle)
		if kept, lost := tally(records); kept+lost != offered+1 || broken.Load() {
			t.Errorf("kept %d and lost %d; fault reported %v", kept, lost, broken.Load())
		}
	})
}

func TestReadOutboxNamesAWrongPath(t *testing.T) {
	for _, path := range []string{t.TempDir(), filepath.Join(t.TempDir(), "absent")} {
		var got error
		for _, got = range backhaul.ReadOutbox(path) {
			break
		}
		if bad, ok := errors.AsType[*input.Error](got); !ok || bad.File != path {
			t.Errorf("%s: got %v", path, got)
		}
	}
}

// FuzzDamagedFile has a power failure leave any bytes at all in a file.
func FuzzDamagedFile(f *testing.F) {
	const line = `{"v":1,"node":1,"boot":"a","seq":1,"mono_ms":0,"time":"2027-01-01T00:00:00Z","radio":"real","type":"twin","id":1}` + "\n"
	for _, seed := range []string{"", line, line + line[:40], line + "\x00\x00\x00", `,"node":1,"boot":"","seq":0,}` + "\n"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		dir := t.TempDir()
		for _, name := range []string{"events-0000000001.jsonl", "sent"} {
			if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
				t.Fatal(err)
			}
		}
		box := backhaul.NewOutbox(backhaul.OutboxConfig{Dir: dir})
		add(box, 1, "next-boot", 2)
		held := box.Held()
		box.Close()
		if want := (backhaul.Span{Boot: "next-boot", First: 1, Last: 2}); held[len(held)-1] != want {
			t.Errorf("held %v", held)
		}
		var last event.Record
		for record, err := range backhaul.ReadOutbox(dir) {
			if err == nil {
				last = record
			}
		}
		if last.Boot != "next-boot" || last.Seq != 2 {
			t.Errorf("the last record read is %+v", last)
		}
	})
}

func BenchmarkAdd(b *testing.B) {
	box := backhaul.NewOutbox(backhaul.OutboxConfig{Dir: b.TempDir(), Overwrite: true})
	defer box.Close()
	b.ReportAllocs()
	for b.Loop() {
		add(box, 1, "a", 1)
	}
}
