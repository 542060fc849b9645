package trial

import (
	"errors"
	"time"

	"github.com/dipper-radio/dipper/agent/backhaul"
	"github.com/dipper-radio/dipper/trial/store"
)

// Imported counts what an outbox held.
type Imported struct {
	New, Known, Damaged int
}

// Import adds a node's outbox, such as a copy from its SD card, to a store.
func Import(s *store.Store, outbox string) (Imported, error) {
	var counts Imported
	count := func(fresh bool) {
		if fresh {
			counts.New++
		} else {
			counts.Known++
		}
	}
	for record, err := range backhaul.ReadOutbox(outbox) {
		switch {
		case errors.Is(err, backhaul.ErrDamaged):
			counts.Damaged++
			s.Skip("outbox", err)
		case err != nil:
			return Imported{}, err
		default:
			s.Add(record, time.Time{}, count)
		}
	}
	if err := s.Flush(); err != nil {
		return Imported{}, err
	}
	return counts, nil
}
