package atlas_test

import (
	"math"
	"testing"
	"time"

	"github.com/dipper-radio/dipper/agent/atlas"
	"github.com/dipper-radio/dipper/agent/energy"
	"github.com/dipper-radio/dipper/agent/neighbor"
)

func FuzzAnyFieldLeavesAUsableMap(f *testing.F) {
	f.Add([]byte("\x00\x02\x01\x0e\x40\xa0\x00\x00\x41\x20\x00\x00\x00\x00\x00\x00\x00\x01"), uint8(100))
	f.Add([]byte("\x00\x01\x05\x0d\x7f\xc0\x00\x00\x7f\x80\x00\x00\xff\x80\x00\x00\x00"), uint8(16))
	f.Fuzz(func(t *testing.T, field []byte, room uint8) {
		a := atlas.New(1, new(neighbor.Table), new(energy.Battery), time.Second)
		a.Advertised(0, field)
		for beacon := range 200 {
			if out := a.Advertise(time.Duration(beacon)*time.Second, nil, int(room)); len(out) > int(room) {
				t.Fatalf("%d bytes in a room of %d", len(out), room)
			}
			nodes := a.Nodes()
			if nodes[0].ID != 1 || beacon == 199 && len(nodes) > 1 {
				t.Fatalf("after %d beacons the map is %v", beacon, nodes)
			}
			for _, n := range nodes {
				for _, link := range n.Links {
					if sum := float64(link.Length) + float64(nodes[link.To].Energy); math.IsNaN(sum) || math.IsInf(sum, 0) || sum < 0 {
						t.Fatalf("the map is %v", nodes)
					}
				}
			}
		}
	})
}
