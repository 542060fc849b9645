package scenario_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/testenv"
	"github.com/dipper-radio/dipper/sim/scenario"
)

func readPositions(t *testing.T, text string) ([]scenario.Place, error) {
	path := filepath.Join(t.TempDir(), "nodes.csv")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return scenario.ReadPositions(path, 2)
}

func TestPositionsAsPeopleSaveThem(t *testing.T) {
	want := []scenario.Place{{ID: 1, At: hal.Position{X: 3, Y: -4}}, {ID: 2, At: hal.Position{X: 2400, Y: 0.5}}}
	for _, text := range []string{
		"id,x,y\n1,1.5,-2\n2,1200,0.25\n",
		"\ufeffSite plan;;\r\n\r\nY (m);Node ID;X (m)\r\n-2;1;1,5\r\n;;\r\n0,25;2;1200\r\n",
		"moteid x_location y_location\n1  1.5 -2\n# moved\n2\t1200 .25",
		"mac,x,y,z\r0a-01,1.5,-2,9\r0a-02,1.2e3,0.25,9\r",
		`"name","x_km","y_km"` + "\n" + `"mast, north",0.0015,-0.002` + "\nhut,1.2,0.00025\n",
		"# id x y\n1 1.5 -2\n2 1200 0.25\n",
		"1,1.5,-2\n2,1200,0.25\n",
		"1,5 -2\n1200 0,25\n",
	} {
		if got, err := readPositions(t, text); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
}

func TestDoubtfulPositionsAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"id,x,y\n":                     "holds no positions",
		"id,lat,lon\n1,50.1,8.2\n":     "nodes.csv:1: no header names one column x and one y",
		"10 5 1\n20 5 1\n":             "no header",
		"id,x,y\n1,1,5,2,5\n":          "nodes.csv:2: this row fills 5",
		"id;x;y\n1;1,200;5\n":          `"1,200" is not a plain number`,
		"id;x;y\n1;1.200;0,5\n":        `"1.200" is not a plain number`,
		"id,x,y\n1,NaN,2\n":            "no distance",
		"id,x,y\n0,1,2\n":              "not an id",
		"id,x,y\n4,1,2\n\n4,3,4\n":     "nodes.csv:4: node 4 is already on line 2",
		"name,x,y\na,1,2\nTotal,1,2\n": "is no node",
	} {
		_, err := readPositions(t, text)
		wantError(t, err, want)
	}
}

func TestPublishedPositionsLoadAsTheyAre(t *testing.T) {
	for file, want := range map[string]struct {
		count int
		first hal.Position
	}{
		"positions-intel-lab/mote_locs.txt": {54, hal.Position{X: 215, Y: 230}},
		"positions-iotlab/grenoble.csv":     {250, hal.Position{X: 42.5, Y: 276.7}},
		"positions-iotlab/strasbourg.csv":   {240, hal.Position{X: 9.3, Y: 9.8}},
	} {
		s := load(t, "holes", "nodes.file="+testenv.Data(t, file), "nodes.scale=10")
		if list := s.Nodes.List; len(s.Nodes.IDs()) != want.count || list[0].At != want.first || int(list[len(list)-1].ID) != want.count {
			t.Errorf("%s: %d nodes, from %v", file, len(list), list[0])
		}
		checkReadsBack(t, s)
	}
}

func FuzzReadPositions(f *testing.F) {
	f.Add("id,x,y\n1,1.5,-2\n2,\"3\",4\n")
	f.Add("1;1,5;2\n2;3;4\n")
	f.Fuzz(func(t *testing.T, text string) {
		places, err := readPositions(t, text)
		if err != nil {
			wantError(t, err, "nodes.csv")
		} else if len(places) == 0 || slices.ContainsFunc(places, func(p scenario.Place) bool { return p.ID == 0 || !(p.At.Distance(hal.Position{}) < 2e8) }) {
			t.Errorf("got %v", places)
		}
	})
}
