package sim

import (
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/mesh"
)

// HostOf lets a test act in a node's stead.
func (w *World) HostOf(id frame.NodeID) mesh.Host { return w.byID[id] }
