package daemon

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/jam"
)

// printRecords copies records to w until finish is called, which waits briefly for the last.
func (n *Node) printRecords(w io.Writer) (finish func()) {
	lines, leave := n.feed.Join()
	printed := make(chan struct{})
	go func() {
		defer close(printed)
		for line := range lines {
			_, _ = fmt.Fprintf(w, "%s\n", line) // a reader that has gone is no reason to stop relaying
		}
	}()
	return func() {
		leave()
		select {
		case <-printed:
		case <-time.After(time.Second):
		}
	}
}

// noteNews picks out what a person watching the log wants to know. The log may block, so
// [tellNews] writes it.
func (n *Node) noteNews(record event.Record) {
	var news slog.Record
	switch e := record.Event.(type) {
	case *event.Neighbor:
		news = slog.NewRecord(record.Time, slog.LevelInfo, "neighbor", 0)
		news.Add("id", e.Neighbor, "up", e.Up)
	case *event.Channel:
		if e.State == jam.RadioFault {
			return // the agent logs it
		}
		news = slog.NewRecord(record.Time, slog.LevelInfo, "channel", 0)
		news.Add("state", e.State, "frequency", e.Frequency.String())
	case *event.Accusation:
		news = slog.NewRecord(record.Time, slog.LevelWarn, "accusing a neighbor", 0)
		news.Add("id", e.Accused, "offence", e.Offence, "evidence", e.Seen)
	case *event.Twin:
		news = slog.NewRecord(record.Time, slog.LevelWarn, "two running nodes have the same id; change one", 0)
		news.Add("id", e.ID)
	default:
		return
	}
	select {
	case n.news <- news:
	default:
	}
}

func tellNews(ctx context.Context, n *Node) error {
	go func() { // not waited for, so that a blocked log cannot hold up a shutdown
		for {
			select {
			case news := <-n.news:
				if n.Log.Enabled(ctx, news.Level) {
					_ = n.Log.Handler().Handle(ctx, news)
				}
			case <-ctx.Done():
				return
			}
		}
	}()
	return nil
}
