package sim

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/mesh"
	"github.com/dipper-radio/dipper/agent/prefetch"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/sim/air"
	"github.com/dipper-radio/dipper/sim/scenario"
)

// Flow is steady traffic from one node to another.
type Flow struct {
	From, To frame.NodeID
	Every    time.Duration
	Bytes    int

	entry, draw int // its place in the scenario
}

// Flows lists the scenario's flows, with the random ones drawn.
func (w *World) Flows() []Flow { return w.flows }

// ErrNotRunning refuses a message at a node that is remote or has been killed.
var ErrNotRunning = errors.New("the node is not running in this simulation")

// Send hands a node a message, as its application would.
func (w *World) Send(from frame.NodeID, m mesh.Message) (frame.PacketID, error) {
	s := w.byID[from]
	if s.node == nil {
		return frame.PacketID{}, ErrNotRunning
	}
	defer s.leave()
	return s.node.Send(s.enter(), m)
}

// maxPackets bounds a seed's memory, since the metrics follow each packet.
const maxPackets = 20e6

func checkLoad(s *scenario.Scenario) error {
	var packets float64
	for _, f := range s.Flows {
		packets += float64(max(1, f.Random)) * s.Duration.Seconds() / f.Every.Seconds()
	}
	if packets <= maxPackets {
		return nil
	}
	return s.Source.Blame("flows", fmt.Sprintf("these flows offer %.0f million packets, and a seed takes at most %.0f million", packets/1e6, maxPackets/1e6),
		"shorten the duration, and run more seeds")
}

func (w *World) addFlows() error {
	graph := w.newGraph(func(s *station) bool { return s.vampire == nil })
	for i, spec := range w.Scenario.Flows {
		for draw := range max(1, spec.Random) {
			f := Flow{spec.From, spec.To, spec.Every, spec.Bytes, i, draw}
			if spec.Random > 0 && !graph.drawPair(&f, spec, Stream(w.seed, fmt.Sprint("endpoints ", i), draw)) {
				return w.Scenario.Source.Blame(fmt.Sprint("flows.", i),
					fmt.Sprintf("with seed %d, no two connected nodes fit this flow", w.seed),
					"bring the nodes closer, raise their power, or ask less of hops and endpoints")
			}
			w.flows = append(w.flows, f)
		}
	}
	return nil
}

func (w *World) startFlows() error {
	payload := make([]byte, frame.MaxPayload)
	for _, f := range w.flows {
		origin, limit := w.byID[f.From], len(payload)
		if origin.node != nil {
			limit = origin.node.MaxPayload()
		}
		if f.Bytes > limit {
			return w.Scenario.Source.Blame(fmt.Sprint("flows.", f.entry, ".bytes"),
				fmt.Sprintf("a packet holds at most %d bytes on this radio", limit), "send less in each")
		}
		message := mesh.Message{To: f.To, Port: frame.FlowPort, Payload: payload[:f.Bytes]}
		random := Stream(w.seed, fmt.Sprint("offers ", f.entry), f.draw)
		w.repeat(0, f.Every, random, func() { w.offer(origin, message) })
	}
	return nil
}

// repeat calls a function from a start to the end of the flows, with a tenth of jitter.
func (w *World) repeat(start, every time.Duration, random *rand.Rand, f func()) {
	var tick func()
	after := func(from time.Duration, share float64) {
		if at := from + time.Duration(share*float64(every)); at < w.Scenario.Duration {
			w.At(at, tick)
		}
	}
	tick = func() {
		f()
		after(w.now, 0.9+0.2*random.Float64())
	}
	after(start, random.Float64())
}

func (w *World) offer(origin *station, m mesh.Message) {
	switch {
	case origin.node != nil:
		origin.expect(prefetch.Forward)
		_, _ = origin.node.Send(origin.enter(), m) // the node reports a refusal as an event
		origin.leave()
	case origin.port != nil && w.options.OnOffer != nil:
		w.options.OnOffer(origin.id, m)
	default:
		w.collector.Missed(w.now)
	}
}

// graph is the links that work in clear air: those that hold through one deviation of fading.
type graph struct {
	w          *World
	members    []*station
	has        func(*station) bool
	neighbours [][]air.Antenna // nil until asked for
	visited    []int           // by antenna: the last search that reached it
	searches   int
	islands    []int // by antenna: the search that found its part of the network
}

func (w *World) newGraph(has func(*station) bool) *graph {
	members := slices.DeleteFunc(slices.Clone(w.stations), func(s *station) bool { return !has(s) })
	return &graph{w: w, members: members, has: has, neighbours: make([][]air.Antenna, len(w.stations)), visited: make([]int, len(w.stations))}
}

func (g *graph) neighboursOf(a air.Antenna) []air.Antenna {
	if g.neighbours[a] == nil {
		w := g.w
		weakest := max(w.Template.Emission.Profile.Sensitivity().Plus(w.Scenario.Area.Fading), w.medium.Config().IgnoreBelow)
		g.neighbours[a] = []air.Antenna{}
		for to := range w.medium.Reach(a, w.Power(), weakest) {
			if s := w.stationAt(to); s != nil && g.has(s) {
				g.neighbours[a] = append(g.neighbours[a], to)
			}
		}
		slices.Sort(g.neighbours[a])
	}
	return g.neighbours[a]
}

// search returns the nodes exactly so many hops from one, and marks all that are no farther.
// With no hops it marks all that are connected.
func (g *graph) search(from air.Antenna, hops int) []air.Antenna {
	g.searches++
	g.visited[from] = g.searches
	ring := []air.Antenna{from}
	for depth := 0; len(ring) > 0 && (hops == 0 || depth < hops); depth++ {
		var next []air.Antenna
		for _, a := range ring {
			for _, b := range g.neighboursOf(a) {
				if g.visited[b] != g.searches {
					g.visited[b], next = g.searches, append(next, b)
				}
			}
		}
		ring = next
	}
	return ring
}

// drawPair keeps the first pair that fits, so that another radio changes only the flows that it must.
func (g *graph) drawPair(f *Flow, spec scenario.Flow, random *rand.Rand) bool {
	const attempts = 10_000
	stations := g.w.stations
	fits := func(s *station) bool { return spec.Endpoints != scenario.ClearEndpoints || !g.w.inHole(s) }
	for i := 0; i < attempts && len(g.members) > 0; i++ {
		from, to := g.members[random.IntN(len(g.members))], g.members[random.IntN(len(g.members))]
		if !fits(from) {
			continue
		}
		if spec.Hops > 0 {
			ring := g.search(from.antenna, spec.Hops)
			if len(ring) == 0 {
				continue
			}
			to = stations[ring[random.IntN(len(ring))]]
		}
		if from != to && fits(to) && (spec.Hops > 0 || g.connected(from.antenna, to.antenna)) {
			f.From, f.To = from.id, to.id
			return true
		}
	}
	return false
}

func (g *graph) connected(a, b air.Antenna) bool {
	if g.islands == nil {
		g.islands = make([]int, len(g.visited))
	}
	if g.islands[a] == 0 {
		g.search(a, 0)
		for i, search := range g.visited {
			if search == g.searches {
				g.islands[i] = search
			}
		}
	}
	return g.islands[a] == g.islands[b]
}

// inHole reports whether the scenario's jammers, all at once, raise a node's floor by 6 dB.
func (w *World) inHole(s *station) bool {
	const rise hal.DB = 6
	floor := w.Template.Emission.Profile.NoiseFloor
	total := floor.Milliwatts()
	for _, j := range w.jammers {
		total += j.LevelAt(s.id).Milliwatts()
	}
	return total.DBm().Over(floor) >= rise
}
