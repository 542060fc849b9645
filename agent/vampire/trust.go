package vampire

import (
	"fmt"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/dipper-radio/dipper/agent/atlas"
	"github.com/dipper-radio/dipper/agent/energy"
	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/neighbor"
	"github.com/dipper-radio/dipper/hal"
)

// TrustSettings are the traffic that the vampire paper's link cost assumes.
type TrustSettings struct {
	Packets int `yaml:"packets" range:"0..1000"`
	Bytes   int `yaml:"bytes" range:"1..255"`
}

func init() {
	Defences.Register("trust", TrustSettings{Packets: 4, Bytes: 64}, func(s TrustSettings, env Env) Defence {
		return &trust{settings: s, env: env, atlas: atlas.New(env.ID, env.Neighbors, env.Battery, env.Beacon)}
	})
}

// trust is the detector of Juneja, Dinkar and Gupta (2022). Each node trusts its neighbours in
// proportion to the energy that they would have left. A node's relative eigenvalue is its entry in
// that matrix's leading eigenvector, over what it would be with full batteries, and a mixture of
// two Gaussians splits off the low ones.
type trust struct {
	Base
	settings TrustSettings
	env      Env
	atlas    *atlas.Atlas
	reviews  int
}

func (t *trust) Atlas() *atlas.Atlas { return t.atlas }

func (t *trust) Advertise(now time.Duration, field []byte, room int) []byte {
	return t.atlas.Advertise(now, field, room)
}

func (t *trust) Advertised(now time.Duration, _ *neighbor.Neighbor, beacon *frame.Beacon) {
	t.atlas.Advertised(now, beacon.Defence)
}

func (t *trust) Review(now time.Duration) {
	if t.reviews++; t.reviews%window != 0 || t.env.Battery.Used == 0 {
		return
	}
	nodes := t.atlas.Nodes()
	full := t.env.Battery.Left() / hal.Joules(1-min(t.env.Battery.Used, 0.999))
	actual := t.eigenvector(nodes, func(n *atlas.Node) hal.Joules { return n.Energy })
	fresh := t.eigenvector(nodes, func(*atlas.Node) hal.Joules { return full })

	var ids []frame.NodeID
	var relative []float64
	for i, n := range nodes {
		if fresh[i] > 0 {
			ids, relative = append(ids, n.ID), append(relative, actual[i]/fresh[i])
		}
	}
	for i, low := range lowCluster(relative) {
		if low && ids[i] != t.env.ID {
			t.env.Docket.Accuse(now, ids[i], event.Draining, (window+1)*t.env.Beacon, func() event.Evidence {
				return event.Evidence{Seen: fmt.Sprintf("its relative eigenvalue, %.4f, is in the lower cluster of %d nodes", relative[i], len(ids))}
			})
		}
	}
}

// eigenvector finds p with pT = p by power iteration. It starts from the exact answer for links
// that cost nothing, so a few steps do, and parts of the map that are not connected keep their weight.
func (t *trust) eigenvector(nodes []atlas.Node, energyOf func(*atlas.Node) hal.Joules) []float64 {
	const steps = 16
	rows, p, next := make([][]float64, len(nodes)), make([]float64, len(nodes)), make([]float64, len(nodes))
	for i := range nodes {
		for _, link := range nodes[i].Links {
			left := energyOf(&nodes[link.To]) - energy.ToSend(t.settings.Packets*t.settings.Bytes, link.Length)
			rows[i] = append(rows[i], float64(max(left, 0)))
		}
		if sum := floats.Sum(rows[i]); sum > 0 {
			floats.Scale(1/sum, rows[i])
			p[i] = float64(energyOf(&nodes[i])) * sum
		}
	}
	if sum := floats.Sum(p); sum > 0 {
		floats.Scale(1/sum, p)
	}
	for range steps {
		floats.ScaleTo(next, 0.5, p) // staying put half the time keeps a chain of nodes from oscillating
		for i, row := range rows {
			for k, share := range row {
				next[nodes[i].Links[k].To] += p[i] * share / 2
			}
		}
		p, next = next, p
	}
	return p
}
