package sim

import (
	"time"

	"github.com/dipper-radio/dipper/agent/config"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/virtual"
	"github.com/dipper-radio/dipper/sim/metrics"
)

// energy counts what simulated nodes spend, and stops those whose battery is empty.
type energy struct {
	w       *World
	tally   *metrics.Tally
	battery hal.Joules

	perByteSent, perByteHeard hal.Joules
	listeningWatts            float64
	sendingWatts              float64 // on top of listening
}

// newEnergy returns nil where the scenario counts none.
func (w *World) newEnergy() *energy {
	settings := w.Scenario.Node.Energy
	e := &energy{w: w, battery: settings.Battery}
	switch settings.Model {
	case config.FirstOrder:
		// Power is fixed, so every bit pays the amplifier for the radio's whole range.
		const electronics, amplifier = 50e-9, 0.1e-9 // per bit, and per bit and square metre
		reach := hal.Joules(w.reach())
		e.perByteSent, e.perByteHeard = 8*(electronics+amplifier*reach*reach), 8*electronics
	case config.Datasheet:
		e.useDatasheet()
	default:
		return nil
	}
	e.tally = w.collector.Sum("energy_j")
	return e
}

// useDatasheet draws a line through the datasheets' currents at 3.3 V: the SX127x takes 11 mA to
// listen, 88 mA at 17 dBm and 122 mA at 20 dBm; the nRF24 13 mA, 7 mA at -18 dBm and 11.3 mA at 0.
func (e *energy) useDatasheet() {
	const wattsPerMilliamp, period = 3.3e-3, time.Second
	w := e.w
	milliwatts := float64(w.Power().Milliwatts())
	listening, sending := 11.0, 54+0.68*milliwatts
	if w.Template.Emission.Profile.Modem == hal.ShockBurst {
		listening, sending = 13, 7+4.3*min(milliwatts, 1)+max(milliwatts-1, 0)
	}
	e.listeningWatts, e.sendingWatts = listening*wattsPerMilliamp, (sending-listening)*wattsPerMilliamp
	w.every(period, func() {
		for _, s := range w.stations {
			if s.node != nil {
				e.spend(s, hal.Joules(e.listeningWatts*period.Seconds()))
			}
		}
	})
}

func (e *energy) sent(s *station, p *virtual.Packet) {
	e.spend(s, e.perByteSent*hal.Joules(len(p.Data))+hal.Joules(e.sendingWatts*p.Airtime.Seconds()))
}

// jammed charges noise like the bytes that could have been sent meanwhile.
func (e *energy) jammed(s *station, span time.Duration) {
	bytes := hal.MaxFrame * span.Seconds() / e.w.Template.Emission.Profile.Airtime(hal.MaxFrame).Seconds()
	e.spend(s, e.perByteSent*hal.Joules(bytes)+hal.Joules(e.sendingWatts*span.Seconds()))
}

func (e *energy) received(s *station, bytes int) { e.spend(s, e.perByteHeard*hal.Joules(bytes)) }

func (e *energy) spend(s *station, amount hal.Joules) {
	w := e.w
	e.tally.Add(w.now, float64(amount), 0)
	if s.spent += amount; e.battery > 0 && s.spent >= e.battery {
		w.collector.First("lifetime_s", w.now.Seconds())
		w.At(w.now, func() { w.Kill(s.id) })
	}
}

// Spent is the energy that a node has used, by the scenario's model.
func (w *World) Spent(id frame.NodeID) hal.Joules { return w.byID[id].spent }
