package sim

import (
	"errors"
	"time"

	"github.com/dipper-radio/dipper/agent/config"
	"github.com/dipper-radio/dipper/agent/mesh"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/virtual"
	"github.com/dipper-radio/dipper/sim/air"
	"github.com/dipper-radio/dipper/sim/chip/rnode"
)

// radio is a simulated node's transceiver, with the delays of the host that drives it.
type radio struct {
	state  radioState
	tuning virtual.Tuning

	move    mesh.Tuning
	tunedAt time.Duration

	frame     []byte // nil with no transmission under way
	request   mesh.Transmission
	packet    int // the index of the frame's next packet
	freeSlots int // that an RNode still waits for
	backoff   int // the part of those that a busy channel does not restore

	noise time.Duration // how long it jams
}

// framing holds the packets of a radio that fragments frames, or puts a header before them.
type framing struct {
	inbox hal.Inbox
	out   [hal.MaxFrame + 1]byte
	load  rnode.Load
}

// senses is what a kind of radio reports, beyond its [hal.Capabilities].
type senses struct {
	dropsDamaged bool // packets, without a word
	measuresSNR  bool
	tellsCarrier bool // apart from other energy
}

func sensesOf(t *config.Template) senses {
	modem := t.Emission.Profile.Modem
	return senses{
		dropsDamaged: t.Chip == config.NRF24 || t.Chip == config.RNode,
		measuresSNR:  modem == hal.LoRa || modem == hal.Ideal,
		tellsCarrier: modem != hal.ShockBurst && t.Chip != config.RNode,
	}
}

type radioState uint8

const (
	off        radioState = iota
	listening             // and nothing else
	turning               // the host is on its way to tune it
	retuning              // deaf
	preparing             // the host is on its way to sense the channel
	contending            // an RNode runs its own CSMA
	keying                // committed, and deaf, but not yet radiating
	sending
	arming // about to jam
	jamming
)

// Delays of a Linux host and its chip. The ideal radio has none.
const (
	minLatency, maxLatency = time.Millisecond, 3 * time.Millisecond // from the node's decision to carrier sense or tuning
	turnaround             = 250 * time.Microsecond                 // from carrier sense to the first bit
)

// An RNode waits for two free slots in a row, and then for its back-off in all.
const rnodeIdleSlots = 2

var errInjected = errors.New("the simulator broke this radio")

func (s *station) after(delay time.Duration, r rank, state radioState) {
	s.state, s.step = state, momentOf(s.w.now+delay, r)
}

func (s *station) powerUp() {
	emission := &s.w.Template.Emission
	s.radio, s.step, s.framing = radio{state: listening, tuning: s.tuning}, never, nil
	s.tuning.Frequency = emission.Channels[0]
	if emission.Profile.RNode || emission.Profile.PacketSize() > 0 {
		s.framing = &framing{}
	}
}

func (s *station) powerDown() {
	if s.state == sending || s.state == jamming {
		s.w.medium.End(s.w.now, s.antenna, nil) // a packet that is cut short reaches nobody
	}
	s.deafen()
	s.state, s.step, s.frame = off, never, nil
}

func (s *station) deafen() {
	s.pauseSampling()
	s.held = 0 // the node would take them for the next channel's
	s.w.medium.Listen(s.antenna, virtual.Tuning{})
}

func (s *station) listen() {
	s.w.medium.Listen(s.antenna, s.tuning)
	s.resumeSampling()
	s.stir()
}

// Tune implements [mesh.Host].
func (s *station) Tune(t mesh.Tuning) {
	if s.move = t; s.tunedAt == s.w.now { // the host is awake already
		s.after(0, deciding, turning)
	} else {
		s.after(s.latency(), deciding, turning)
	}
}

func (s *station) turn() {
	if _, receiving, _ := s.w.medium.Sense(s.antenna, s.w.now); s.move.Stay || s.move.Yield && receiving {
		s.tuned(s.move.Stay)
		return
	}
	s.catchUp()
	s.flush()
	s.deafen()
	s.tick = never // until it listens again
	s.tuning.Frequency = s.move.Channel
	s.after(s.w.Template.Capabilities.Retune, ending, retuning)
}

func (s *station) tuned(arrived bool) {
	power, receiving, _ := s.w.medium.Sense(s.antenna, s.w.now)
	s.state, s.step, s.tunedAt = listening, never, s.w.now
	s.node.Tuned(s.enter(), arrived, s.w.reading(power, receiving))
}

// Transmit implements [mesh.Host].
func (s *station) Transmit(t mesh.Transmission) {
	s.frame, s.request, s.packet = t.Frame, t, 0
	s.after(s.latency(), deciding, preparing)
}

func (s *station) latency() time.Duration {
	if s.w.Template.Chip == config.Ideal {
		return 0
	}
	return minLatency + time.Duration(s.random.Int64N(int64(maxLatency-minLatency)))
}

func (s *station) stepRadio() {
	switch s.state {
	case turning:
		s.turn()
	case retuning:
		s.listen()
		s.tuned(true)
	case preparing:
		s.sense()
	case contending:
		s.contend()
	case keying:
		s.beginPacket()
	case sending:
		s.endPacket()
	case arming:
		s.beginNoise()
	case jamming:
		s.endNoise()
	}
}

func (s *station) sense() {
	w := s.w
	if w.Template.Chip == config.RNode {
		s.backoff = rnode.BandSlots*s.framing.load.Band(w.now) + s.random.IntN(rnode.BandSlots)
		s.freeSlots = rnodeIdleSlots + s.backoff
		s.after(w.Template.Emission.Profile.RNodeSlot(), deciding, contending)
		return
	}
	if s.request.Listen {
		power, receiving, _ := w.medium.Sense(s.antenna, w.now)
		if s.request.Blocked(w.reading(power, receiving)) {
			s.finish(mesh.Busy)
			return
		}
	}
	s.commit()
}

func (s *station) contend() {
	if _, carrier, _ := s.w.medium.Sense(s.antenna, s.w.now); carrier {
		s.backoff = min(s.backoff, s.freeSlots)
		s.freeSlots = rnodeIdleSlots + s.backoff
	} else if s.freeSlots--; s.freeSlots == 0 {
		s.commit()
		return
	}
	s.after(s.w.Template.Emission.Profile.RNodeSlot(), deciding, contending)
}

func (s *station) commit() {
	s.catchUp()
	s.pauseSampling()
	if s.w.Template.Chip == config.Ideal {
		s.after(0, beginning, keying)
	} else {
		s.after(turnaround, beginning, keying)
	}
}

// currentPacket is the part of the frame that is on the air, or next to go.
func (s *station) currentPacket() []byte {
	if s.framing == nil {
		return s.frame
	}
	profile, out := &s.w.Template.Emission.Profile, s.framing.out[:0]
	if profile.RNode {
		return append(append(out, 0), s.frame...)
	}
	index := 0
	for packet := range hal.Fragments(s.frame, profile.PacketSize()) {
		if index == s.packet {
			out = append(out, packet...)
			break
		}
		index++
	}
	for profile.Modem == hal.ShockBurst && len(out) < hal.ShockBurstPacket {
		out = append(out, 0)
	}
	return out
}

func (s *station) beginPacket() {
	w := s.w
	profile := &w.Template.Emission.Profile
	p := &w.packet
	p.Tuning, p.Power, p.Data = s.tuning, w.Power(), s.currentPacket()
	p.Airtime = profile.PacketTime(len(p.Data))
	if s.packet == 0 {
		airtime := p.Airtime
		if s.framing != nil {
			airtime = profile.Airtime(len(s.frame))
		}
		w.collector.Transmitted(w.now, s.id, s.tuning.Frequency, airtime, s.request.Control)
		if w.energy != nil {
			w.energy.sent(s, s.frame, airtime)
		}
	}
	s.after(p.Airtime, ending, sending)
	w.begin(s, p, s.request.Control)
}

func (s *station) endPacket() {
	w := s.w
	w.end(s, s.currentPacket(), w.Power(), s.request.Control)
	if s.packet++; s.packet < w.Template.Emission.Profile.Packets(len(s.frame)) {
		s.after(hal.FragmentGap, beginning, keying)
		return
	}
	if s.framing != nil && w.Template.Chip == config.RNode {
		s.framing.load.Spend(w.now, w.Template.Emission.Profile.Airtime(len(s.frame)))
	}
	s.resumeSampling()
	s.finish(mesh.Sent)
}

func (s *station) finish(outcome mesh.Outcome) {
	now := s.enter()
	s.state, s.step, s.frame = listening, never, nil
	s.node.Transmitted(now, outcome)
}

// receive passes on a packet, with what this kind of radio measures of it.
func (s *station) receive(packet []byte, a *air.Arrival) {
	if s.paused { // between the packets of a frame of its own
		return
	}
	w := s.w
	template := w.Template
	rx := hal.Reception{Frame: packet, Damaged: a.Damaged, Level: hal.UnknownLevel(), SNR: hal.UnknownSNR()}
	if a.Damaged {
		if w.dropsDamaged {
			return
		}
		rx.Frame = nil
	}
	if !template.Capabilities.OneBit {
		rx.Level = levelOf(a.Signal)
	}
	if w.measuresSNR {
		rx.SNR = rx.Level.Over(levelOf(a.Noise))
	}
	if s.framing != nil {
		var whole bool
		s.framing.inbox.Add(&template.Emission.Profile, rx.Frame, rx.Level, rx.SNR)
		if rx, whole = s.framing.inbox.Next(); !whole {
			return
		}
	}
	if w.energy == nil {
		s.node.Received(s.enter(), rx)
	} else {
		skipped := s.node.Skipped()
		s.node.Received(s.enter(), rx)
		w.energy.received(s, rx.Frame, s.node.Skipped() > skipped)
	}
	s.leave()
}
