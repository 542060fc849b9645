package mac

import (
	"time"

	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/neighbor"
	"github.com/dipper-radio/dipper/agent/policy"
	"github.com/dipper-radio/dipper/hal"
)

// Interferer is a [Radio] that can jam. Only the simulator has one: [hal.Radio] has no such call,
// so nothing that a policy, a setting or a command does can make a real radio interfere.
type Interferer interface {
	// Jam radiates noise on the tuned channel. The radio is deaf meanwhile.
	Jam(span time.Duration)

	Sense() hal.Reading
	Arena() *policy.Arena
}

// roles is the MAC's dealings with its policy.
type roles struct {
	situation policy.Situation
	beat      time.Duration // the policy's slot
	declined  bool          // the policy chose to wait, which it may not do twice running

	heard, sent  handshake
	backoffSince time.Duration // zero unless a packet is being kept off the air

	// Without an interferer the stance is the zero one, and nothing is ever due.
	interferer Interferer
	arena      *policy.Arena
	stance     policy.Stance
	shielding  time.Duration // the length of the data frame that is to be shielded at rolesAt
	ward       frame.NodeID  // who sends it
}

// handshake is an RTS or a CTS. The zero value is neither.
type handshake struct {
	kind  frame.Kind
	forUs bool
	at    time.Duration
}

// lookEvery is how many slots pass between looks for foreign traffic.
const lookEvery = 4

// Adopt builds the policy, and returns the stance that it has been granted.
func (m *MAC) Adopt(now time.Duration, build func(policy.Env) policy.Policy, env policy.Env) policy.Stance {
	m.roles, m.chosen, m.rolesAt = roles{beat: m.turnaround + m.reply, heard: m.heard}, policy.Transmit, hal.Never
	interferer, simulated := m.Radio.(Interferer)
	if simulated {
		env.Arena = interferer.Arena()
	}
	m.Policy = build(env)
	if combatant, ok := m.Policy.(policy.Combatant); ok && simulated {
		m.interferer, m.arena, m.stance = interferer, env.Arena, combatant.Stance()
		m.stance.Jams &= policy.JammingRoles
		if m.planLook(now); m.rolesAt != hal.Never {
			m.rolesAt += m.slots(lookEvery * int(m.beat/m.slot))
		}
	}
	return m.stance
}

func (m *MAC) planLook(now time.Duration) {
	switch {
	case m.stance.Unmasked:
		m.rolesAt = now + m.beat
	case m.stance.Jams.Has(policy.AdversarialJam):
		m.rolesAt = now + lookEvery*m.beat
	default:
		m.rolesAt = hal.Never
	}
}

// situate fills in the paper's features.
func (m *MAC) situate(now time.Duration) *policy.Situation {
	const exchange, longAgo = 4, 1 << 10 // slots
	since := func(at time.Duration) int { return int(min((now-at)/m.beat, longAgo)) }
	s := &m.situation
	*s = policy.Situation{Slot: int64(now / m.beat), Queued: m.Client.Backlog()}
	if h := m.heard; now-h.at < exchange*m.beat {
		s.RTSForUs, s.RTSForOther = h.kind == frame.KindRTS && h.forUs, h.kind == frame.KindRTS && !h.forUs
		s.CTSForUs, s.CTSForOther = h.kind == frame.KindCTS && h.forUs, h.kind == frame.KindCTS && !h.forUs
	}
	switch m.sent.kind {
	case frame.KindRTS:
		s.SentRTS, s.SinceRTS = true, since(m.sent.at)
	case frame.KindCTS:
		s.SentCTS, s.SinceCTS = true, since(m.sent.at)
	}
	if s.Queued == 0 {
		m.backoffSince = 0
	} else if m.backoffSince > 0 {
		s.Backoff = since(m.backoffSince)
	}
	return s
}

// ask has the policy choose.
func (m *MAC) ask(s *policy.Situation, permitted policy.Roles) policy.Role {
	if m.chosen = m.Policy.Choose(s, permitted); !permitted.Has(m.chosen) {
		m.chosen = policy.Wait
	}
	return m.chosen
}

// chooses asks whether to take a role that CSMA/CA permits now.
func (m *MAC) chooses(now time.Duration, role policy.Role) bool {
	if role == policy.Transmit && m.backoffSince == 0 {
		m.backoffSince = now
	}
	if m.stance.Unmasked {
		return m.chooseFreely(now) == role
	}
	permitted := role.OrWait()
	if m.declined {
		permitted = role.Alone()
	}
	m.declined = m.ask(m.situate(now), permitted) != role && !m.declined
	return !m.declined
}

// chooseFreely offers every role, and carries out a jamming one.
func (m *MAC) chooseFreely(now time.Duration) policy.Role {
	s := m.situate(now)
	s.Foreign = !s.RTSForOther && m.sensesForeign(now)
	if s.Exposed = m.arena.Reached(m.Neighbors.Self.Position); s.RTSForOther {
		s.Exposed = m.shielded(m.Neighbors.Find(m.ward))
	}
	role := m.ask(s, policy.PeacefulRoles|m.stance.Jams)
	if m.planLook(now); policy.JammingRoles.Has(role) {
		m.jam(now, m.beat)
	}
	return role
}

// proceeds reports whether the data follows its CTS, as it always does under the mask.
func (m *MAC) proceeds(now time.Duration) bool {
	m.sent = handshake{}
	m.Policy.Observe(policy.Cleared)
	return !m.stance.Unmasked || m.chooseFreely(now) == policy.Transmit
}

// noteSent follows the end of every transmission.
func (m *MAC) noteSent(now time.Duration, outcome Outcome) {
	switch kind := m.out.kind; {
	case m.job != nil && (m.job.Kind != frame.KindData || m.job.To == frame.Everyone):
	case outcome == Busy:
		m.Policy.Observe(policy.Deferred)
	default:
		m.sent = handshake{kind: kind, at: now}
		if m.job != nil {
			m.backoffSince = 0
		}
	}
}

// noteHeard precedes the handling of every trusted frame.
func (m *MAC) noteHeard(now time.Duration, h *neighbor.Heard) {
	switch h.Kind {
	case frame.KindRTS, frame.KindCTS:
		m.heard = handshake{h.Kind, h.To == m.ID, now}
		if h.Kind == frame.KindRTS && m.interferer != nil && h.To != m.ID && len(h.Body) == 1 {
			m.considerShielding(now, h)
		}
	case frame.KindAck:
		if now <= m.reserved && m.chosen == policy.CooperativeJam && h.To == m.ward {
			m.Policy.Observe(policy.Succeeded)
		}
	}
}

// considerShielding offers to jam while a neighbour's data frame is on the air.
func (m *MAC) considerShielding(now time.Duration, rts *neighbor.Heard) {
	if m.stance.Unmasked {
		m.ward = rts.From
		return
	}
	if m.state != idle || m.shielding > 0 || !m.stance.Jams.Has(policy.CooperativeJam) {
		return
	}
	s := m.situate(now)
	s.Exposed = m.shielded(rts.Sender)
	if s.Exposed > 0 && m.ask(s, policy.CooperativeJam.OrWait()) == policy.CooperativeJam {
		m.ward, m.shielding = rts.From, m.Profile.SendTime(int(rts.Body[0]))
		m.rolesAt = now + m.after(1, 0) + m.turnaround
		m.reserved = max(m.reserved, now+m.after(2, m.shielding)+m.slot)
	}
}

func (m *MAC) shielded(sender *neighbor.Neighbor) float64 {
	if sender == nil || !sender.Located {
		return 0
	}
	return m.arena.Shielded(sender.Position, m.Neighbors.Self.Position)
}

// sensesForeign takes for foreign a signal that is strong enough to decode and yet is no frame.
// A collision of the network's own frames looks the same.
func (m *MAC) sensesForeign(now time.Duration) bool {
	reading := m.interferer.Sense()
	return now >= m.reserved && !reading.Receiving && reading.Level.Over(m.Spectrum.Noise()) > max(m.Profile.MinSINR, 0)+3
}

// playRole does what is due at rolesAt.
func (m *MAC) playRole(now time.Duration) {
	span, late := m.shielding, now > m.rolesAt
	m.shielding = 0
	m.planLook(now)
	switch {
	case span > 0:
		if !late {
			m.jam(now, span)
		}
	case m.stance.Unmasked:
		m.chooseFreely(now)
	case m.sensesForeign(now):
		s := m.situate(now)
		s.Foreign, s.Exposed = true, m.arena.Reached(m.Neighbors.Self.Position)
		if m.ask(s, policy.AdversarialJam.OrWait()) == policy.AdversarialJam {
			m.jam(now, m.beat)
		}
	}
}

// jam keeps to the band's rules like any transmission, also in simulation.
func (m *MAC) jam(now, span time.Duration) {
	if m.earliest(now, span, hal.Ordinary) != now {
		return
	}
	m.Limiter.Spend(now, m.Spectrum.Frequency(m.Spectrum.Index()), span)
	m.state, m.timeout = jamming, now+span
	m.interferer.Jam(span)
}
