package mac

import (
	"time"

	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/hop"
	"github.com/dipper-radio/dipper/hal"
)

// Tuning is a move to a channel, and a reading of it.
type Tuning struct {
	Channel hal.Hertz

	// Stay says that the radio is on that channel already, and need only be read.
	Stay bool

	// With Yield the host does nothing if the radio is in the middle of receiving a frame.
	Yield bool
}

// tuner is the MAC's state between channels.
type tuner struct {
	target    hop.Channel
	probing   bool
	yieldedAt time.Duration // since when frames have kept the radio from moving; zero if they have not
	away      bool          // the radio has left home for the job at hand
	stamp     [14]byte
}

// goHome tunes the idle radio as the hopper says, and reports whether it is there.
func (m *MAC) goHome(now time.Duration) bool {
	stay := m.Hopper.Home(now)
	m.homeAt, m.away = stay.Until, false
	if !stay.Probe && stay.Channel == m.Spectrum.Index() {
		return true
	}
	m.tune(now, stay.Channel, stay.Probe)
	return false
}

func (m *MAC) tune(now time.Duration, to hop.Channel, probe bool) {
	m.state, m.target, m.probing = tuning, to, probe
	stay := to == m.Spectrum.Index()
	// Frames that never end are a jammer's.
	patient := m.yieldedAt == 0 || now-m.yieldedAt < m.Profile.SendTime(hal.MaxFrame)
	m.Radio.Tune(Tuning{Channel: m.Spectrum.Frequency(to), Stay: stay, Yield: patient && !stay})
}

// Tuned ends a tuning, which has yielded unless the radio has arrived.
func (m *MAC) Tuned(now time.Duration, arrived bool, reading hal.Reading) {
	if m.state != tuning {
		return
	}
	m.state = idle
	if !arrived {
		if m.yieldedAt == 0 {
			m.yieldedAt = now
		}
		m.homeAt = now + m.slot
		m.hold = max(m.hold, m.homeAt)
		return
	}
	if m.target != m.Spectrum.Index() {
		m.reserved = 0
	}
	m.yieldedAt = 0
	m.Spectrum.Moved(m.target)
	if m.probing {
		m.Spectrum.Probed(now, reading, m.Hopper.Probed(now, m.target, reading))
		m.homeAt = now
	}
}

// reach reports whether the radio is where the job must start, and if not, sees to that.
func (m *MAC) reach(now time.Duration, job *Job, span time.Duration) bool {
	channel, at := m.Hopper.Reach(now, hop.Exchange{Kind: job.Kind, To: job.To, Attempts: job.Attempts, Span: span})
	switch {
	case at > now:
		m.hold = at + m.slots(contentionWindow/2)
		m.comeBack(now)
	case channel != m.Spectrum.Index():
		m.away = true
		m.tune(now, channel, false)
	default:
		return true
	}
	return false
}

func (m *MAC) comeBack(now time.Duration) {
	if m.away {
		m.homeAt = now
	}
}

func (m *MAC) stampFor(now time.Duration, kind frame.Kind) []byte {
	if m.Hopper == nil {
		return nil
	}
	return m.Hopper.Stamp(now, kind, m.stamp[:0])
}

// overhead is what a kind of frame adds to its body.
func (m *MAC) overhead(kind frame.Kind) int { return kind.Overhead() + len(m.stampFor(0, kind)) }
