package daemon

import (
	"context"
	"time"

	systemd "github.com/coreos/go-systemd/v22/daemon"
)

// hangsAfter is longer than any driver takes to open a radio.
const hangsAfter = 15 * time.Second

// tellSystemd reports readiness, and feeds the watchdog for as long as the radio's loop turns.
// A radio that is merely absent is no reason for a restart.
func tellSystemd(ctx context.Context, n *Node) error {
	notify := func(state string) { _, _ = systemd.SdNotify(false, state) } // nobody else is there to tell
	notify(systemd.SdNotifyReady)
	defer notify(systemd.SdNotifyStopping)

	var feed <-chan time.Time
	if limit, _ := systemd.SdWatchdogEnabled(false); limit > 0 {
		feed = time.Tick(limit / 3)
	}
	for {
		select {
		case <-feed:
			if n.Agent.Unattended() < hangsAfter+n.Agent.RoundTrip() {
				notify(systemd.SdNotifyWatchdog)
			}
		case <-ctx.Done():
			return nil
		}
	}
}
