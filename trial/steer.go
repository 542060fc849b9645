package trial

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/dipper-radio/dipper/agent/backhaul"
	"github.com/dipper-radio/dipper/agent/command"
	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/plan"
	"github.com/dipper-radio/dipper/trial/store"
)

const (
	roundEvery   = 5 * time.Second
	busyRound    = 500 * time.Millisecond // while a node has something outstanding
	replyLimit   = 3 * time.Second
	startLeeway  = 100 * time.Millisecond // by which a node's start may differ, beyond a round trip
	smallBacklog = 16e3                   // bytes; behind a larger one, missing events are just late
	resendEvents = 2000                   // in one round
	resendRuns   = 100
)

// Orders is what the operator wants of the nodes. The recorder keeps them to it, through restarts
// and outages, for as long as it runs.
type Orders struct {
	Parts map[frame.NodeID]*plan.Part
	Start time.Time // while it is zero, nodes only check their parts
	Over  bool      // nodes abandon their parts
}

// Standing is how far a node has come with the present orders.
type Standing struct {
	Obeys     bool      // it has checked, taken up or abandoned its part, as ordered
	Refusal   string    // why not, if it said
	Collected time.Time // the store has all its events up to then
}

// Order replaces the orders.
func (r *Recorder) Order(orders Orders) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.orders = orders
	for _, n := range r.remotes {
		n.standing.Obeys = false
		n.wake()
	}
}

// Standing is the zero value for a node that has never answered.
func (r *Recorder) Standing(node frame.NodeID) Standing {
	r.mu.Lock()
	defer r.mu.Unlock()
	if n := r.remotes[node]; n != nil {
		return n.standing
	}
	return Standing{}
}

// Online lists the nodes that are steered and on the broker.
func (r *Recorder) Online() (nodes []frame.NodeID) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for id, n := range r.remotes {
		if n.status.Online {
			nodes = append(nodes, id)
		}
	}
	return nodes
}

// remote is one node, as the goroutine that steers it sees it.
type remote struct {
	*Recorder
	id      frame.NodeID
	answers chan answer
	woken   chan struct{}

	// The recorder's lock guards these.
	status   event.Status
	standing Standing

	serial   uint64
	previous answer
	whole    map[event.Boot]uint64 // the seq up to which nothing is wanted
}

type answer struct {
	command.Reply
	asked, arrived time.Time
}

func newRemote(r *Recorder, id frame.NodeID) *remote {
	return &remote{Recorder: r, id: id, answers: make(chan answer, 16), woken: make(chan struct{}, 1), whole: map[event.Boot]uint64{}}
}

func (n *remote) wake() {
	select {
	case n.woken <- struct{}{}:
	default:
	}
}

type refusal string

func (r refusal) Error() string { return string(r) }

func (n *remote) steer(ctx context.Context) {
	for {
		n.mu.Lock()
		orders, was := n.orders, n.standing
		n.mu.Unlock()

		standing, settled, err := n.round(ctx, orders, was)
		why, refused := errors.AsType[refusal](err)
		if refused && string(why) != was.Refusal {
			n.config.Log.Warn("a node refuses the operator", "node", n.id, "reason", string(why))
		}
		standing.Refusal = string(why)
		n.mu.Lock()
		standing.Obeys = standing.Obeys && n.orders.Start.Equal(orders.Start) && n.orders.Over == orders.Over && n.orders.Parts[n.id] == orders.Parts[n.id]
		n.standing = standing
		n.mu.Unlock()

		pause := roundEvery
		if !settled && !refused {
			pause = busyRound
		}
		select {
		case <-time.After(pause):
		case <-n.woken:
		case <-ctx.Done():
			return
		}
	}
}

// round reads the node's clock and state, and then asks for whatever is amiss.
func (n *remote) round(ctx context.Context, orders Orders, was Standing) (now Standing, settled bool, err error) {
	state, err := n.ask(ctx, command.Command{})
	if err != nil {
		return was, false, err
	}
	now = Standing{Obeys: true, Collected: was.Collected}
	c := orders.commandFor(n.id, state, was.Obeys)
	lacking, err := n.lacking(state.Held)
	if err == nil && len(lacking) == 0 {
		now.Collected = state.asked
	} else if err == nil {
		// Events that the node already held a round ago have had time to arrive.
		if lacking, err = n.lacking(n.previous.Held); err == nil && len(lacking) == 0 && n.previous.Boot == state.Boot {
			now.Collected = n.previous.asked
		} else if state.Unsent < smallBacklog {
			c.Resend = lacking
		}
	}
	n.previous = state
	if err == nil && (c.Plan != nil || c.Abandon != "" || len(c.Resend) > 0) {
		c.Boot = state.Boot // a start is meaningless to any other
		_, err = n.ask(ctx, c)
	}
	now.Obeys = err == nil
	return now, len(lacking) == 0 && !orders.Over, err
}

func (o Orders) commandFor(node frame.NodeID, state answer, obeys bool) (c command.Command) {
	part := o.Parts[node]
	switch {
	case part == nil:
	case o.Over:
		if state.Plan.ID == part.ID {
			c.Abandon = part.ID
		}
	case o.Start.IsZero():
		if !obeys {
			c.Plan = part
		}
	case time.Since(o.Start) < part.Length:
		trip := state.arrived.Sub(state.asked)
		start := state.MonoMS + o.Start.Sub(state.asked.Add(trip/2)).Milliseconds()
		off := (time.Duration(start-state.Plan.StartMS) * time.Millisecond).Abs()
		if state.Plan.ID != part.ID || state.Plan.Timing != plan.ByOperator || off > trip+startLeeway {
			c.Plan, c.Start = part, &command.Start{MonoMS: start, Time: o.Start}
		}
	}
	return c
}

// lacking lists the newest of the held events that the run needs and the store has not. Boots from
// before any that the store knows belong to other days.
func (n *remote) lacking(held []backhaul.Span) (wanted []backhaul.Span, err error) {
	for len(held) > 1 {
		if known, err := n.config.Store.Knows(n.id, held[0].Boot); err != nil {
			return nil, err
		} else if known {
			break
		}
		held = held[1:]
	}
	budget := uint64(resendEvents)
	for _, span := range slices.Backward(held) {
		runs, err := n.config.Store.Lacking(n.id, span.Boot, store.Run{First: max(span.First, n.whole[span.Boot]+1), Last: span.Last}, n.config.Since)
		if err != nil {
			return nil, err
		}
		if len(runs) == 0 && !slices.ContainsFunc(held, func(s backhaul.Span) bool { return s.Boot == span.Boot && s.First < span.First }) {
			n.whole[span.Boot] = max(n.whole[span.Boot], span.Last)
		}
		for _, run := range slices.Backward(runs) {
			if count := min(budget, run.Last-run.First+1); count > 0 && len(wanted) < resendRuns {
				wanted, budget = append(wanted, backhaul.Span{Boot: span.Boot, First: run.Last - count + 1, Last: run.Last}), budget-count
			}
		}
	}
	return wanted, nil
}

var errSilent = errors.New("the node does not answer")

// ask sends a command, and records the answer's reading of the node's clock.
func (n *remote) ask(ctx context.Context, c command.Command) (answer, error) {
	n.mu.Lock()
	client, status := n.client, n.status
	n.mu.Unlock()
	if client == nil || c.Boot != "" && c.Boot != status.Boot {
		return answer{}, backhaul.ErrOffline
	}
	// Serials follow the time so that a restarted recorder is not taken for a replay.
	n.serial = max(n.serial+1, uint64(max(0, time.Now().UnixMilli())))
	c.Address, c.Serial = command.Address{Network: n.config.Network, Node: n.id, Boot: status.Boot}, n.serial
	signed, err := command.Sign(n.config.Operator, c)
	if err != nil {
		return answer{}, err
	}
	asked := time.Now()
	client.Publish(event.Topic{Network: n.config.Network, Node: n.id, Leaf: event.CommandLeaf}.String(), 0, false, signed)

	err = errSilent
	for limit := time.After(replyLimit); ; {
		select {
		case a := <-n.answers:
			if a.Serial == 0 && a.arrived.After(asked) {
				err = refusal(a.Error) // ours only if no better answer follows
			} else if a.Serial == c.Serial {
				a.asked = asked
				return a, n.take(a)
			}
		case <-limit:
			return answer{}, err
		case <-ctx.Done():
			return answer{}, ctx.Err()
		}
	}
}

func (n *remote) take(a answer) error {
	const farthestSerial = 1 << 42 // ahead of ours: over a century, in milliseconds
	if a.Error == command.ErrReplayed.Error() {
		n.serial = min(max(n.serial, a.Latest), n.serial+farthestSerial)
		n.mu.Lock()
		defer n.mu.Unlock()
		n.status.Boot = a.Boot
		return command.ErrReplayed
	}
	if !a.OK {
		return refusal(a.Error)
	}
	probe := store.Probe{Node: n.id, Boot: a.Boot, Mono: time.Duration(a.MonoMS) * time.Millisecond, Asked: a.asked, Answered: a.arrived}
	n.config.Store.AddProbe(probe)
	n.config.Watcher.Probed(probe)
	return nil
}
