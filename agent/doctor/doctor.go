// Package doctor finds what would keep a node from working, and says how to mend it. It transmits
// nothing and changes nothing.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"syscall"
	"time"

	"github.com/dipper-radio/dipper/agent/config"
	"github.com/dipper-radio/dipper/agent/control"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/state"
	"github.com/dipper-radio/dipper/hal"
)

// patience bounds the wait for the agent, gpsd and the broker.
const patience = 5 * time.Second

// Patient is a node to examine.
type Patient struct {
	Node     *config.Node
	Template *config.Template
	Host     Host

	// OpenRadio is called only if no agent has the radio.
	OpenRadio func() (radio hal.Radio, release func(), err error)
}

type exam struct {
	Patient
	Report
	key    *frame.Key      // nil if it cannot be read
	status *control.Status // nil if no agent answers
}

// Examine runs every check that applies to the node.
func Examine(ctx context.Context, p Patient) *Report {
	e := &exam{Patient: p, Version: 1}
	e.ok("settings", "node %d of the network %s", p.Node.ID, p.Node.Network)
	e.ok("band", "%s", p.Template.Describe())
	e.checkKey()
	radioFree := e.checkAgent(ctx)

	before := e.Faults
	if !p.Node.Emulated {
		e.checkWiring()
	}
	switch {
	case e.status != nil:
		e.checkRadioInUse()
	case radioFree && e.Faults == before && (e.key != nil || !p.Node.Emulated):
		e.checkRadio(ctx)
	}
	e.checkSupply()
	e.checkDisk()
	e.checkGPS(ctx)
	e.checkBroker(ctx)
	return &e.Report
}

func (e *exam) checkKey() {
	path := string(e.Node.KeyFile)
	key, err := config.ReadNetworkKey(path)
	switch {
	case errors.Is(syscall.Access(path, uint32(read)), fs.ErrPermission):
		e.fault("key", "this user may not read "+path, "run: sudo dipper doctor")
		return
	case err != nil:
		e.failed("key", err, "copy it again")
		return
	}
	e.key, e.Fingerprint = &key, config.Fingerprint(key)
	e.ok("key", "fingerprint %s, which every node must share", e.Fingerprint)
	if info, err := e.Host.stat(path); err == nil && info.Mode().Perm()&0o044 != 0 {
		e.warn("key", "other users can read "+path, "run: chmod 600 "+path)
	}
}

// checkAgent reports whether it is safe to open the radio.
func (e *exam) checkAgent(ctx context.Context) (radioFree bool) {
	const restart = "restart it, perhaps with: sudo systemctl restart dipper"
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	socket := string(e.Node.Control)
	status, err := control.NewClient(socket).Status(ctx)
	switch {
	case errors.Is(syscall.Access(socket, uint32(write)), fs.ErrPermission):
		e.fault("agent", "this user may not use "+socket, "run: sudo adduser $USER "+ServiceUser+", and log in again")
		return false
	case errors.Is(err, control.ErrNoAgent) && state.InUse(string(e.Node.State)):
		e.fault("agent", "it runs, but has no control socket at "+socket, "set control to a place that it can write to, and "+restart)
		return false
	case errors.Is(err, control.ErrNoAgent):
		e.ok("agent", "not running")
		return true
	case err != nil:
		e.fault("agent", "it does not answer: "+err.Error(), restart)
		return false
	}
	e.status = &status
	e.ok("agent", "running for %v; neighbours: %d", time.Duration(status.Uptime)*time.Second, len(status.Mesh.Links))
	if status.Node != e.Node.ID || e.key != nil && status.Key != e.Fingerprint {
		e.fault("agent", fmt.Sprintf("it runs as node %d with the key %s, unlike its files", status.Node, status.Key), restart)
	}
	switch mesh := status.Mesh; {
	case len(mesh.Links) > 0:
	case mesh.Unauthentic > 0:
		e.warn("agent", fmt.Sprintf("it has no neighbour, but heard %d frames that its key does not open", mesh.Unauthentic),
			"compare the nodes' fingerprints, and copy one network.key to all")
	default:
		e.warn("agent", "it has heard no other node", "start another within range, with the same region, channels and modem settings")
	}
	return false
}
