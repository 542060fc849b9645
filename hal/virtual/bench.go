package virtual

import (
	"slices"
	"sync"
	"time"

	"github.com/dipper-radio/dipper/hal"
)

// Path losses on a [Bench].
const (
	BenchLoss  hal.DB = 70 // between any two ports, until set otherwise
	OutOfRange hal.DB = 300
)

// Bench is a small channel inside one process, for tests. It sums interference, has capture and
// half duplex, and draws no random numbers. It also runs on the clock of testing/synctest.
type Bench struct {
	profile hal.Profile

	mu      sync.Mutex
	ports   []*BenchPort
	flights []*flight
}

// flight is a packet on the air.
type flight struct {
	Packet
	from      *BenchPort
	end       time.Time
	listeners map[*BenchPort]bool // those that have heard all of it so far; true once damaged
}

// NewBench returns an empty bench with the profile's noise floor and decoding limits.
func NewBench(profile hal.Profile) *Bench { return &Bench{profile: profile} }

// Port adds an antenna.
func (b *Bench) Port() *BenchPort {
	b.mu.Lock()
	defer b.mu.Unlock()
	p := &BenchPort{bench: b, loss: map[*BenchPort]hal.DB{}, arrivals: make(chan Arrival, 64)}
	b.ports = append(b.ports, p)
	return p
}

// Line adds n antennas, each of which reaches only the one before it and the one after.
func (b *Bench) Line(n int) []*BenchPort {
	line := make([]*BenchPort, n)
	for i := range line {
		line[i] = b.Port()
		for _, far := range line[:max(0, i-1)] {
			b.SetLoss(line[i], far, OutOfRange)
		}
	}
	return line
}

// SetLoss sets the path loss between two ports, both ways.
func (b *Bench) SetLoss(p, q *BenchPort, loss hal.DB) {
	b.mu.Lock()
	defer b.mu.Unlock()
	p.loss[q], q.loss[p] = loss, loss
}

// judge marks the packets that the present interference destroys.
func (b *Bench) judge() {
	for _, f := range b.flights {
		for p := range f.listeners {
			if !p.decodes(f) {
				f.listeners[p] = true
			}
		}
	}
}

// land delivers every packet that has ended. Each call on a port begins with it, so that the
// outcome does not depend on which timer of one instant fires first.
func (b *Bench) land(now time.Time) {
	b.flights = slices.DeleteFunc(b.flights, func(f *flight) bool {
		if f.end.After(now) {
			return false
		}
		for p, damaged := range f.listeners {
			level := p.levelOf(f)
			select {
			case p.arrivals <- Arrival{slices.Clone(f.Data), damaged, level, level.Over(p.noise().DBm())}:
			default:
			}
		}
		return true
	})
}

// enter locks the bench and brings it up to the present.
func (b *Bench) enter() (now time.Time) {
	b.mu.Lock()
	now = time.Now()
	b.land(now)
	return now
}

// BenchPort is a [Port] on a [Bench].
type BenchPort struct {
	bench    *Bench
	arrivals chan Arrival

	loss        map[*BenchPort]hal.DB
	tuning      Tuning
	deafUntil   time.Time
	jamming     hal.Milliwatts
	jamChannels []hal.Hertz
	sent        Traffic
}

// Traffic sums up what a port has sent.
type Traffic struct {
	Packets int
	Airtime time.Duration
	Last    Packet
}

var _ Port = (*BenchPort)(nil)

// Listen implements [Port].
func (p *BenchPort) Listen(t Tuning) {
	now := p.bench.enter()
	defer p.bench.mu.Unlock()
	p.tuning = t
	p.deafen()
	for _, f := range p.bench.flights {
		if f.end.Sub(now) == f.Airtime { // it starts at this very instant
			p.lockOn(f, now)
		}
	}
	p.bench.judge()
}

// Send implements [Port].
func (p *BenchPort) Send(packet Packet) {
	b := p.bench
	now := b.enter()
	defer b.mu.Unlock()
	packet.Data = slices.Clone(packet.Data)
	f := &flight{packet, p, now.Add(packet.Airtime), map[*BenchPort]bool{}}
	p.sent = Traffic{p.sent.Packets + 1, p.sent.Airtime + packet.Airtime, packet}
	p.deafUntil = f.end
	p.deafen()
	for _, q := range b.ports {
		q.lockOn(f, now)
	}
	b.flights = append(b.flights, f)
	b.judge()
	time.AfterFunc(packet.Airtime, func() {
		b.enter()
		b.mu.Unlock()
	})
}

// Sense implements [Port].
func (p *BenchPort) Sense() hal.Reading {
	p.bench.enter()
	defer p.bench.mu.Unlock()
	receiving := slices.ContainsFunc(p.bench.flights, func(f *flight) bool {
		_, locked := f.listeners[p]
		return locked
	})
	return hal.Reading{Level: (p.noise() + p.packetsBut(nil)).DBm(), Receiving: receiving}
}

// Arrivals implements [Port].
func (p *BenchPort) Arrivals() <-chan Arrival { return p.arrivals }

// Jam puts a constant jammer beside the port, which receives it at the given level on the
// channels named, or on all if none is.
func (p *BenchPort) Jam(level hal.DBm, channels ...hal.Hertz) {
	p.setJammer(level.Milliwatts(), channels)
}

// StopJam removes the jammer.
func (p *BenchPort) StopJam() { p.setJammer(0, nil) }

func (p *BenchPort) setJammer(power hal.Milliwatts, channels []hal.Hertz) {
	p.bench.enter()
	defer p.bench.mu.Unlock()
	p.jamming, p.jamChannels = power, slices.Clone(channels)
	p.bench.judge()
}

// Tuning returns what the port listens to: the zero value when its receiver is off.
func (p *BenchPort) Tuning() Tuning {
	p.bench.mu.Lock()
	defer p.bench.mu.Unlock()
	return p.tuning
}

// Sent returns what the port has transmitted.
func (p *BenchPort) Sent() Traffic {
	p.bench.mu.Lock()
	defer p.bench.mu.Unlock()
	return p.sent
}

func (p *BenchPort) deafen() {
	for _, f := range p.bench.flights {
		delete(f.listeners, p)
	}
}

// lockOn starts receiving a packet, if its preamble stands out from the noise.
func (p *BenchPort) lockOn(f *flight, now time.Time) {
	if !p.deafUntil.After(now) && p.tuning.Hears(f.Tuning) && p.overNoise(f) {
		f.listeners[p] = false
	}
}

func (p *BenchPort) overNoise(f *flight) bool {
	return p.levelOf(f).Over(p.noise().DBm()) >= p.bench.profile.MinSINR
}

func (p *BenchPort) decodes(f *flight) bool {
	return p.overNoise(f) && p.levelOf(f).Over(p.packetsBut(f).DBm()) >= p.bench.profile.Capture
}

func (p *BenchPort) levelOf(f *flight) hal.DBm {
	loss, set := p.loss[f.from]
	if !set {
		loss = BenchLoss
	}
	return f.Power.Plus(-loss)
}

func (p *BenchPort) noise() hal.Milliwatts {
	noise := p.bench.profile.NoiseFloor.Milliwatts()
	if len(p.jamChannels) == 0 || slices.ContainsFunc(p.jamChannels, p.tunedTo) {
		noise += p.jamming
	}
	return noise
}

func (p *BenchPort) packetsBut(wanted *flight) (sum hal.Milliwatts) {
	for _, f := range p.bench.flights {
		if f != wanted && f.from != p && p.tunedTo(f.Tuning.Frequency) {
			sum += p.levelOf(f).Milliwatts()
		}
	}
	return sum
}

func (p *BenchPort) tunedTo(frequency hal.Hertz) bool {
	return p.tuning.Hears(Tuning{frequency, p.tuning.Waveform})
}
