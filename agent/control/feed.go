package control

import (
	"encoding/json"
	"sync"

	"github.com/dipper-radio/dipper/agent/event"
)

// feedBacklog is how far a reader may fall behind. Beyond that it sees a gap in seq.
const feedBacklog = 4096

// Feed passes a node's records to live readers, and never waits for one. The zero value is ready.
type Feed struct {
	mu      sync.Mutex
	readers map[chan []byte]bool
}

// Add encodes a record, if anyone is reading.
func (f *Feed) Add(record event.Record) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.readers) == 0 {
		return
	}
	line, err := json.Marshal(record)
	if err != nil {
		return
	}
	for reader := range f.readers {
		select {
		case reader <- line:
		default:
		}
	}
}

// Join returns the JSON of each record from now on. The channel closes after leave is called.
func (f *Feed) Join() (records <-chan []byte, leave func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.readers == nil {
		f.readers = map[chan []byte]bool{}
	}
	reader := make(chan []byte, feedBacklog)
	f.readers[reader] = true
	return reader, func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(f.readers, reader)
		close(reader)
	}
}
