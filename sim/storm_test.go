package sim_test

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/mesh"
	"github.com/dipper-radio/dipper/agent/neighbor"
	"github.com/dipper-radio/dipper/agent/queue"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/sim"
	"github.com/dipper-radio/dipper/sim/metrics"
	"github.com/dipper-radio/dipper/sim/scenario"
)

var stormSeeds = flag.Int("storm", 24, "how many seeds the storm runs")

const (
	stormEnds  = 6 * time.Minute
	calmAfter  = 4 * time.Minute // a network has this long to recover
	stormNodes = 7
)

// Each has a ladder's links, at its own power.
var stormRadios = []string{
	lora,
	`{chip: sx1276, modem: lora, sf: 7, bandwidth: 125kHz, power: 8dBm, region: EU868, channels: [869.525MHz]}`,
	`{chip: sx1276, modem: lora, sf: 7, bandwidth: 500kHz, power: 14dBm, region: US915, channels: [903MHz, 905MHz, 907MHz, 909MHz]}`,
	`{chip: nrf24, bitrate: 250kbps, power: 0dBm, region: ISM2400, channels: [2480MHz]}`,
}

// storm is one seed of restarts, partitions, jammers and radio faults, with what must hold throughout.
type storm struct {
	*testing.T
	w      *sim.World
	random *rand.Rand

	sent      map[frame.PacketID][]byte
	delivered map[frame.NodeID]map[frame.PacketID]bool // in the node's present boot
	boots     map[frame.BootID]bool
	counters  map[frame.NodeID]uint32
}

func TestStorm(t *testing.T) {
	for seed := range uint64(*stormSeeds) {
		t.Run(fmt.Sprint(seed+1), func(t *testing.T) {
			t.Parallel()
			s := newStorm(t, seed+1)
			s.rage()
			s.recover()
		})
	}
}

func newStorm(t *testing.T, seed uint64) *storm {
	s := &storm{
		T: t, random: sim.Stream(seed, "storm", 0), sent: map[frame.PacketID][]byte{},
		delivered: map[frame.NodeID]map[frame.PacketID]bool{}, boots: map[frame.BootID]bool{}, counters: map[frame.NodeID]uint32{},
	}
	radio := int(seed) % len(stormRadios)
	settings := []string{"flows=null", "duration=20m", "node.radio=null", "node.radio=" + stormRadios[radio]}
	if radio == 3 {
		settings = append(settings, "area.path_loss.exponent=4.3")
	}
	layout, err := scenario.Parse("storm.yaml", []byte(ladder), settings)
	if err != nil {
		t.Fatal(err)
	}
	s.w, err = sim.New(layout, seed, sim.Options{Configure: s.booted, OnTransmission: s.transmitted, OnDelivery: s.arrived})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func (s *storm) booted(_ *sim.World, config *mesh.Config) {
	if s.boots[config.Boot] {
		s.Errorf("boot %x is used twice", config.Boot)
	}
	s.boots[config.Boot], s.counters[config.ID], s.delivered[config.ID] = true, 0, map[frame.PacketID]bool{}
}

func (s *storm) transmitted(t sim.Transmission) {
	sealed := t.Data
	if s.w.Template.Emission.Profile.PacketSize() > 0 {
		if sealed[hal.FragmentHeader-1]&0xF != 0 {
			return
		}
		sealed = append(bytes.Clone(sealed[hal.FragmentHeader:]), make([]byte, hal.MaxFrame)...)
	}
	header, err := frame.ReadHeader(sealed)
	if err != nil || header.Counter <= s.counters[t.Node] {
		s.Errorf("at %v node %d sent %+v after counter %d: %v", t.At, t.Node, header, s.counters[t.Node], err)
	}
	s.counters[t.Node] = header.Counter
}

func (s *storm) arrived(at frame.NodeID, d mesh.Delivery) {
	if !bytes.Equal(append([]byte{byte(at)}, d.Payload...), s.sent[d.ID]) || s.delivered[at][d.ID] {
		s.Errorf("at %v node %d got %v corrupt, misaddressed or twice", s.w.Now(), at, d.ID)
	}
	s.delivered[at][d.ID] = true
}

func (s *storm) node() frame.NodeID { return frame.NodeID(1 + s.random.IntN(stormNodes)) }

func (s *storm) within(span time.Duration) time.Duration {
	return time.Duration(s.random.Int64N(int64(span)))
}

func (s *storm) send(from, to frame.NodeID) frame.PacketID {
	payload := make([]byte, s.random.IntN(frame.MaxPayload+1))
	for i := range payload {
		payload[i] = byte(s.random.Uint32())
	}
	id, err := s.w.Send(from, mesh.Message{To: to, Payload: payload, Trace: s.random.IntN(4) == 0})
	if err == nil {
		s.sent[id] = append([]byte{byte(to)}, payload...)
	}
	return id
}

func (s *storm) rage() {
	w, homes := s.w, map[frame.NodeID]hal.Position{}
	for _, id := range w.Nodes() {
		homes[id] = w.Position(id)
	}
	for w.Now() < stormEnds {
		id, until := s.node(), min(w.Now()+s.within(90*time.Second), stormEnds)
		switch s.random.IntN(24) {
		case 0:
			w.Restart(id)
		case 1:
			w.Kill(id)
			w.At(until, func() { w.Restart(id) })
		case 2:
			w.FailRadio(id)
			w.At(until, func() { w.RestoreRadio(id) })
		case 3:
			w.Move(id, hal.Position{X: homes[id].X, Y: homes[id].Y + 5000})
			w.At(until, func() { w.Move(id, homes[id]) })
		case 4:
			s.jam(homes[id], until)
		default:
			for to, burst := s.node(), 1<<s.random.IntN(6); burst > 0 && w.Running(id); burst /= 2 {
				s.send(id, to)
			}
		}
		if stats := w.Stats(id); stats != nil && (stats.Queued > queue.Capacity || len(stats.Links) > min(neighbor.Capacity, stormNodes-1) || len(stats.Routes) >= stormNodes) {
			s.Errorf("node %d has grown to %+v", id, stats)
		}
		w.RunUntil(w.Now() + s.within(3*time.Second))
	}
}

func (s *storm) jam(at hal.Position, until time.Duration) {
	kinds := []string{"constant", "pulse, period: 300ms, duty: 0.4", "reactive", "sweep, dwell: 2s, covers: 1", "chaser, dwell: 5s, covers: 1"}
	kind := kinds[s.random.IntN(min(len(kinds), 2+len(s.w.Template.Emission.Channels)))]
	text := fmt.Sprintf("%sjammers: [{kind: %s, at: [0m, 0m], power: %ddBm}]", ladder, kind, s.random.IntN(60)-30)
	parsed, err := scenario.Parse("jammer.yaml", []byte(text), []string{eightChannels})
	if err != nil {
		s.Fatal(err)
	}
	spec := parsed.Jammers[0]
	spec.Covers, spec.Stop = min(spec.Covers, len(s.w.Template.Emission.Channels)), until
	if _, err := s.w.AddJammer(spec, hal.Position{X: at.X + 10, Y: at.Y}); err != nil {
		s.Fatal(err)
	}
}

// recover wants empty queues, and then a packet from each node to arrive. The first may be spent on
// finding out that an idle route has a weak link.
func (s *storm) recover() {
	w := s.w
	w.RunUntil(stormEnds + calmAfter)
	for _, id := range w.Nodes() {
		if stats := w.Stats(id); stats.Queued > 0 || stats.State == "jammed" {
			s.Errorf("node %d is left with %+v", id, stats)
		}
	}
	for _, from := range w.Nodes() {
		to := (from+2)%stormNodes + 1
		arrives := func() bool {
			id := s.send(from, to)
			w.RunUntil(w.Now() + mesh.DefaultLifetime)
			return s.delivered[to][id]
		}
		if first := arrives(); !first && !arrives() {
			s.Errorf("after the storm nothing goes from %d to %d", from, to)
			for _, id := range w.Nodes() {
				s.Logf("node %d has links %v and routes %v", id, w.Stats(id).Links, w.Stats(id).Routes)
			}
		}
	}
	if m := w.Result().Phases[metrics.All]; m["duty_violations"] > 0 {
		s.Errorf("band rules were broken: %v", m)
	}
}
