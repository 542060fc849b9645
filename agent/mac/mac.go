package mac

import (
	"time"

	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/jam"
	"github.com/dipper-radio/dipper/agent/neighbor"
	"github.com/dipper-radio/dipper/agent/policy"
	"github.com/dipper-radio/dipper/agent/prefetch"
	"github.com/dipper-radio/dipper/hal"
)

type state uint8

const (
	idle state = iota
	sending
	tuning
	awaitingCTS
	awaitingData
	awaitingAck
	jamming
	stopped
)

// MAC is one node's access to the air.
type MAC struct {
	state    state
	chosen   policy.Role   // last, by the policy
	timeout  time.Duration // of the present wait
	wanted   time.Duration // when the client may have something to send
	hold     time.Duration // the end of the back-off
	reserved time.Duration // by others' exchanges: the network allocation vector
	homeAt   time.Duration // when to ask the hopper where the idle radio belongs
	rolesAt  time.Duration

	timing
	Config
	tuner
	roles

	job      *Job
	again    *Job // a broadcast that has yet to go out on another channel
	result   Result
	deferred int // times in a row that the channel was busy

	out       outgoing
	caller    frame.NodeID // whose RTS was answered
	reference uint8        // of the data frame that awaits its acknowledgement
	body      [1 + frame.MaxAckNote]byte
}

// outgoing is the frame that the radio has.
type outgoing struct {
	kind    frame.Kind
	airtime time.Duration
	control bool
	nonce   frame.Nonce   // of a beacon
	follows time.Duration // the data frame that a CTS invites
}

// New returns an idle MAC.
func New(config Config) *MAC {
	m := &MAC{Config: config, wanted: hal.Never}
	m.timing = timingOf(config.Profile, m.overhead(frame.KindAck))
	if config.Hopper == nil {
		m.homeAt = hal.Never
	}
	return m
}

// Footprint lists the memory that some work reads.
func (m *MAC) Footprint(l *prefetch.List, work prefetch.Work) {
	if work.Sends() {
		l.Value(m)
	} else {
		l.Before(m, &m.Profile)
	}
	if work == prefetch.Learn {
		l.Value(&m.Sealer)
	}
	if m.Sealer.Footprint(l, work); work == prefetch.Forward {
		l.Behind(m.Policy, 256)
	}
}

// Room is the longest body of a kind of frame.
func (m *MAC) Room(kind frame.Kind) int { return m.Limiter.MaxFrame() - m.overhead(kind) }

// Want says that the client may have something to send from a time on.
func (m *MAC) Want(at time.Duration) { m.wanted = min(m.wanted, at) }

// Deadline is when the MAC next needs Wake.
func (m *MAC) Deadline() time.Duration {
	switch m.state {
	case idle:
		return min(m.homeAt, m.rolesAt, max(m.wanted, m.hold))
	case sending, tuning, stopped:
		return hal.Never
	default:
		return m.timeout
	}
}

// Wake does what is due.
func (m *MAC) Wake(now time.Duration) {
	if m.state != idle && now >= m.Deadline() {
		m.giveUp(now)
	}
	if m.state == idle && (now < m.homeAt || m.goHome(now)) && now >= max(m.wanted, m.hold) {
		m.contend(now)
	}
	if m.state == idle && now >= m.rolesAt {
		m.playRole(now)
	}
}

// contentionWindow is in slots. Failures widen a flow's own window: see [MAC.Backoff].
const contentionWindow = 8

func (m *MAC) contend(now time.Duration) {
	if now < m.reserved {
		m.hold = m.reserved + m.slots(contentionWindow)
		return
	}
	m.wanted = hal.Never
	job, later := m.again, now
	if job == nil {
		job, later = m.Client.Next(now)
	}
	if m.Want(later); job == nil {
		m.comeBack(now)
		return
	}
	m.Want(now)
	size := m.overhead(job.Kind) + len(job.Body)
	airtime := m.Profile.Airtime(size)
	handshake := m.wantsHandshake(job, airtime)
	if m.Hopper != nil && !m.reach(now, job, m.span(job, m.Profile.SendTime(size), handshake)) {
		return
	}
	if allowed := m.earliest(now, airtime, hal.Ordinary); allowed > now {
		// The next channel may lie in a band with airtime to spare.
		m.hold = min(allowed, m.homeAt) + m.slots(contentionWindow)
		m.comeBack(now)
		return
	}
	handshake = handshake && m.earliest(now, airtime+m.replyAirtime, hal.Ordinary) == now
	if job.Kind == frame.KindData && job.To != frame.Everyone && !m.chooses(now, policy.Transmit) {
		m.hold = now + m.slots(contentionWindow)
		return
	}
	m.job, m.result = job, Result{}
	if handshake {
		m.transmit(now, frame.KindRTS, job.To, append(m.body[:0], byte(size)), job.Control, true)
	} else {
		m.transmit(now, job.Kind, job.To, job.Body, job.Control, true)
	}
}

func (m *MAC) earliest(now, airtime time.Duration, claim hal.Claim) time.Duration {
	return m.Limiter.Earliest(now, m.Spectrum.Frequency(m.Spectrum.Index()), airtime, claim)
}

// transmit is the one way onto the air. Its callers have asked the limiter.
func (m *MAC) transmit(now time.Duration, kind frame.Kind, to frame.NodeID, body []byte, control, listen bool) {
	// A jammer must not silence a node for free, even one that looks like traffic.
	const patientDeferrals, maxDeferrals = 24, 96
	sealed := m.Sealer.Seal(kind, to, m.stampFor(now, kind), body)
	m.state, m.out = sending, outgoing{kind: kind, airtime: m.Profile.Airtime(len(sealed)), control: control}
	switch kind {
	case frame.KindBeacon:
		m.out.nonce = frame.NonceOf(sealed)
	case frame.KindData:
		m.reference = frame.Reference(m.Sealer.Counter())
	}
	m.Radio.Transmit(Transmission{
		Frame: sealed, Airtime: m.out.airtime, Control: control,
		Listen:    listen && !m.Profile.RNode && m.deferred < maxDeferrals,
		BusyAbove: m.Spectrum.BusyAbove().Plus(hal.DB(max(m.deferred-patientDeferrals, 0))),
	})
}

// Transmitted ends the transmission under way.
func (m *MAC) Transmitted(now time.Duration, outcome Outcome) {
	if m.state != sending {
		return
	}
	if m.noteSent(now, outcome); outcome == Busy {
		m.deferred++
		m.state, m.job, m.hold = idle, nil, now+m.slots(contentionWindow*min(1+m.deferred/2, 4))
		m.Spectrum.Observed(now, jam.Frame{Fate: jam.Deferred, Margin: hal.UnknownSNR()})
		return
	}
	if m.account(now); m.out.kind == frame.KindBeacon {
		m.Neighbors.Issued(now, m.out.nonce)
	}
	if m.job != nil {
		m.deferred, m.result.Aired = 0, m.out.kind != frame.KindRTS
	}
	switch {
	case outcome == Failed:
		m.giveUp(now)
	case m.out.kind == frame.KindRTS:
		m.await(awaitingCTS, now+m.reply)
	case m.out.kind == frame.KindCTS:
		m.await(awaitingData, now+m.out.follows)
	case m.out.kind == frame.KindData && m.job.To != frame.Everyone:
		m.await(awaitingAck, now+m.reply)
	case m.job != nil && m.Hopper != nil && m.Hopper.Broadcast(now, m.Spectrum.Index(), m.out.kind):
		m.state, m.again, m.job, m.hold = idle, m.job, nil, now
	default:
		m.finish(now)
	}
}

func (m *MAC) account(now time.Duration) {
	m.Limiter.Spend(now, m.Spectrum.Frequency(m.Spectrum.Index()), m.out.airtime)
	m.Counters.FramesSent++
	if m.Counters.Airtime += m.out.airtime.Seconds(); m.out.control {
		m.Counters.ControlAirtime += m.out.airtime.Seconds()
	}
}

func (m *MAC) await(what state, soonest time.Duration) {
	m.state, m.timeout = what, soonest+m.patience
}

func (m *MAC) giveUp(now time.Duration) {
	if m.state == awaitingCTS || m.state == awaitingAck {
		m.Counters.Unanswered++
	}
	m.finish(now)
}

// finish ends this node's part in an exchange.
func (m *MAC) finish(now time.Duration) {
	job := m.job
	// A node that has just taken a packet goes first, so that the packet gets clear of its sender.
	m.state, m.job, m.hold = idle, nil, now+m.slots(1)
	if m.comeBack(now); job != nil {
		m.again, m.hold = nil, now+m.turnaround+2*m.slot+m.slots(contentionWindow)
		m.Client.Finished(now, m.result)
	}
}

// Received takes a trusted frame.
func (m *MAC) Received(now time.Duration, h *neighbor.Heard) {
	if m.noteHeard(now, h); h.To != m.ID {
		m.overheard(now, h)
		return
	}
	fromPeer := m.job != nil && h.From == m.job.To
	switch {
	case h.Kind == frame.KindRTS && len(h.Body) == 1:
		m.receivedRTS(now, h)
	case h.Kind == frame.KindCTS && m.state == awaitingCTS && fromPeer:
		if m.proceeds(now) {
			m.transmit(now, frame.KindData, h.From, m.job.Body, m.job.Control, false)
		}
	case h.Kind == frame.KindData:
		m.receivedData(now, h)
	case h.Kind == frame.KindAck && m.state == awaitingAck && fromPeer:
		if ack, err := frame.ReadAck(h.Body); err == nil && ack.Of == m.reference {
			m.result.Answered, m.result.Ack = true, ack
			m.Policy.Observe(policy.Succeeded)
			m.finish(now)
		}
	}
}

func (m *MAC) overheard(now time.Duration, h *neighbor.Heard) {
	var span time.Duration
	switch {
	case h.Kind == frame.KindRTS:
		// Only until the data can be sensed: an RTS that nobody answers should idle nobody.
		span = m.after(1, m.slot)
	case h.Kind == frame.KindCTS && len(h.Body) == 1:
		span = m.after(1, m.Profile.SendTime(int(h.Body[0])))
	case h.Kind == frame.KindData && h.To != frame.Everyone:
		span = m.after(1, 0)
	case h.Kind == frame.KindAck:
		span = m.slot // its sender's turn to pass the packet on
	}
	m.reserved = max(m.reserved, now+span)
}

// free ends any wait, because a frame for this node shows that the awaited one is not coming.
// It reports whether the radio can answer.
func (m *MAC) free(now, airtime time.Duration) bool {
	if m.state == sending || m.state == jamming || m.state == tuning || m.state == stopped {
		return false
	}
	if m.state != idle {
		m.giveUp(now)
	}
	return m.earliest(now, airtime, hal.Urgent) == now
}

func (m *MAC) receivedRTS(now time.Duration, h *neighbor.Heard) {
	promised := m.state == awaitingData && h.From != m.caller
	if promised || now < m.reserved || !m.free(now, 2*m.replyAirtime) || !m.chooses(now, policy.Receive) {
		return
	}
	m.transmit(now, frame.KindCTS, h.From, h.Body, false, false)
	m.caller, m.out.follows = h.From, m.Profile.SendTime(int(h.Body[0]))
}

func (m *MAC) receivedData(now time.Duration, h *neighbor.Heard) {
	if m.state == awaitingData {
		m.Policy.Observe(policy.Succeeded)
	}
	canAnswer := m.free(now, m.replyAirtime)
	ack := m.Client.Take(now, h)
	if ack.Of = frame.Reference(h.Counter); canAnswer {
		m.transmit(now, frame.KindAck, h.From, ack.Append(m.body[:0]), false, false)
	}
}

// Stop keeps the MAC off a radio that has failed.
func (m *MAC) Stop(now time.Duration) {
	m.finish(now)
	m.state = stopped
}

// Resume undoes Stop.
func (m *MAC) Resume(now time.Duration) {
	if m.state == stopped {
		m.state, m.hold, m.away = idle, now, m.Hopper != nil
		m.comeBack(now)
	}
}

// Busy reports whether a job is under way.
func (m *MAC) Busy() bool { return m.job != nil || m.again != nil }
