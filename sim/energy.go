package sim

import (
	"time"

	"github.com/dipper-radio/dipper/agent/config"
	"github.com/dipper-radio/dipper/agent/energy"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/sim/metrics"
)

// accounts counts what simulated nodes spend, and stops the honest ones whose battery is empty.
type accounts struct {
	config.Energy
	w     *World
	tally *metrics.Tally

	reach hal.Meters // of a broadcast
	draw  energy.Draw
}

// newAccounts returns nil where the scenario counts no energy.
func (w *World) newAccounts() *accounts {
	const period = time.Second
	a := &accounts{Energy: w.Scenario.Node.Energy, w: w}
	switch emission := &w.Template.Emission; a.Model {
	case config.FirstOrder:
		a.reach = w.medium.Config().Propagation.Range(w.Power().Over(emission.Profile.Sensitivity()) + 2*emission.AntennaGain)
	case config.Datasheet:
		a.draw = a.Draw(w.Template)
		w.every(period, func() {
			for _, s := range w.stations {
				if s.node != nil {
					a.spend(s, a.draw.Over(period, 0))
				}
			}
		})
	default:
		return nil
	}
	a.tally = w.collector.Sum("energy_j")
	return a
}

func (a *accounts) sent(s *station, sealed []byte, airtime time.Duration) {
	if a.Model == config.Datasheet {
		a.spend(s, a.draw.Over(0, airtime))
		return
	}
	distance := a.reach
	if header, err := frame.ReadHeader(sealed); err == nil && a.w.Has(header.To) {
		distance = a.w.Position(s.id).Distance(a.w.Position(header.To))
	}
	a.spend(s, energy.ToSend(len(sealed), distance))
}

// jammed charges noise like the bytes that could have been broadcast meanwhile.
func (a *accounts) jammed(s *station, span time.Duration) {
	if a.Model == config.Datasheet {
		a.spend(s, a.draw.Over(0, span))
		return
	}
	frames := span.Seconds() / a.w.Template.Emission.Profile.Airtime(hal.MaxFrame).Seconds()
	a.spend(s, energy.ToSend(hal.MaxFrame, a.reach)*hal.Joules(frames))
}

// received follows the first-order model in charging a link's two ends, unless overhearing counts.
// A frame that is turned away for its sender costs as little as one for another address.
func (a *accounts) received(s *station, sealed []byte, skipped bool) {
	if a.Model != config.FirstOrder {
		return
	}
	if header, _ := frame.ReadHeader(sealed); a.Overhearing || header.To == s.id || header.To == frame.Everyone && !skipped {
		a.spend(s, energy.ToReceive(len(sealed)))
	}
}

func (a *accounts) spend(s *station, amount hal.Joules) {
	w := a.w
	s.spent += amount
	s.node.SetBattery(energy.After(s.spent, a.Battery))
	if s.vampire != nil {
		return // it is most harmful on mains power
	}
	a.tally.Add(w.now, float64(amount), 0)
	if a.Battery > 0 && s.spent >= a.Battery {
		w.collector.First("lifetime_s", w.now.Seconds())
		w.At(w.now, func() { w.Kill(s.id) })
	}
}

// Spent is the energy that a node has used, by the scenario's model.
func (w *World) Spent(id frame.NodeID) hal.Joules { return w.byID[id].spent }
