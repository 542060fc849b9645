package store

import (
	"database/sql"
	"encoding/json"
	"time"

	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/plan"
	"github.com/dipper-radio/dipper/hal"
)

// Info describes a run. Times are by the recorder's clock.
type Info struct {
	Title   string    `json:"title"`
	Network string    `json:"network"`
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended,omitzero"` // when traffic stopped; zero while recording, or if the recorder was killed

	Warmup   time.Duration `json:"warmup_ns,omitempty"`   // the opening stretch that results leave out
	Deadline time.Duration `json:"deadline_ns,omitempty"` // how late a packet may be

	// Source is the text of the scenario, or of a plan without its timeline.
	Source string `json:"source,omitempty"`

	// Parts is what a plan asked of each node. Their [plan.Progress] events say what they did.
	Parts map[frame.NodeID]*plan.Part `json:"parts,omitempty"`

	// What a scenario or plan says of the site. A node's own word on its position goes first.
	Positions map[frame.NodeID]hal.Position `json:"positions,omitempty"`
	Region    string                        `json:"region,omitempty"`
	Profile   *hal.Profile                  `json:"profile,omitempty"`
	Channels  []hal.Hertz                   `json:"channels_hz,omitempty"`
	Power     *hal.DBm                      `json:"power_dbm,omitempty"`
}

// Mark is ground truth: something that the operator, a plan or a testbed says happened.
type Mark struct {
	At     time.Time `json:"at"`
	Text   string    `json:"text"`
	Phase  bool      `json:"phase,omitempty"` // a phase named Text begins here
	Jammer *Jammer   `json:"jammer,omitempty"`

	// Planned marks are stored ahead of their time, and withdrawn if the run ends before it.
	Planned bool `json:"planned,omitempty"`
}

// Jammer says that a jammer came on, moved or went off.
type Jammer struct {
	ID       int           `json:"id"` // among the run's simulated or virtual jammers; zero for a real one
	On       bool          `json:"on"`
	Real     bool          `json:"real,omitempty"` // on the air, from a source other than Dipper
	Position *hal.Position `json:"position,omitempty"`
}

// Describe replaces the run's description.
func (s *Store) Describe(info Info) error {
	fields, err := json.Marshal(info)
	if err != nil {
		return err
	}
	return s.commit("INSERT OR REPLACE INTO info VALUES (1, ?)", string(fields))
}

// Info returns the run's description, which is the zero value in a new store.
func (s *Store) Info() (Info, error) { return readInfo(s.db) }

func readInfo(db *sql.DB) (Info, error) {
	all, err := documents[Info](db, "SELECT fields FROM info")
	if len(all) == 0 {
		return Info{}, err
	}
	return all[0], err
}

// Begin describes a run along with its planned marks. If it is cut short the run has not begun.
func (s *Store) Begin(info Info, planned []Mark) error {
	if err := s.withdraw(time.Time{}); err != nil {
		return err
	}
	for _, m := range planned {
		if err := s.Mark(m); err != nil {
			return err
		}
	}
	return s.Describe(info)
}

func (s *Store) withdraw(after time.Time) error {
	return s.commit("DELETE FROM marks WHERE at_ms > ? AND fields ->> 'planned'", after.UnixMilli())
}

// End notes when the run ended, and withdraws the planned marks that it did not reach.
func (s *Store) End(at time.Time) error {
	info, err := s.Info()
	if err != nil {
		return err
	}
	if err := s.withdraw(at); err != nil {
		return err
	}
	info.Ended = at
	return s.Describe(info)
}

// Mark records a mark, once however often it is given.
func (s *Store) Mark(m Mark) error {
	m.At = m.At.UTC().Truncate(time.Millisecond)
	fields, err := json.Marshal(m)
	if err != nil {
		return err
	}
	return s.commit("INSERT OR IGNORE INTO marks VALUES (?, ?)", m.At.UnixMilli(), string(fields))
}

// Marks returns all marks in order of time.
func (s *Store) Marks() ([]Mark, error) { return readMarks(s.db) }

func readMarks(db *sql.DB) ([]Mark, error) {
	return documents[Mark](db, "SELECT fields FROM marks ORDER BY at_ms, rowid")
}

// Phase is a stretch of a run, from one phase mark up to the next.
type Phase struct {
	Name     string
	From, To time.Time
}

// OpeningPhase names the stretch between a run's start and its first phase mark.
const OpeningPhase = "start"

func phasesOf(marks []Mark, from, to time.Time) []Phase {
	phases := []Phase{{OpeningPhase, from, to}}
	for _, m := range marks {
		last := &phases[len(phases)-1]
		switch {
		case !m.Phase || !m.At.Before(to):
		case m.At.After(last.From):
			last.To = m.At
			phases = append(phases, Phase{m.Text, m.At, to})
		default:
			last.Name = m.Text
		}
	}
	return phases
}
