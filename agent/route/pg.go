package route

import (
	"slices"
	"time"

	"github.com/dipper-radio/dipper/agent/atlas"
	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/neighbor"
	"github.com/dipper-radio/dipper/agent/queue"
)

// PGSettings are what the vampire paper leaves open.
type PGSettings struct {
	Episodes int     `yaml:"episodes" range:"1..100000"`
	Arrival  float64 `yaml:"arrival" range:"0..1000"` // the reward for it, of which the paper has none
	Discount float64 `yaml:"discount" range:"0..1"`
	Rate     float64 `yaml:"rate" range:"0.0001..1"` // of learning
	Tries    int     `yaml:"tries" range:"1..100"`   // on one link before it counts as broken
}

func init() {
	defaults := PGSettings{Episodes: 600, Arrival: 10, Discount: 0.9, Rate: 0.1, Tries: 7}
	Routers.Register("pg", defaults, func(s PGSettings, env Env) Router {
		r := &PG{settings: s, env: env, atlas: env.Atlas, routes: map[frame.NodeID]learnt{}}
		if r.atlas == nil {
			r.atlas = atlas.New(env.ID, env.Neighbors, env.Battery, env.Beacon)
		}
		return r
	})
}

// PG is the routing of Juneja, Dinkar and Gupta (2022). A source trains an actor and a critic on
// its map of the network, and writes the best way that they found into the packet as a source route.
// A relay whose link breaks does the same from where it stands.
type PG struct {
	Base

	// OnEpisode, if set, takes the reward of each episode of training.
	OnEpisode func(episode int, reward float64)

	settings PGSettings
	env      Env
	atlas    *atlas.Atlas
	routes   map[frame.NodeID]learnt
}

type learnt struct {
	route []byte // empty if training found none
	until time.Duration
}

// RoutesFromSource implements [SourceRouter].
func (*PG) RoutesFromSource() {}

// Next follows the packet's route, or gives it one.
func (r *PG) Next(now time.Duration, p *queue.Packet) Choice {
	const routeLife, maxBreaks = 30, 4 // beacon periods, and links
	known := r.routes[p.To]
	switch broken := p.Attempts > 0 && p.Attempts%r.settings.Tries == 0 && len(p.Note) >= 2 && firstHop(p.Note) == p.Via; {
	case p.Attempts >= maxBreaks*r.settings.Tries:
		return Drop(event.NoAnswer)
	case broken:
		p.Note, known = p.Note[:0], learnt{}
	}
	if len(p.Note) < 2 {
		if now >= known.until || slices.ContainsFunc(p.Trail, func(hop frame.Hop) bool { return passes(known.route, hop.Node) }) {
			if known = (learnt{r.train(p), now + r.env.Beacon}); len(known.route) > 0 {
				known.until = now + routeLife*r.env.Beacon
			}
			if len(r.routes) >= maxDestinations {
				clear(r.routes)
			}
			r.routes[p.To] = known
		}
		if p.Note = append(p.Note[:0], known.route...); len(p.Note) == 0 {
			return Wait(known.until)
		}
	}
	return Via(firstHop(p.Note), float64(len(p.Note)/2))
}

func firstHop(route []byte) frame.NodeID { return (&frame.Reader{Rest: route}).ID() }

func (r *PG) train(p *queue.Packet) (route []byte) {
	nodes := r.atlas.Nodes()
	goal := slices.IndexFunc(nodes, func(n atlas.Node) bool { return n.ID == p.To })
	if goal < 0 {
		return nil
	}
	nodes[0].Links = slices.DeleteFunc(nodes[0].Links, func(l atlas.Link) bool {
		id := nodes[l.To].ID
		return r.env.Neighbors.Find(id) == nil || p.Attempts > 0 && id == p.Via
	})
	learner := newActorCritic(r.settings, nodes, goal, r.env.Rand)
	for i, n := range nodes {
		learner.flagged[i], learner.passed[i] = i != goal && r.env.Accuses(n.ID), p.Visits(n.ID) > 0
	}
	for _, i := range learner.train(r.OnEpisode) {
		route = frame.AppendID(route, nodes[i].ID)
	}
	return route
}

// Accept takes this node off the packet's route.
func (r *PG) Accept(_ time.Duration, p *Arrival) bool {
	p.Note = p.Note[min(2, len(p.Note)):]
	return true
}

// Advertise spreads the map, unless the defence does.
func (r *PG) Advertise(now time.Duration, field []byte, room int, beacon bool) []byte {
	if !beacon || r.env.Atlas != nil || room < 1 {
		return field
	}
	return r.atlas.Advertise(now, append(field, pgTag), room-1)
}

const pgTag = 'p'

// Advertised takes a neighbour's part of the map.
func (r *PG) Advertised(now time.Duration, _ *neighbor.Neighbor, field []byte) {
	if len(field) > 0 && field[0] == pgTag {
		r.atlas.Advertised(now, field[1:])
	}
}
