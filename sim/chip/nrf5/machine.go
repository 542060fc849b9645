//go:build unicorn

package nrf5

import (
	"context"
	"fmt"
	"time"

	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/virtual"
	"github.com/dipper-radio/dipper/sim/chip/cable"
)

// slice is how many instructions run before the machine looks outside again.
const slice = 4000

// machine is a board from one reset to the next. It keeps its own time, which follows the host's
// clock but never skips an event, so a late host cannot make the firmware miss a deadline.
type machine struct {
	*Board
	line cable.Line
	cpu  cpu

	origin      time.Time     // of the machine's time, on the host's clock
	now         time.Duration // since reset
	sliceStart  time.Duration
	instruction time.Duration
	alarms      [alarmCount]time.Duration

	asleep           bool
	reset            bool
	enabled, pending uint32 // interrupts

	clock, watchdog block
	timer           timer
	uart            uart
	radio           radio
	listening       virtual.Tuning
}

// alarm names something that happens at a set time.
type alarm int

const (
	crystalStarts alarm = iota
	watchdogBites
	timerMatches
	byteArrives
	byteLeaves
	usbFlushes
	radioSteps
	levelSampled
	alarmCount
)

func newMachine(b *Board, line cable.Line) *machine {
	// Two cycles an instruction, at 64 or 16 MHz, is on the slow side.
	m := &machine{Board: b, line: line, instruction: 2 * time.Second / 64e6}
	if b.kind.cortexM0 {
		m.instruction *= 4
	}
	for a := range alarmCount {
		m.cancel(a)
	}
	return m
}

func (m *machine) after(a alarm, d time.Duration) { m.alarms[a] = m.now + d }
func (m *machine) cancel(a alarm)                 { m.alarms[a] = hal.Never }
func (m *machine) idle(a alarm) bool              { return m.alarms[a] == hal.Never }

func (m *machine) offence(format string, args ...any) {
	m.complain(fmt.Errorf("at %v: %w", m.now, fmt.Errorf(format, args...)))
}

func (m *machine) run(ctx context.Context) (err error) {
	defer m.port.Listen(virtual.Tuning{})
	m.cpu, err = newCPU(m)
	defer m.cpu.close()
	m.Hang.Store(false)
	m.origin = time.Now()
	wake := time.NewTimer(0)
	defer wake.Stop()
	for err == nil && !m.reset && ctx.Err() == nil {
		if m.RadioReset.Swap(false) {
			m.resetRadio()
		}
		if m.runnable() {
			err = m.execute()
		}
		m.syncPort()
		m.wait(ctx, wake)
	}
	return err
}

func (m *machine) runnable() bool {
	m.latchInterrupts()
	return !m.Hang.Load() && (!m.asleep || m.pending&m.enabled != 0)
}

func (m *machine) execute() (err error) {
	m.sliceStart = m.now
	m.asleep, err = m.cpu.run(slice)
	m.catchUp()
	m.Instructions.Add(int64(m.cpu.executed()))
	return err
}

// catchUp brings the peripherals up to the instruction that the processor has reached.
func (m *machine) catchUp() { m.advance(m.sliceStart + time.Duration(m.cpu.executed())*m.instruction) }

// wait lets time pass until the machine has something to do, or the outside has something for it.
func (m *machine) wait(ctx context.Context, wake *time.Timer) {
	until, arrivals := m.alarms[m.nextAlarm()], m.port.Arrivals()
	if m.runnable() {
		// Packets that queued up behind a late host were further apart on the air.
		until, arrivals = m.now, nil
	}
	if ahead := until - time.Since(m.origin); ahead > 0 || len(arrivals) > 0 || len(m.line.FromHost) > 0 {
		wake.Reset(ahead)
		select {
		case chunk := <-m.line.FromHost:
			m.advance(min(until, time.Since(m.origin)))
			m.hostSends(chunk)
			return
		case arrival := <-arrivals:
			m.advance(min(until, time.Since(m.origin)))
			m.packetArrives(arrival)
			return
		case <-ctx.Done():
			return
		case <-wake.C:
		}
	}
	m.advance(until)
}

func (m *machine) nextAlarm() (next alarm) {
	for a := range alarmCount {
		if m.alarms[a] < m.alarms[next] {
			next = a
		}
	}
	return next
}

func (m *machine) advance(to time.Duration) {
	for a := m.nextAlarm(); m.alarms[a] <= to; a = m.nextAlarm() {
		m.now = max(m.now, m.alarms[a])
		m.cancel(a)
		m.ring(a)
	}
	m.now = max(m.now, to)
}

func (m *machine) ring(a alarm) {
	switch a {
	case crystalStarts:
		m.clock.raise(clockStarted)
	case watchdogBites:
		m.reset = true
	case timerMatches:
		m.timerMatch()
	case byteArrives:
		m.receiveByte()
	case byteLeaves:
		m.finishByte()
	case usbFlushes:
		m.flush()
	case radioSteps:
		m.stepRadio()
	case levelSampled:
		m.radio.raise(radioRSSIEnd)
	}
}
