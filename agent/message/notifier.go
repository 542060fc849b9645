package message

import (
	"context"
	"sync"
)

// notifier is a condition variable whose waits end with a context.
type notifier struct{ changed chan struct{} }

// notify wakes all who wait. The caller holds the lock.
func (n *notifier) notify() {
	if n.changed != nil {
		close(n.changed)
		n.changed = nil
	}
}

// await calls done with the lock held, at once and after each change, until it returns true or
// the context ends.
func (n *notifier) await(ctx context.Context, lock sync.Locker, done func() bool) bool {
	for {
		lock.Lock()
		if done() {
			lock.Unlock()
			return true
		}
		if n.changed == nil {
			n.changed = make(chan struct{})
		}
		changed := n.changed
		lock.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
			return false
		}
	}
}
