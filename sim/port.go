package sim

import (
	"slices"
	"time"

	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/virtual"
	"github.com/dipper-radio/dipper/sim/air"
)

// begin puts a node's packet on the air.
func (w *World) begin(from *station, p *virtual.Packet, control bool) {
	if w.large {
		from.expectEnd(control)
	}
	w.medium.Begin(w.now, from.antenna, p.Tuning, p.Power)
	for _, l := range w.listeners {
		l.Overhear(w.now, from.antenna, p)
		l.reschedule()
	}
	if hook := w.options.OnTransmission; hook != nil {
		hook(Transmission{w.now, from.id, p.Tuning.Frequency, p.Power, p.Airtime, p.Data, control})
	}
}

// end takes a node's packet off the air, and hands it to all who heard it.
func (w *World) end(from *station, data []byte, power hal.DBm, control bool) {
	if w.large {
		from.expectAudience(control)
	}
	if w.arrivals = w.medium.End(w.now, from.antenna, w.arrivals[:0]); w.large {
		from.expectAddressee()
	}
	for i := range w.arrivals {
		a := &w.arrivals[i]
		switch to := w.stationAt(a.At); {
		case to == nil:
		case to.port != nil:
			to.port.arrive(data, a)
		default:
			to.receive(data, a)
		}
	}
	if len(w.spies) == 0 || control || !from.sendsData(data) {
		return
	}
	for _, spy := range w.spies {
		if attempted, failed := spy.Attempt(from.antenna, power, w.arrivals); attempted {
			w.spying.Try(w.now, failed)
		}
	}
}

// sendsData reports whether a packet is of a data frame: no other is worth eavesdropping.
func (s *station) sendsData(packet []byte) bool {
	if s.port == nil {
		packet = s.frame
	}
	header, err := frame.ReadHeader(packet)
	return err == nil && header.Kind == frame.KindData
}

// Port is a remote node's antenna. It acts as a [virtual.Port] does, at the world's present time.
type Port struct {
	// OnArrival takes each packet as it ends. OnChange warns that Sense is about to give another
	// answer. Both are hooks, as in [Options].
	OnArrival func(virtual.Arrival)
	OnChange  func()

	s      *station
	timer  timer
	packet virtual.Packet

	frames  hal.Inbox     // puts the node's packets together again
	airtime time.Duration // of the frame so far
	control bool          // the last whole frame was a beacon or a routing update
}

// Port returns the antenna of a node that [Options] names as remote, and nil for any other.
func (w *World) Port(id frame.NodeID) *Port {
	if !w.Has(id) {
		return nil
	}
	return w.byID[id].port
}

func newPort(s *station) *Port {
	p := &Port{s: s}
	p.timer = s.w.queue.add(fireFunc(p.finish))
	return p
}

// Listen starts receiving, and loses any packet under way. The zero Tuning stops it.
func (p *Port) Listen(tuning virtual.Tuning) {
	s := p.s
	if tuning.Frequency != 0 {
		s.tuning = tuning
	}
	s.w.medium.Listen(s.antenna, tuning)
	s.w.medium.Watch(s.antenna, -1, 0)
}

// Send puts a copy of a packet on the air. The port's last packet ends at once if it has not yet,
// since only a delay on the connection brings the two together.
func (p *Port) Send(packet virtual.Packet) {
	s, w := p.s, p.s.w
	if w.medium.Sending(s.antenna) {
		p.finish()
	}
	packet.Data = append(p.packet.Data[:0], packet.Data...)
	packet.Power, packet.Airtime = packet.Power.Plus(w.Template.Emission.AmplifierGain), max(0, packet.Airtime)
	p.packet = packet
	w.queue.set(p.timer, momentOf(w.now+packet.Airtime, ending))
	p.count()
	w.begin(s, &p.packet, p.control)
}

// count enters a frame in the channel's record as its last packet begins.
func (p *Port) count() {
	w := p.s.w
	p.airtime += p.packet.Airtime
	p.frames.Add(&w.Template.Emission.Profile, p.packet.Data, 0, 0)
	if sent, whole := p.frames.Next(); whole {
		header, _ := frame.ReadHeader(sent.Frame) // what has none is no control frame
		p.control = header.Kind == frame.KindBeacon || header.Kind == frame.KindUpdate
		w.collector.Transmitted(w.now, p.s.id, p.packet.Tuning.Frequency, p.airtime, p.control)
		p.airtime = 0
	}
}

func (p *Port) finish() {
	w := p.s.w
	w.queue.set(p.timer, never)
	w.end(p.s, p.packet.Data, p.packet.Power, p.control)
}

// Sense reads the total power on the frequency that the port listens to.
func (p *Port) Sense() hal.Reading {
	power, receiving, _ := p.s.w.medium.Sense(p.s.antenna, p.s.w.now)
	return hal.Reading{Level: power.DBm(), Receiving: receiving}
}

// Traffic is [Port.Sense] without the [Port.Background].
func (p *Port) Traffic() hal.Reading {
	w := p.s.w
	total, receiving, _ := w.medium.Sense(p.s.antenna, w.now)
	background, _ := w.medium.Ahead(p.s.antenna, w.now)
	return hal.Reading{Level: max(0, total-background).DBm(), Receiving: receiving}
}

// Background is the noise and scheduled jamming that the port would sense on a frequency at a time,
// and until when that holds. OnChange gives no warning of its steps. It stands while [Port.Revision] does.
func (p *Port) Background(at time.Duration, frequency hal.Hertz) (hal.DBm, time.Duration) {
	power, until := p.s.w.medium.Background(p.s.antenna, at, frequency)
	return power.DBm(), until
}

// Revision changes when a jammer is added or changes its mind, and when anything moves.
func (p *Port) Revision() int { return p.s.w.medium.Revision() }

func (p *Port) changing() {
	if p.OnChange != nil {
		p.OnChange()
	}
}

func (p *Port) arrive(data []byte, a *air.Arrival) {
	if p.OnArrival != nil {
		level := a.Signal.DBm()
		p.OnArrival(virtual.Arrival{Data: slices.Clone(data), Damaged: a.Damaged, Level: level, SNR: level.Over(a.Noise.DBm())})
	}
}
