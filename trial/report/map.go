package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/trial/debrief"
)

// node is blank for an id that the record only names as a neighbour.
func (run *Run) node(id frame.NodeID) *debrief.Node {
	nodes := run.Debrief.Nodes
	if i, found := slices.BinarySearchFunc(nodes, id, func(n *debrief.Node, id frame.NodeID) int { return cmp.Compare(n.ID, id) }); found {
		return nodes[i]
	}
	return &debrief.Node{}
}

const ellipsePoints = 72

// The map's picture, in its own units.
const (
	mapWidth, mapMargin   = 1000.0, 50.0
	lowestMap, tallestMap = 300.0, 620.0
)

type point struct{ X, Y float64 }

func (p point) near(q point) bool { return math.Hypot(p.X-q.X, p.Y-q.Y) < 8 }

type mapMark struct {
	point
	Name, Shape, Class string
	Outline            string
}

type mapLine struct {
	From, To point
	Weak     bool
}

// siteMap is a run's ground, with north up and one scale both ways.
type siteMap struct {
	Width, Height          float64
	Nodes, Located, Marked []mapMark
	Links                  []mapLine
	Crowded                bool
	ScaleLength            float64
	ScaleLabel             string
	centre                 hal.Position
	unitsPerMetre          float64
}

func (m *siteMap) at(p hal.Position) point {
	tenths := func(v float64) float64 { return math.Round(v*10) / 10 }
	return point{tenths(m.Width/2 + float64(p.X-m.centre.X)*m.unitsPerMetre), tenths(m.Height/2 - float64(p.Y-m.centre.Y)*m.unitsPerMetre)}
}

// framing fits some positions, and picks a scale bar.
func framing(shown []hal.Position) *siteMap {
	low, high := shown[0], shown[0]
	for _, p := range shown {
		low, high = hal.Position{X: min(low.X, p.X), Y: min(low.Y, p.Y)}, hal.Position{X: max(high.X, p.X), Y: max(high.Y, p.Y)}
	}
	wide, tall := max(float64(high.X-low.X), 1), max(float64(high.Y-low.Y), 1)
	m := &siteMap{Width: mapWidth, centre: hal.Position{X: (low.X + high.X) / 2, Y: (low.Y + high.Y) / 2}}
	m.unitsPerMetre = min((mapWidth-4*mapMargin)/wide, (tallestMap-2*mapMargin)/tall)
	m.Height = math.Round(max(lowestMap, tall*m.unitsPerMetre+2*mapMargin))
	metres := math.Pow(10, math.Floor(math.Log10(mapWidth/5/m.unitsPerMetre)))
	if 5*metres*m.unitsPerMetre <= mapWidth/5 {
		metres *= 5
	}
	if m.ScaleLength, m.ScaleLabel = math.Round(metres*m.unitsPerMetre), fmt.Sprintf("%.3g m", metres); metres >= 1000 {
		m.ScaleLabel = plain(metres/1000) + " km"
	}
	return m
}

// markedPlaces is where each jammer stood, less the places that it was only dragged through.
func markedPlaces(d *debrief.Debrief) (stints []debrief.Stint) {
	for _, s := range d.Stints {
		if s.Position != nil && (!s.Moved || s.To-s.From > 2) {
			stints = append(stints, s)
		}
	}
	return stints
}

// siteMap is nil if no node has a position.
func (run *Run) siteMap() *siteMap {
	d := run.Debrief
	placed := slices.DeleteFunc(slices.Clone(d.Nodes), func(n *debrief.Node) bool { return n.Position == nil })
	if len(placed) == 0 {
		return nil
	}
	var shown []hal.Position
	for _, n := range placed {
		shown = append(shown, *n.Position)
	}
	ground := framing(shown)
	for _, s := range markedPlaces(d) {
		shown = append(shown, *s.Position)
	}
	for _, s := range d.Sightings {
		// An ellipse much larger than the network would shrink it to a dot.
		if shown = append(shown, s.At); float64(s.Major)*ground.unitsPerMetre < tallestMap/2 {
			shown = append(shown, s.Outline(ellipsePoints)...)
		}
	}
	m := framing(shown)
	m.Crowded = len(placed) > 80
	for _, n := range placed {
		mark := mapMark{point: m.at(*n.Position), Name: fmt.Sprint(n.ID), Shape: string(cmp.Or(n.Radio, "simulated")), Class: "clear"}
		if n.Radio == "" {
			mark.Class = "absent"
		} else if n.Alarms > 0 {
			mark.Class = "jammed"
		}
		m.Nodes = append(m.Nodes, mark)
	}
	for _, l := range d.Links {
		if from, to := run.node(l.From).Position, run.node(l.To).Position; from != nil && to != nil {
			m.Links = append(m.Links, mapLine{m.at(*from), m.at(*to), *cmp.Or(l.Clear, l.Jammed) < 0.7})
		}
	}
	for i, s := range d.Sightings {
		// A jammer that comes on again where it stood would hide its own name.
		if j := slices.IndexFunc(m.Located, func(o mapMark) bool { return o.near(m.at(s.At)) }); j >= 0 {
			m.Located[j].Name += ", " + sightingName(i)
			continue
		}
		var outline []string
		for _, p := range s.Outline(ellipsePoints) {
			outline = append(outline, fmt.Sprint(m.at(p).X, ",", m.at(p).Y))
		}
		m.Located = append(m.Located, mapMark{point: m.at(s.At), Name: sightingName(i), Outline: strings.Join(outline, " ")})
	}
	for _, s := range markedPlaces(d) {
		m.Marked = append(m.Marked, mapMark{point: m.at(*s.Position), Name: run.jammerName(s)})
	}
	return m
}
