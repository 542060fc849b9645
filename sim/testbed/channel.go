package testbed

import (
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/virtual"
	"github.com/dipper-radio/dipper/sim"
	"github.com/dipper-radio/dipper/sim/adversary"
)

// stale is the lag past which a packet is dropped, so that a connection which comes back to life
// does not empty its backlog on the air.
const stale = time.Second

var errReplaced = errors.New("another connection took its place")

// door is the testbed as [virtual.Serve] sees it.
type door struct{ t *Testbed }

func (d door) TurnedAway(from net.Addr, why error) {
	d.t.act(func() { d.t.turnAway(from, why) })
}

func (t *Testbed) turnAway(from net.Addr, why error) {
	t.fidelity.TurnedAway++
	host, _, _ := net.SplitHostPort(from.String())
	t.story.sayOnce(t.world.Now(), fmt.Sprintf("the channel turns %s away: %v", host, plainCause(why)))
}

// plainCause leaves out what differs between attempts, and what only a TLS expert could read.
func plainCause(why error) error {
	if failed, ok := errors.AsType[*net.OpError](why); ok {
		if failed.Op == "remote error" {
			return virtual.ErrKey // a client refuses the server's certificate for no other reason
		}
		return failed.Err
	}
	return why
}

func (d door) Admit(guest *virtual.Guest) (given virtual.Antenna, err error) {
	d.t.act(func() {
		if given, err = d.t.admit(guest); err != nil {
			d.t.turnAway(guest.From, err)
		}
	})
	return given, err
}

func (t *Testbed) admit(guest *virtual.Guest) (virtual.Antenna, error) {
	if err := t.vet(guest.Hello); err != nil {
		return nil, err
	}
	a := t.antenna(frame.NodeID(guest.Node))
	// After a power cut the node is back before its old connection has timed out.
	if a.guest != nil {
		a.guest.Drop(errReplaced)
		t.leave(a, errReplaced)
	}
	if a.seen || !t.epoch.IsZero() {
		t.say("node %d joins the channel", a.id)
	}
	a.welcome(guest, t.world.Template.Emission.Channels)
	t.place(a)
	return seat{t, a, guest}, nil
}

func (t *Testbed) vet(hello virtual.Hello) error {
	id, emission := frame.NodeID(hello.Node), &t.experiment.Template.Emission
	tuning := virtual.Tuning{Frequency: emission.Channels[0], Waveform: emission.Profile.Waveform()}
	switch kind, teed := t.Kind(id), hello.Teed; {
	case teed == nil && kind != event.Emulated:
		return fmt.Errorf("node %d is not in the scenario's nodes.emulated", id)
	case teed == nil:
		return nil
	case kind != event.Real:
		return fmt.Errorf("node %d is not in the scenario's nodes.real", id)
	case !tuning.Hears(teed.Tuning):
		return fmt.Errorf("node %d has %s where the scenario has %s", id, describe(teed.Tuning), describe(tuning))
	case teed.Slack != emission.Profile.Slack:
		return fmt.Errorf("node %d has a radio.slack of %v where the scenario has %v", id, teed.Slack, emission.Profile.Slack)
	default:
		return nil
	}
}

func describe(t virtual.Tuning) string {
	if w := t.Waveform; w.Modem == hal.LoRa {
		return fmt.Sprintf("SF%d at %v on %v", w.SF, w.Bandwidth, t.Frequency)
	}
	return fmt.Sprintf("%q at %v on %v", t.Waveform.Modem, t.Waveform.Bitrate, t.Frequency)
}

func (t *Testbed) leave(a *antenna, why error) {
	a.listen(virtual.Tuning{})
	a.guest = nil
	if t.running() {
		t.fidelity.Dropouts++
		t.say("node %d leaves the channel: %v", a.id, plainCause(why))
	}
}

// seat is one connection's hold on an antenna.
type seat struct {
	t       *Testbed
	antenna *antenna
	guest   *virtual.Guest
}

// use does nothing once a newer connection has the antenna.
func (s seat) use(change func()) {
	s.t.act(func() {
		if s.antenna.guest == s.guest {
			change()
		}
	})
}

func (s seat) Listen(tuning virtual.Tuning) {
	s.use(func() {
		s.antenna.listen(tuning)
		s.t.refresh(s.antenna)
	})
}

func (s seat) Send(p virtual.Packet, lag time.Duration) {
	s.use(func() {
		if s.t.running() && s.t.clock(lag) < stale {
			s.antenna.port.Send(p)
			s.antenna.told.Receiving = false // as the client assumes
		}
	})
}

func (s seat) Got(lag time.Duration) {
	s.t.mu.Lock()
	defer s.t.mu.Unlock()
	if s.t.running() {
		s.t.clock(lag)
	}
}

func (s seat) Left(why error) { s.use(func() { s.t.leave(s.antenna, why) }) }

// clock counts a frame that crossed a connection, and returns its lag with the channel's own.
func (t *Testbed) clock(lag time.Duration) time.Duration {
	lag += max(0, t.behind()-stride/2) // between wakes the world is always a little behind
	t.fidelity.Frames++
	if lag > max(t.experiment.Template.Emission.Profile.Slack, hal.HostSlack) {
		t.fidelity.Late++
	}
	return lag
}

func (t *Testbed) placeRealNodes() {
	for _, a := range t.antennas {
		t.place(a)
	}
}

// place tells a real node how it would hear the other real nodes, and the jammers.
func (t *Testbed) place(a *antenna) {
	if a.guest == nil || a.guest.Teed == nil {
		return
	}
	s, w := t.experiment.Scenario, t.world
	site := virtual.Site{Links: map[uint16]hal.DBm{}, Fading: s.Area.Fading}
	for _, other := range s.Nodes.Real {
		if other != a.id {
			site.Links[uint16(other)] = w.Power().Plus(w.Gain(other, a.id))
		}
	}
	for _, j := range t.jammers {
		if standIn, ok := j.Timeline.StandIn(j.LevelAt(a.id), w.Now()); ok && t.running() {
			if standIn.Reaction != nil {
				standIn.Reaction.Hears = t.realNodesHeardBy(j.Jammer)
			}
			site.Jammers = append(site.Jammers, standIn)
		}
	}
	a.guest.Place(site)
}

func (t *Testbed) realNodesHeardBy(j *sim.Jammer) (ids []uint16) {
	threshold := adversary.Threshold(&j.Timeline.Spec, &t.experiment.Template.Emission.Profile)
	for _, id := range t.experiment.Scenario.Nodes.Real {
		if t.world.Power().Plus(j.GainTo(id)) >= threshold {
			ids = append(ids, uint16(id))
		}
	}
	return ids
}
