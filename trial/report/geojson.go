package report

import (
	"cmp"
	"encoding/json"
	"math"

	"github.com/dipper-radio/dipper/agent/gps"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/sim/metrics"
	"github.com/dipper-radio/dipper/trial/debrief"
)

// lonLat is a position of RFC 7946, to about a centimetre.
type lonLat [2]float64

type geometry[C lonLat | []lonLat | [][]lonLat] struct {
	Type        string `json:"type"`
	Coordinates C      `json:"coordinates"`
}

// features keeps its first error for the end.
type features struct {
	origin gps.Place
	all    []json.RawMessage
	err    error
}

func (f *features) on(earth ...hal.Position) (points []lonLat) {
	for _, p := range earth {
		place := f.origin.Offset(p)
		points = append(points, lonLat{math.Round(float64(place.Longitude)*1e7) / 1e7, math.Round(float64(place.Latitude)*1e7) / 1e7})
	}
	return points
}

// addFeature writes a row of a table as the properties, so the map and the CSV files agree.
func addFeature[C lonLat | []lonLat | [][]lonLat](f *features, kind string, shape geometry[C], heads []column, row []cell) {
	properties := map[string]json.RawMessage{}
	for i, c := range append(row[:len(row):len(row)], text(kind)) {
		key := "kind"
		if i < len(heads) {
			key = heads[i].Key
		}
		if c.Number {
			properties[key] = json.RawMessage(cmp.Or(c.Plain, "null"))
		} else {
			properties[key], _ = json.Marshal(c.Plain) // a string always can be
		}
	}
	feature, err := json.Marshal(struct {
		Type       string                     `json:"type"`
		Geometry   geometry[C]                `json:"geometry"`
		Properties map[string]json.RawMessage `json:"properties"`
	}{"Feature", shape, properties})
	f.all, f.err = append(f.all, feature), cmp.Or(f.err, err)
}

// geoJSON is nil if nothing has a position. A site with no place on Earth lies at latitude and
// longitude zero, where distances still hold.
func (run *Run) geoJSON() ([]byte, error) {
	d := run.Debrief
	f := &features{origin: *cmp.Or(d.Origin, &gps.Place{})}
	spot := func(at hal.Position) geometry[lonLat] { return geometry[lonLat]{"Point", f.on(at)[0]} }
	nodes, links, sightings := run.nodesTable(), run.linksTable(), run.sightingsTable()
	for i, n := range d.Nodes {
		if n.Position != nil {
			addFeature(f, "node", spot(*n.Position), nodes.Columns, nodes.Rows[i])
		}
	}
	for i, l := range d.Links {
		if from, to := run.node(l.From).Position, run.node(l.To).Position; from != nil && to != nil {
			addFeature(f, "link", geometry[[]lonLat]{"LineString", f.on(*from, *to)}, links.Columns, links.Rows[i])
		}
	}
	for i, s := range d.Sightings {
		ring := f.on(s.Outline(ellipsePoints)...)
		addFeature(f, "located_jammer", spot(s.At), sightings.Columns, sightings.Rows[i])
		addFeature(f, "uncertainty", geometry[[][]lonLat]{"Polygon", [][]lonLat{append(ring, ring[0])}}, sightings.Columns, sightings.Rows[i])
	}
	for _, s := range markedPlaces(d) {
		addFeature(f, "marked_jammer", spot(*s.Position), columns("", "name", "", "from_s", "", "to_s"), run.stintRow(s))
	}
	if f.err != nil || len(f.all) == 0 {
		return nil, f.err
	}
	return json.Marshal(struct {
		Type          string            `json:"type"`
		Version       int               `json:"version"`
		Georeferenced bool              `json:"georeferenced"`
		Features      []json.RawMessage `json:"features"`
	}{"FeatureCollection", metrics.Version, d.Origin != nil, f.all})
}

func (run *Run) stintRow(s debrief.Stint) []cell {
	return []cell{text(run.jammerName(s)), clock(s.From), clock(s.To)}
}
