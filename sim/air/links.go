package air

import (
	"iter"
	"math"
	"slices"

	"github.com/dipper-radio/dipper/hal"
)

// link is the mean power that one antenna lays on another.
type link struct {
	to    Antenna
	power float32 // milliwatts
}

// linksOf lists the antennas that a transmitter reaches. The list lasts until anything moves.
func (m *Medium) linksOf(from Antenna, power hal.DBm) []link {
	a := &m.antennas[from]
	if a.linksLayout == m.layout && a.linksPower == power {
		return a.links
	}
	found := m.scratch[:0]
	for to, level := range m.Reach(from, power, m.config.IgnoreBelow) {
		if m.sites[from].reaches(&m.sites[to]) {
			found = append(found, link{to, float32(level.Milliwatts())})
		}
	}
	m.scratch = found
	a.links, a.linksLayout, a.linksPower = append(a.links[:0], found...), m.layout, power
	return a.links
}

// Reach yields every other antenna at which a transmitter's mean level is at least weakest.
func (m *Medium) Reach(from Antenna, power, weakest hal.DBm) iter.Seq2[Antenna, hal.DBm] {
	return func(yield func(Antenna, hal.DBm) bool) {
		if m.gridLayout != m.layout {
			m.grid, m.gridLayout = newGrid(m.sites), m.layout
		}
		p, site := &m.config.Propagation, m.sites[from]
		radius := p.Range(power.Over(weakest) + site.Gain + m.grid.bestGain + deviations*p.Shadowing)
		for to := range m.grid.around(site.At, radius) {
			dx, dy := m.sites[to].At.X-site.At.X, m.sites[to].At.Y-site.At.Y
			if to == from || dx*dx+dy*dy > radius*radius {
				continue
			}
			if level := power.Plus(p.Gain(site, m.sites[to])); level >= weakest && !yield(to, level) {
				return
			}
		}
	}
}

// grid finds the antennas near a point without looking at the others.
type grid struct {
	corner   hal.Position
	cell     hal.Meters
	side     int
	starts   []int32 // of each cell in members, row by row
	members  []Antenna
	bestGain hal.DB
}

func newGrid(sites []Site) grid {
	const perCell = 4
	g := grid{corner: sites[0].At, side: int(math.Sqrt(float64(len(sites)/perCell))) + 1, bestGain: sites[0].Gain}
	far := g.corner
	for _, s := range sites {
		g.corner = hal.Position{X: min(g.corner.X, s.At.X), Y: min(g.corner.Y, s.At.Y)}
		far = hal.Position{X: max(far.X, s.At.X), Y: max(far.Y, s.At.Y)}
		g.bestGain = max(g.bestGain, s.Gain)
	}
	g.cell = max(1, far.X-g.corner.X, far.Y-g.corner.Y) / hal.Meters(g.side)

	g.starts = make([]int32, g.side*g.side+1)
	for _, s := range sites {
		g.starts[g.cellOf(s.At)+1]++
	}
	for i := 1; i < len(g.starts); i++ {
		g.starts[i] += g.starts[i-1]
	}
	next := slices.Clone(g.starts)
	g.members = make([]Antenna, len(sites))
	for i, s := range sites {
		cell := g.cellOf(s.At)
		g.members[next[cell]] = Antenna(i)
		next[cell]++
	}
	return g
}

func (g *grid) index(offset hal.Meters) int {
	return int(min(max(offset/g.cell, 0), hal.Meters(g.side-1)))
}

func (g *grid) cellOf(at hal.Position) int {
	return g.index(at.Y-g.corner.Y)*g.side + g.index(at.X-g.corner.X)
}

// around yields the antennas of every cell that a square about the point touches.
func (g *grid) around(at hal.Position, radius hal.Meters) iter.Seq[Antenna] {
	return func(yield func(Antenna) bool) {
		x, y := at.X-g.corner.X, at.Y-g.corner.Y
		left, right := g.index(x-radius), g.index(x+radius)
		for row := g.index(y - radius); row <= g.index(y+radius); row++ {
			for _, a := range g.members[g.starts[row*g.side+left]:g.starts[row*g.side+right+1]] {
				if !yield(a) {
					return
				}
			}
		}
	}
}
