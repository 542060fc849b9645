package frame_test

import (
	"testing"

	"github.com/dipper-radio/dipper/agent/frame"
)

func TestNameNodes(t *testing.T) {
	for want, ids := range map[string][]frame.NodeID{
		"node 7":                {7, 7},
		"nodes 2, 10":           {10, 2},
		"nodes 1, 2 and 3 more": {5, 4, 3, 2, 1, 1},
	} {
		if got := frame.NameNodes(ids, 2); got != want {
			t.Errorf("%v are named %q, want %q", ids, got, want)
		}
	}
}
