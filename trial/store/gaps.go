package store

import (
	"database/sql"
	"slices"
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
)

// Gap is a stretch for which a node's record is incomplete.
type Gap struct {
	Node     frame.NodeID
	Cause    Cause
	From, To time.Time
	Events   uint64 // how many are absent, where that is known
}

// Cause is why there is a gap.
type Cause string

// The causes of gaps.
const (
	Missing Cause = "missing" // the events never arrived; the node's outbox may still hold them
	Lost    Cause = "lost"    // the node's outbox was full
	Restart Cause = "restart" // between two boots
	Silent  Cause = "silent"  // the node's record stops well before the run's end
)

// leastSilence keeps a node that reports rarely from being called silent in a short run.
const leastSilence = 30 * time.Second

func gapsOf(boots []*boot, start, end time.Time) (gaps []Gap) {
	for i, b := range boots {
		first := b.events[0]
		seq, at, longestPause := uint64(0), first.At.Add(-first.Mono), time.Duration(0)
		for _, e := range b.events {
			if e.Seq > seq+1 {
				gaps = append(gaps, Gap{e.Node, Missing, at, e.At, e.Seq - seq - 1})
			} else {
				longestPause = max(longestPause, e.At.Sub(at))
			}
			if lost, ok := e.Event.(*event.Lost); ok {
				start := e.At.Add(-e.Mono)
				gaps = append(gaps, Gap{e.Node, Lost, start.Add(millis(lost.FromMS).duration()), start.Add(millis(lost.ToMS).duration()), lost.Count})
			}
			seq, at = e.Seq, e.At
		}
		if i+1 < len(boots) && boots[i+1].events[0].Node == first.Node {
			if next := boots[i+1].events[0]; next.At.After(at) {
				gaps = append(gaps, Gap{Node: first.Node, Cause: Restart, From: at, To: next.At})
			}
		} else if end.Sub(at) > max(leastSilence, 2*longestPause) {
			gaps = append(gaps, Gap{Node: first.Node, Cause: Silent, From: at, To: end})
		}
	}
	gaps = slices.DeleteFunc(gaps, func(g Gap) bool { return g.To.Before(start) || g.From.After(end) })
	slices.SortStableFunc(gaps, func(a, b Gap) int { return a.From.Compare(b.From) })
	return gaps
}

// Knows reports whether any event of a boot is on disk.
func (s *Store) Knows(node frame.NodeID, boot event.Boot) (known bool, err error) {
	err = s.db.QueryRow("SELECT EXISTS (SELECT 1 FROM events WHERE node = ? AND boot = ?)", int64(node), string(boot)).Scan(&known)
	return known, err
}

// Run is consecutive values of seq, both ends included.
type Run struct{ First, Last uint64 }

// Lacking returns which of some events of a boot are not on disk. It leaves out those that come
// before a stored one which probes show to be older than since.
func (s *Store) Lacking(node frame.NodeID, boot event.Boot, of Run, since time.Time) (lacking []Run, err error) {
	err = s.db.QueryRow(`SELECT coalesce(max(seq), ?3) FROM events WHERE node = ?1 AND boot = ?2 AND seq > ?3
		AND mono_ms < ?4 - (SELECT min(answered_ms - mono_ms) FROM probes WHERE node = ?1 AND boot = ?2)`,
		int64(node), string(boot), int64(of.First), since.UnixMilli()).Scan(&of.First)
	if err != nil {
		return nil, err
	}
	next := of.First
	err = each(s.db, func(rows *sql.Rows) error {
		var have Run
		if err := rows.Scan(&have.First, &have.Last); err != nil {
			return err
		}
		if have.First > next {
			lacking = append(lacking, Run{next, have.First - 1})
		}
		next = have.Last + 1
		return nil
	}, `SELECT min(seq), max(seq) FROM (
			SELECT seq, seq - row_number() OVER (ORDER BY seq) AS run FROM events
			WHERE node = ? AND boot = ? AND seq BETWEEN ? AND ?)
		GROUP BY run ORDER BY run`, int64(node), string(boot), int64(of.First), int64(of.Last))
	if next <= of.Last {
		lacking = append(lacking, Run{next, of.Last})
	}
	return lacking, err
}
