// Package field gives a daemon what a field trial needs of it: a position, a plan and an operator.
package field

import (
	"context"
	"crypto/ed25519"
	"encoding/json"
	"sync"
	"time"

	"github.com/dipper-radio/dipper/agent/command"
	"github.com/dipper-radio/dipper/agent/daemon"
	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/gps"
	"github.com/dipper-radio/dipper/agent/plan"
)

// Serve is a [daemon.Service].
func Serve(ctx context.Context, n *daemon.Node) error {
	follower := plan.NewFollower(&steered{Agent: n.Agent, node: n}, n.State, plan.ThisMachine)
	var tasks sync.WaitGroup
	defer tasks.Wait()
	tasks.Go(func() { track(ctx, n, follower) })
	if n.Link != nil {
		tasks.Go(func() { obey(ctx, n, follower) })
	}
	follower.Run(ctx)
	return nil
}

const (
	notableMove = 10 // metres; a receiver that stands still wanders less
	fixEvery    = time.Minute
	warnEvery   = time.Minute
)

func track(ctx context.Context, n *daemon.Node, follower *plan.Follower) {
	settings := n.Settings.Position
	var origin *gps.Place
	if o := settings.Origin; o != nil {
		origin = &gps.Place{Latitude: gps.Degrees(o.Lat), Longitude: gps.Degrees(o.Lon)}
	}
	var told gps.Place
	var next time.Duration
	found := func(fix gps.Fix) {
		follower.SawTime(fix)
		if n.Agent.Now() < next && told.Distance(fix.Place) < notableMove {
			return
		}
		told, next, fix.Origin = fix.Place, n.Agent.Now()+fixEvery, origin
		n.Agent.Report(&fix)
		if origin != nil {
			n.Agent.Moved(origin.Locate(fix.Place))
		}
	}
	if settings.GPSD != "" {
		gps.Watch(ctx, settings.GPSD, n.Log, found)
	}
	// A fixed place is repeated for a recorder that starts later.
	for settings.Lat != nil {
		found(gps.Fix{Latitude: gps.Degrees(*settings.Lat), Longitude: gps.Degrees(*settings.Lon)})
		select {
		case <-time.After(fixEvery):
		case <-ctx.Done():
			return
		}
	}
}

func obey(ctx context.Context, n *daemon.Node, follower *plan.Follower) {
	gate := command.Gate{
		Network: n.Settings.Network, Node: n.Settings.ID, Boot: n.Agent.Boot(),
		Operator: ed25519.PublicKey(n.Settings.Operator),
	}
	var quietUntil time.Duration
	for {
		select {
		case <-ctx.Done():
			return
		case message := <-n.Link.Messages():
			now := n.Agent.Now()
			c, err := gate.Admit(message.Payload, message.Retained)
			reply := command.Reply{V: command.Version, Serial: c.Serial, Boot: gate.Boot, Latest: gate.Latest, MonoMS: now.Milliseconds()}
			if err == nil {
				err = carryOut(n, follower, c)
				reply.Plan, reply.Held, reply.Unsent = follower.Status(), n.Outbox.Held(), n.Outbox.Backlog().Unsent
			}
			if reply.OK = err == nil; err != nil {
				if reply.Error = err.Error(); now >= quietUntil {
					quietUntil = now + warnEvery
					n.Log.Warn("refused a command", "reason", err)
				}
			}
			text, _ := json.Marshal(reply)
			_ = n.Link.Publish(ctx, n.Topic(event.ReplyLeaf), text) // an operator who hears nothing asks again
		}
	}
}

func carryOut(n *daemon.Node, follower *plan.Follower, c command.Command) error {
	for _, span := range c.Resend {
		n.Outbox.Resend(span.Boot, span.First, span.Last)
	}
	follower.Abandon(c.Abandon)
	switch {
	case c.Plan == nil:
		return nil
	case c.Start == nil:
		return follower.Check(c.Plan)
	default:
		return follower.Follow(c.Plan, time.Duration(c.Start.MonoMS)*time.Millisecond, c.Start.Time)
	}
}
