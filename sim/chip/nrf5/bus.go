//go:build unicorn

package nrf5

import "time"

const (
	clockBase    = 0x4000_0000
	radioBase    = 0x4000_1000
	uartBase     = 0x4000_2000
	timerBase    = 0x4000_8000
	watchdogBase = 0x4001_0000
	ficrBase     = 0x1000_0000
	gpioBase     = 0x5000_0000
	systemBase   = 0xE000_E000
	romTableBase = 0xF000_0000

	firstEvent, lastEvent = 0x100, 0x17C
	shorts                = 0x200
	intenSet, intenClr    = 0x304, 0x308

	clockStarted = 0x100
)

// block is what all peripherals have in common: tasks, events, interrupts and plain registers.
type block struct {
	events, interrupts uint32
	registers          [0x1000 / 4]uint32
}

func eventBit(offset uint32) uint32 { return 1 << ((offset - firstEvent) / 4) }

func (b *block) raise(event uint32)       { b.events |= eventBit(event) }
func (b *block) raised(event uint32) bool { return b.events&eventBit(event) != 0 }
func (b *block) interrupting() bool       { return b.events&b.interrupts != 0 }

func (b *block) get(offset uint32) uint32 {
	if offset >= firstEvent && offset <= lastEvent {
		return min(1, b.events&eventBit(offset))
	}
	return b.registers[offset/4]
}

// set reports whether the write starts a task.
func (b *block) set(offset, value uint32) (task bool) {
	switch {
	case offset < firstEvent:
		return value == 1
	case offset <= lastEvent:
		b.events = b.events&^eventBit(offset) | (value&1)*eventBit(offset)
	case offset == intenSet:
		b.interrupts |= value
	case offset == intenClr:
		b.interrupts &^= value
	default:
		b.registers[offset/4] = value
	}
	return false
}

// latchInterrupts keeps an interrupt pending for as long as its line is high, and until cleared.
func (m *machine) latchInterrupts() {
	if m.radio.interrupting() && !m.LostInterrupts.Load() {
		m.pending |= 1 << 1
	}
	if m.uart.interrupting() {
		m.pending |= 1 << 2
	}
	if m.timer.interrupting() {
		m.pending |= 1 << 8
	}
}

func (m *machine) read(address uint32) uint32 {
	m.catchUp()
	switch offset := address & 0xFFF; address - offset {
	case clockBase:
		return m.clock.get(offset)
	case radioBase:
		return m.readRadio(offset)
	case uartBase:
		return m.readUART(offset)
	case timerBase:
		return m.timer.get(offset)
	case ficrBase, romTableBase:
		return 0xFFFF_FFFF // no factory trim, and no early revision
	default:
		m.offence("read of the unknown register %#x", address)
		return 0
	}
}

func (m *machine) write(address, value uint32) {
	m.catchUp()
	m.latchInterrupts()
	switch offset := address & 0xFFF; address - offset {
	case clockBase:
		if m.clock.set(offset, value) && offset == 0 && !m.DeadCrystal.Load() {
			m.after(crystalStarts, 800*time.Microsecond)
		}
	case radioBase:
		m.writeRadio(offset, value)
	case uartBase:
		m.writeUART(offset, value)
	case timerBase:
		m.writeTimer(offset, value)
	case watchdogBase:
		m.writeWatchdog(offset, value)
	case systemBase:
		m.writeSystem(offset, value)
	case gpioBase: // the UART overrides its pins
	default:
		m.offence("write to the unknown register %#x", address)
	}
}

func (m *machine) writeSystem(offset, value uint32) {
	const setEnable, clearPending, resetControl = 0x100, 0x280, 0xD0C
	switch offset {
	case setEnable:
		m.enabled |= value
	case clearPending:
		m.pending &^= value
	case resetControl:
		m.reset = value == 0x05FA_0004
	default:
		m.offence("write to the unknown system register %#x", offset)
	}
}

func (m *machine) writeWatchdog(offset, value uint32) {
	const reloadValue, reload = 0x504, 0x600
	started := m.watchdog.set(offset, value)
	if fed := offset == reload && value == 0x6E52_4635 && !m.idle(watchdogBites); started || fed {
		m.after(watchdogBites, time.Duration(m.watchdog.get(reloadValue)+1)*time.Second/32768)
	}
}
