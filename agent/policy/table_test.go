package policy_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/dipper-radio/dipper/agent/config/yamldoc"
	"github.com/dipper-radio/dipper/agent/input"
	"github.com/dipper-radio/dipper/agent/policy"
	"github.com/dipper-radio/dipper/configs"
)

func shipped(t testing.TB, saved []byte) policy.Policy {
	return builder[policy.TableSettings](t, "table", nil)(policy.Env{Saved: saved})
}

func store(t *testing.T, stored []byte) string {
	path := filepath.Join(t.TempDir(), "my.table")
	if err := os.WriteFile(path, stored, 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func sealed(stored []byte) []byte {
	end := len(stored) - crc32.Size
	return binary.BigEndian.AppendUint32(slices.Clone(stored[:end]), crc32.ChecksumIEEE(stored[:end]))
}

func TestShippedTableIsSmallAndPeaceful(t *testing.T) {
	p := shipped(t, nil)
	if stance := p.(policy.Combatant).Stance(); stance != (policy.Stance{}) || len(configs.Policy) > 4096 {
		t.Errorf("it has %d bytes, and asks for %+v", len(configs.Policy), stance)
	}
	s := policy.Situation{Queued: 1}
	if allocations := testing.AllocsPerRun(100, func() { p.Choose(&s, policy.Transmit.OrWait()); p.Observe(policy.Succeeded) }); allocations > 0 {
		t.Errorf("a choice allocates %v times", allocations)
	}
}

func TestTableLearnsAndKeepsItForItsOwnTrainingOnly(t *testing.T) {
	s, choice := policy.Situation{Queued: 1}, policy.Transmit.OrWait()
	p := shipped(t, nil)
	if offer(p, s, policy.Transmit, true) < 1 || offer(p, s, policy.Transmit, false) > 0.1 {
		t.Fatal("the table does not follow what comes of its choices")
	}
	saved := p.(policy.Saver).Save()
	school, err := policy.NewSchool(learner(t, "q-learning", func(*policy.LearnerSettings) {}), seeded().Rand)
	if err != nil {
		t.Fatal(err)
	}
	other := builder(t, "table", func(s *policy.TableSettings) { s.File = yamldoc.Path(store(t, school.Table().Bytes())) })
	for name, c := range map[string]struct {
		policy.Policy
		want policy.Role
	}{
		"its saved state":     {shipped(t, saved), policy.Wait},
		"damaged saved state": {shipped(t, saved[1:]), policy.Transmit},
		"another table":       {other(policy.Env{Saved: saved}), policy.Transmit},
	} {
		if got := c.Choose(&s, choice); got != c.want {
			t.Errorf("with %s it picks role %d", name, got)
		}
	}

	// When packets get through again, so do the attempts that the MAC forces after each wait.
	for round := range int64(50) {
		s.Slot = 1e6 + 100*round
		if p.Choose(&s, choice) == policy.Wait {
			s.Slot++
			p.Choose(&s, policy.Transmit.Alone())
		}
		p.Observe(policy.Succeeded)
	}
	if p.Choose(&s, choice) != policy.Transmit {
		t.Error("it still holds back")
	}
}

func TestBadTablesAreRefused(t *testing.T) {
	changed := func(at int, to ...byte) []byte {
		stored := slices.Clone(configs.Policy)
		copy(stored[at:], to)
		return stored
	}
	for _, c := range []struct {
		want   string
		stored []byte
	}{
		{"not a policy table", nil},
		{"not a policy table", []byte("policy: table\n")},
		{"bytes long", configs.Policy[:5]},
		{"bytes long", configs.Policy[:1000]},
		{"bytes long", append(slices.Clone(configs.Policy), '\n')},
		{"checksum", changed(500, ^configs.Policy[500])},
		{"version 9", sealed(changed(4, 9))},
		{"256 states", sealed(changed(6, 1, 0))},
		{"out of range", sealed(changed(8, 0xFF, 0xFF))},
	} {
		path := store(t, c.stored)
		_, err := policy.LoadTable(path)
		if bad, ok := errors.AsType[*input.Error](err); !ok || bad.File != path || bad.Remedy == "" || !strings.Contains(bad.Problem, c.want) {
			t.Errorf("want %q, got %v", c.want, err)
		}
	}
}

func FuzzParseTable(f *testing.F) {
	f.Add(configs.Policy[:42])
	f.Fuzz(func(t *testing.T, start []byte) {
		_, _ = policy.ParseTable(start)
		// The rest of a real table and a right checksum let changes reach the later checks.
		stored := slices.Clone(configs.Policy)
		copy(stored, start)
		table, err := policy.ParseTable(sealed(stored))
		if err != nil {
			return
		}
		if again, err := policy.ParseTable(table.Bytes()); err != nil || !bytes.Equal(again.Bytes(), table.Bytes()) {
			t.Fatalf("it does not read back: %v", err)
		}
		p := table.Policy(1)
		for slot := range int64(8) {
			if role := p.Choose(&policy.Situation{Slot: slot}, policy.Receive.OrWait()); !policy.Receive.OrWait().Has(role) {
				t.Fatalf("it picked role %d", role)
			}
		}
	})
}

// BenchmarkChoose includes learning from the choice before.
func BenchmarkChoose(b *testing.B) {
	random := seeded().Rand
	var situations [256]policy.Situation
	for i := range situations {
		situations[i] = policy.Situation{Queued: random.IntN(5), Backoff: random.IntN(20), SentRTS: i%3 == 0, SinceRTS: random.IntN(9)}
	}
	for _, name := range []string{"table", "q-learning", "actor-critic"} {
		b.Run(name, func(b *testing.B) {
			p := builder[struct{}](b, name, nil)(seeded())
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				s := &situations[i%len(situations)]
				s.Slot = 10 * int64(i)
				p.Choose(s, policy.Transmit.OrWait())
				p.Observe(policy.Succeeded)
			}
		})
	}
}
