package rnode

import (
	"time"

	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/virtual"
)

const (
	reportEvery        = time.Second
	floorSamples       = 128
	unmeasured         = -292
	interferenceMargin = 11
	burstRate          = 14e3 // bits a second, up to which the whole queue leaves at once
)

// meter is what the firmware knows of the channel and of its own use of it.
type meter struct {
	began    time.Time
	reported time.Time

	reading hal.Reading
	samples int
	floor   float64
	load    float64 // share of recent samples with a carrier

	own   Load
	total time.Duration
}

func (m *meter) sample(reading hal.Reading) {
	m.reading = reading
	m.load += (float64(flag(reading.Receiving)) - m.load) * float64(statusEvery) / float64(binTime)
	if !reading.Receiving && (m.samples < floorSamples || !m.interference()) {
		m.samples = min(m.samples+1, floorSamples)
		m.floor += (float64(reading.Level) - m.floor) / float64(m.samples)
	}
}

func (m *meter) noiseFloor() float64 {
	if m.samples < floorSamples {
		return unmeasured
	}
	return m.floor
}

func (m *meter) interference() bool {
	return !m.reading.Receiving && float64(m.reading.Level) > m.noiseFloor()+interferenceMargin
}

func (m *meter) spend(airtime time.Duration) {
	m.own.Spend(time.Since(m.began), airtime)
	m.total += airtime
}

// access is the state of the firmware's CSMA.
type access struct {
	band      int // from zero; each has its own range of back-offs
	contends  bool
	backoff   time.Duration // still to wait, once the channel has been free for two slots
	freeSince time.Time
	checked   time.Time
}

func (f *firmware) watchChannel() {
	if f.ModemReset.Swap(false) {
		f.modem.frequency = 434_000_000
		f.port.Listen(virtual.Tuning{})
	}
	f.meter.sample(f.port.Sense())
	if time.Since(f.meter.reported) >= reportEvery {
		f.meter.reported = time.Now()
		f.report()
	}
	if len(f.queue) == 0 || !f.contend() {
		return
	}
	burst := 1
	if f.modem.bitrate() <= burstRate {
		burst = len(f.queue)
	}
	for _, frame := range f.queue[:burst] {
		f.transmit(frame)
	}
	f.queue = f.queue[burst:]
	f.report()
}

// contend reports whether it is the board's turn. Interference avoidance is on.
func (f *firmware) contend() bool {
	a, now := &f.access, time.Now()
	if !a.contends {
		slots := a.band*BandSlots + f.random.IntN(BandSlots-1)
		a.contends, a.backoff, a.freeSince = true, time.Duration(slots)*f.modem.slot(), now
	}
	if f.meter.reading.Receiving || f.meter.interference() {
		a.freeSince = now
	}
	if now.Sub(a.freeSince) >= 2*f.modem.slot() {
		a.backoff -= now.Sub(a.checked)
		a.contends = a.backoff > 0
	}
	a.checked = now
	return !a.contends
}

func (f *firmware) report() {
	if f.variant.AVR {
		return
	}
	m := &f.meter
	now := time.Since(m.began)
	band, share := m.own.Band(now), m.own.share(now)
	if band != f.access.band {
		f.access.band = band
		f.reply(0x28, byte(band+1), byte(band*BandSlots), byte((band+1)*BandSlots-1))
	}
	hourly := min(1, float64(m.total)/float64(max(time.Hour, now)))
	data := words(1e4*share, 1e4*hourly, 1e4*min(1, m.load+share), 1e4*hourly)
	level, interference := levelByte(float64(m.reading.Level)), byte(0xFF)
	if m.interference() {
		interference = level
	}
	if f.variant.Minor >= 80 {
		data = append(data, level, levelByte(m.noiseFloor()))
	}
	if f.variant.Minor >= 81 {
		data = append(data, interference)
	}
	f.reply(0x25, data...)
}
