//go:build unicorn

package nrf5

import "time"

const (
	timerStart     = 0x000
	timerCapture   = 0x040
	timerCompare   = 0x140
	timerBitMode   = 0x508
	timerPrescaler = 0x510
	timerCC        = 0x540
	timerChannels  = 4
)

// timer is TIMER0, counting microseconds in 32 bits.
type timer struct {
	block
	running bool
	started time.Duration
	next    uint32 // the channel that matches first
}

// firstCount makes the counter wrap five seconds after it starts, where a chip takes 71 minutes.
const firstCount = 1<<32 - 5_000_000

func (m *machine) count() uint32 {
	if !m.timer.running {
		return 0
	}
	return firstCount + uint32((m.now-m.timer.started)/time.Microsecond)
}

func (m *machine) writeTimer(offset, value uint32) {
	t := &m.timer
	switch task := t.set(offset, value); {
	case task && offset == timerStart:
		if t.get(timerBitMode) != 3 || t.get(timerPrescaler) != 4 {
			m.offence("the timer does not count microseconds in 32 bits")
		}
		t.running, t.started = true, m.now
	case task && offset >= timerCapture && offset < timerCapture+4*timerChannels:
		t.set(timerCC+offset-timerCapture, m.count())
	case task:
		m.offence("the timer task %#x is not modelled", offset)
	}
	m.armTimer()
}

// armTimer schedules the next match. A count that has just been passed comes again after a wrap.
func (m *machine) armTimer() {
	m.cancel(timerMatches)
	for channel := range uint32(timerChannels) {
		ticks := 1 + time.Duration(m.timer.get(timerCC+4*channel)-m.count()-1)
		if at := m.now + ticks*time.Microsecond; m.timer.running && at < m.alarms[timerMatches] {
			m.alarms[timerMatches], m.timer.next = at, channel
		}
	}
}

func (m *machine) timerMatch() {
	m.timer.raise(timerCompare + 4*m.timer.next)
	m.armTimer()
}
