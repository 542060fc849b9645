package main

import (
	"fmt"
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/jam"
	"github.com/dipper-radio/dipper/agent/mesh"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/sim"
	"github.com/dipper-radio/dipper/sim/scenario"
)

// Radios, as a scenario gives them.
const (
	lora  = "{chip: sx1276, modem: lora, sf: 7, bandwidth: 500kHz, power: 14dBm, region: US915, channels: [903MHz]}"
	rnode = "{chip: rnode, sf: 7, bandwidth: 500kHz, power: 14dBm, region: US915, channels: [903MHz]}"
	nrf24 = "{chip: nrf24, power: 0dBm, region: ISM2400, channels: [2440MHz]}"
)

// Jammers start this long after the nodes boot.
const onset = 80 * time.Second

// network is a scenario without its node settings.
type network struct {
	radio  string
	layout string
}

// reports is what the nodes said of their channel, and how their attempts went.
type reports struct {
	alarms    []alarm
	congested map[frame.NodeID]bool

	// Of node 1 since the onset.
	attempts, answered int
}

type alarm struct {
	at       time.Duration
	node     frame.NodeID
	kind     jam.Kind
	attempts int
}

// counter passes a node's attempts on to its detector.
type counter struct {
	jam.Detector
	world   *sim.World
	reports *reports
}

func (c counter) Observed(f jam.Frame) {
	if c.world.Now() >= onset && (f.Fate == jam.Answered || f.Fate == jam.Unanswered) {
		c.reports.attempts++
		if f.Fate == jam.Answered {
			c.reports.answered++
		}
	}
	c.Detector.Observed(f)
}

// run simulates the network with the real nodes. Prepare, if given, changes the world first.
func (n network) run(method string, seed uint64, length time.Duration, prepare func(*sim.World) error) (*reports, error) {
	text := fmt.Sprintf("duration: %v\nnode: {radio: %s, detector: %s}\n%s", length, n.radio, method, n.layout)
	s, err := scenario.Parse("bench", []byte(text), nil)
	if err != nil {
		return nil, err
	}
	r := &reports{congested: map[frame.NodeID]bool{}}
	world, err := sim.New(s, seed, sim.Options{
		Configure: func(w *sim.World, config *mesh.Config) {
			if build := config.Detector; config.ID == 1 {
				config.Detector = func(env jam.Env) jam.Detector { return counter{build(env), w, r} }
			}
		},
		OnEvent: func(at time.Duration, record event.Record) {
			switch channel, _ := record.Event.(*event.Channel); {
			case channel == nil:
			case channel.State == jam.Jammed:
				r.alarms = append(r.alarms, alarm{at, record.Node, channel.Kind, r.attempts})
			case channel.State == jam.Congested:
				r.congested[record.Node] = true
			}
		},
	})
	if err == nil && prepare != nil {
		err = prepare(world)
	}
	if err != nil {
		return nil, err
	}
	world.RunUntil(length)
	return r, nil
}

// saturated is 20 nodes, some hidden from each other, that offer far more than the channel carries.
var saturated = network{lora, `
area: {path_loss: {exponent: 3}, shadowing: 4dB, fading: 2dB}
nodes: {count: 20, disk: 1.8km}
flows: [{random: 20, every: 100ms, bytes: 32}]
`}

// strangers is a network among eight others that each use 2% of the time, in frames of up to 2 s.
var strangers = network{lora, `
area: {path_loss: {exponent: 3}, shadowing: 4dB, fading: 2dB}
nodes: {count: 10, disk: 1.5km}
flows: [{random: 4, every: 10s, bytes: 32}]
foreign_links: {count: 8, duty: 0.02, burst: 2s, longest: 2s}
`}

// link is two nodes so far apart, and one flow between them.
func link(radio string, length hal.Meters, noise string) network {
	return network{radio, fmt.Sprintf(`
area: {path_loss: {exponent: 3}, fading: 2dB%s}
nodes: {list: [{id: 1, at: [0m, 0m]}, {id: 2, at: [%v, 0m]}]}
flows: [{from: 1, to: 2, every: 5s, bytes: 32}]
`, noise, length)}
}

// constant times node 1's alarm after a jammer starts so far over its floor.
func (n network) constant(method string, over hal.DB, within time.Duration, seeds int) (o outcome[time.Duration], err error) {
	for seed := range uint64(seeds) {
		start := onset + time.Duration(sim.Stream(seed, "onset", 0).Int64N(int64(time.Second)))
		r, err := n.run(method, seed, start+within, func(w *sim.World) error {
			spec := scenario.Jammer{Kind: scenario.Constant, Covers: 1, Start: start}
			at := hal.Position{Y: 10}
			spec.Power = w.Template.Emission.Profile.NoiseFloor.Plus(over + w.Scenario.Area.PathLoss.At1m + 30)
			_, err := w.AddJammer(spec, at)
			return err
		})
		if err != nil {
			return o, err
		}
		o.trials++
		for _, a := range r.alarms {
			if a.at < start {
				break
			}
			if a.node == 1 {
				o.delays = append(o.delays, (a.at - start).Round(10*time.Millisecond))
				break
			}
		}
	}
	return o, nil
}

// reactiveJammers each spoil about half of a link's attempts: one drowns both ends, one only
// the receiver and one only the sender.
var reactiveJammers = []string{
	"at: [500m, 400m], power: 24dBm, probability: 0.27",
	"at: [1050m, 0m], power: 0dBm, probability: 0.49",
	"at: [-50m, 0m], power: 0dBm, probability: 0.49",
}

// reactive counts the sender's attempts until either end names the jammer. It also returns the
// share of attempts that got through.
func reactive(method string, within, seeds int) (o outcome[int], delivery float64, err error) {
	var attempts, answered int
	for seed := range seeds {
		n := link(lora, 1000, "")
		n.layout += fmt.Sprintf("jammers: [{kind: reactive, start: %v, %s}]", onset, reactiveJammers[seed%len(reactiveJammers)])
		r, err := n.run(method, uint64(seed), onset+2*time.Minute, nil)
		if err != nil {
			return o, 0, err
		}
		o.trials++
		attempts, answered = attempts+r.attempts, answered+r.answered
		if len(r.alarms) > 0 {
			if first := r.alarms[0]; first.at >= onset && first.kind == jam.Reactive && first.attempts <= within {
				o.delays = append(o.delays, first.attempts)
			}
		}
	}
	return o, float64(answered) / float64(attempts), nil
}
