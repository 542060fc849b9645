// Package provision prepares the files of new nodes: their settings and the network's keys.
package provision

import (
	"cmp"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/dipper-radio/dipper/agent/config"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/input"
	"github.com/dipper-radio/dipper/hal"
)

const (
	nodeFile     = "node.yaml"
	passwordFile = "mqtt.password"
	fleetPrefix  = "node-"
)

// Request says which nodes to prepare. What it leaves empty comes from the network that they
// join, or else suits the board and the region.
type Request struct {
	IDs   []frame.NodeID
	Fleet bool   // gives each node a directory of its own inside Out
	Out   string // directory
	Join  string // a directory with the network's key; Out itself if it has one

	Board, Serial string
	AntennaGain   hal.DB
	Region        string
	Channels      []hal.Hertz
	Network       string
	Broker        string
}

// Result is what was written.
type Result struct {
	Version     int      `json:"version"`
	Started     bool     `json:"new_network"`
	Fingerprint string   `json:"key_fingerprint"`
	Nodes       []string `json:"nodes"` // a directory for each
	Files       []string `json:"files"`
	Radio       string   `json:"radio"`
	Warnings    []string `json:"warnings,omitempty"`
}

// Write prepares the nodes. It replaces no file, and if it fails it leaves none behind.
func Write(r Request) (*Result, error) {
	if r.Join == "" && exists(filepath.Join(r.Out, config.NetworkKeyFile)) {
		r.Join = r.Out
	}
	n, err := findNetwork(r.Join)
	if err != nil {
		return nil, err
	}
	draft, err := newDraft(r, n)
	if err != nil {
		return nil, err
	}
	result := &Result{Version: 1, Started: r.Join == "", Fingerprint: config.Fingerprint(n.key), Radio: draft.radio, Warnings: warnings(r, n)}

	var files batch
	if result.Started {
		files.add(filepath.Join(r.Out, config.OperatorKeyFile), func(path string) error { return config.WriteOperatorKey(path, n.signer) })
	}
	fleet := r.Fleet || len(r.IDs) > 1 || len(fleetFiles(r.Out)) > 0
	if fleet {
		if err := files.addKey(r.Out, n.key); err != nil {
			return nil, err
		}
	}
	for _, id := range r.IDs {
		dir := r.Out
		if fleet {
			dir = filepath.Join(r.Out, fmt.Sprint(fleetPrefix, id))
		}
		result.Nodes = append(result.Nodes, dir)
		files.addText(filepath.Join(dir, nodeFile), draft.text(id), 0o644)
		if draft.Password != "" {
			files.addText(filepath.Join(dir, passwordFile), []byte(draft.Password+"\n"), 0o600)
		}
		if err := cmp.Or(files.addKey(dir, n.key), files.check(), n.checkFree(id)); err != nil {
			return nil, err
		}
	}
	result.Files = files.paths
	return result, files.write()
}

func warnings(r Request, n *network) (all []string) {
	if r.Join == "" && !r.Fleet && len(r.IDs) == 1 && r.IDs[0] != 1 {
		all = append(all, fmt.Sprintf("node %d is alone on a new key and cannot hear any node that you already have; "+
			"to add it to those, delete these files and repeat with --join DIR", r.IDs[0]))
	}
	if n.operator == nil {
		all = append(all, r.Join+" holds no operator's key, so these nodes will follow no trial plan; copy the operator line from another node's file")
	}
	if m := n.model; m != nil && r.Broker == "" && (m.MQTT.CA != "" || m.MQTT.Cert != "") {
		all = append(all, "the broker needs certificates; copy their files, and add mqtt.ca, mqtt.cert and mqtt.key as on the other nodes")
	}
	return all
}

// network is what new nodes share with those that exist.
type network struct {
	key      frame.Key
	signer   ed25519.PrivateKey // only where the network was started
	operator config.PublicKey
	model    *config.Node // nil if no node's file is at hand
	taken    map[frame.NodeID]string
}

// findNetwork reads the network in a directory, or starts one if none is named.
func findNetwork(dir string) (n *network, err error) {
	if dir == "" {
		signer := config.NewOperatorKey()
		return &network{key: config.NewNetworkKey(), signer: signer, operator: config.PublicHalf(signer)}, nil
	}
	n = &network{taken: map[frame.NodeID]string{}}
	if n.key, err = config.ReadNetworkKey(filepath.Join(dir, config.NetworkKeyFile)); err != nil {
		return nil, err
	}
	for _, path := range append([]string{filepath.Join(dir, nodeFile)}, fleetFiles(dir)...) {
		if !exists(path) {
			continue
		}
		node, err := config.LoadNode(path, nil)
		if err != nil {
			return nil, err
		}
		if n.taken[node.ID] = path; n.model == nil {
			n.model, n.operator = node, node.Operator
		}
	}
	if path := filepath.Join(dir, config.OperatorKeyFile); n.operator == nil && exists(path) {
		if n.signer, err = config.ReadOperatorKey(path); err != nil {
			return nil, err
		}
		n.operator = config.PublicHalf(n.signer)
	}
	return n, nil
}

func (n *network) checkFree(id frame.NodeID) error {
	if path, taken := n.taken[id]; taken {
		return &input.Error{File: "--id", Problem: fmt.Sprintf("%s already has the id %d", path, id), Remedy: "give each node an id of its own"}
	}
	return nil
}

// fleetFiles lists the nodes' files in a fleet's directory.
func fleetFiles(dir string) []string {
	paths, _ := fs.Glob(os.DirFS(dir), fleetPrefix+"[0-9]*/"+nodeFile) // only a bad pattern fails
	for i, path := range paths {
		paths[i] = filepath.Join(dir, path)
	}
	return paths
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// batch is files that are written all or not at all.
type batch struct {
	paths   []string
	writers []func(path string) error
	checked int
}

func (b *batch) add(path string, write func(path string) error) {
	b.paths, b.writers = append(b.paths, path), append(b.writers, write)
}

func (b *batch) addText(path string, text []byte, mode fs.FileMode) {
	b.add(path, func(path string) error { return config.WriteNew(path, text, mode) })
}

// addKey is content with a directory that has the same key already.
func (b *batch) addKey(dir string, key frame.Key) error {
	path := filepath.Join(dir, config.NetworkKeyFile)
	if !exists(path) {
		b.add(path, func(path string) error { return config.WriteNetworkKey(path, key) })
		return nil
	}
	present, err := config.ReadNetworkKey(path)
	if err == nil && present != key {
		err = &input.Error{File: path, Problem: "this is the key of another network", Remedy: "name a new directory with --out"}
	}
	return err
}

// check refuses any of the files added since it last ran that exists.
func (b *batch) check() error {
	for ; b.checked < len(b.paths); b.checked++ {
		if path := b.paths[b.checked]; exists(path) {
			return &input.Error{File: path, Problem: "this file exists, and init overwrites nothing", Remedy: "to add a node, name a new directory with --out and the network's with --join"}
		}
	}
	return nil
}

func (b *batch) write() error {
	for i, path := range b.paths {
		err := os.MkdirAll(filepath.Dir(path), 0o755)
		if err == nil {
			err = b.writers[i](path)
		}
		if err == nil {
			continue
		}
		for _, written := range b.paths[:i] {
			err = errors.Join(err, os.Remove(written))
		}
		return &input.Error{File: "--out", Problem: err.Error(), Remedy: "name a directory that you can write to"}
	}
	return nil
}
