package neighbor

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/hal"
)

func TestAFullTableFindsWhatItHoldsAndNothingElse(t *testing.T) {
	table := New(Config{ID: 1, Profile: new(hal.LoRaProfile(7, 125*hal.KHz)), Period: time.Second})
	random := rand.New(rand.NewPCG(1, 1))
	admitted := 0
	for now := time.Duration(0); now < 200*time.Second; now += 10 * time.Millisecond {
		id := frame.NodeID(2 + bucketCount/4*random.IntN(400)) // they crowd into a few buckets
		var want *Neighbor
		if slot := slices.IndexFunc(table.All(), func(n *Neighbor) bool { return n.ID == id }); slot >= 0 {
			want = table.All()[slot]
		}
		if got := table.known(id); got != want {
			t.Fatalf("node %d is %v, want %v", id, got, want)
		}
		if want == nil && table.admit(now, id) != nil {
			admitted++
		}
	}
	if len(table.All()) != Capacity || admitted < 10*Capacity {
		t.Errorf("%d slots have had %d nodes", len(table.All()), admitted)
	}
}
