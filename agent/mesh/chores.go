package mesh

import (
	"bytes"
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/policy"
	"github.com/dipper-radio/dipper/hal"
)

// The names under which a node saves state.
const (
	savedFloors = "floors"
	savedPolicy = "policy"
)

// An SD card wears out, so state is saved soon after the start and then seldom.
const (
	firstSave = time.Minute
	saveEvery = 30 * time.Minute
)

// chores is what a node does by the clock.
type chores struct {
	ageAt, statsAt, saveAt time.Duration
	saved                  map[string][]byte
}

func (n *Node) startChores() {
	n.chores = chores{ageAt: n.config.Beacon + n.within(n.config.Beacon), statsAt: hal.Never, saveAt: firstSave}
	if n.config.Stats > 0 {
		n.chores.statsAt = n.config.Stats
	}
	n.choresAt = min(n.chores.ageAt, n.chores.statsAt, n.chores.saveAt)
}

func (n *Node) doChores(now time.Duration) {
	c := &n.chores
	if now >= c.ageAt {
		c.ageAt = now + n.config.Beacon
		n.neighbors.Age(now)
		n.guard.review(now)
	}
	if now >= c.statsAt {
		c.statsAt = now + n.config.Stats
		n.host.Report(n.Stats(now))
	}
	if now >= c.saveAt {
		c.saveAt = now + saveEvery
		n.save()
	}
	n.dropExpired(now)
	n.choresAt = min(c.ageAt, c.statsAt, c.saveAt)
}

func (n *Node) save() {
	n.saveIfChanged(savedFloors, n.spectrum.Save())
	if saver, ok := n.mac.Policy.(policy.Saver); ok {
		n.saveIfChanged(savedPolicy, saver.Save())
	}
}

func (n *Node) saveIfChanged(name string, state []byte) {
	if n.chores.saved == nil {
		n.chores.saved = map[string][]byte{}
	}
	if state != nil && !bytes.Equal(state, n.chores.saved[name]) {
		n.chores.saved[name] = state
		n.host.Save(name, state)
	}
}

// Stats returns the node's present account.
func (n *Node) Stats(now time.Duration) *event.Stats {
	frequency := n.spectrum.Frequency(n.spectrum.Index())
	stats := &event.Stats{
		Counters: n.counters, State: n.spectrum.State(), Frequency: frequency,
		Noise: event.Level(n.spectrum.Noise()), Floor: event.Level(n.spectrum.Floor()),
		Queued: n.traffic.queue.Len(), Links: n.neighbors.Links(), Routes: append([]event.Route{}, n.router.Routes()...),
	}
	if left, limited := n.config.Limiter.Remaining(now, frequency); limited {
		stats.AirtimeLeft = new(left.Seconds())
	}
	if self := n.neighbors.Self; self.Located {
		stats.Position = &self.Position
	}
	n.guard.account(stats)
	return stats
}

// Stop reports the last stats, and saves what the next boot can use.
func (n *Node) Stop(now time.Duration) {
	if n.config.Stats > 0 {
		n.host.Report(n.Stats(now))
	}
	n.save()
}
