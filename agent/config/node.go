package config

import (
	"cmp"
	"fmt"
	"net"
	"path/filepath"
	"regexp"
	"strconv"
	"time"

	"github.com/dipper-radio/dipper/agent/config/yamldoc"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/mesh"
	"github.com/dipper-radio/dipper/hal"
)

// DefaultNetwork names a network whose files give it no name.
const DefaultNetwork = "dipper"

// SystemFile is where the service looks for its settings.
const SystemFile = "/etc/dipper/node.yaml"

// SystemSocket is where applications find the service.
const SystemSocket = "/run/dipper/control.sock"

// Node is a node's own file.
type Node struct {
	Version int          `yaml:"version" range:"1..1"`
	ID      frame.NodeID `yaml:"id,required" range:"1..65534"`
	Network string       `yaml:"network"` // a level of MQTT topics

	KeyFile  yamldoc.Path `yaml:"key"`      // see [ReadNetworkKey]
	Operator PublicKey    `yaml:"operator"` // nil: the node takes no commands

	State   yamldoc.Path `yaml:"state"`   // directory
	Control yamldoc.Path `yaml:"control"` // Unix socket

	Lifetime time.Duration `yaml:"lifetime" range:"1ms..24h"` // of a packet

	Position Position `yaml:"position"`
	MQTT     MQTT     `yaml:"mqtt"`

	// Air is the HOST:PORT of a testbed's simulated channel. The real radio is teed to it, unless
	// Emulated puts a model of the chip there instead.
	Air      string `yaml:"air"`
	Emulated bool   `yaml:"emulated"`

	Settings `yaml:",inline"`
}

// SetDefaults gives every key the value that it has when a file leaves it out.
func (n *Node) SetDefaults() {
	*n = Node{Version: 1, Network: DefaultNetwork, Lifetime: mesh.DefaultLifetime}
	n.Settings.SetDefaults()
	n.MQTT.SetDefaults()
}

// Position says where a node is, in at most one of three ways.
type Position struct {
	At   *hal.Position `yaml:"at"`
	Lat  *float64      `yaml:"lat" range:"-90..90"`
	Lon  *float64      `yaml:"lon" range:"-180..180"`
	GPSD string        `yaml:"gpsd"` // HOST:PORT

	// Origin is the point on Earth that the whole network calls [0m, 0m].
	Origin *LatLon `yaml:"origin"`
}

// LatLon is a point on Earth, in degrees north and east.
type LatLon struct {
	Lat float64 `yaml:"lat,required" range:"-90..90"`
	Lon float64 `yaml:"lon,required" range:"-180..180"`
}

// LoadNode reads and checks a node's file. Overrides have the form a.b.0.c=VALUE.
func LoadNode(path string, overrides []string) (*Node, error) {
	document, err := yamldoc.Load(path, overrides)
	if err != nil {
		return nil, err
	}
	return decodeNode(document, path)
}

// ParseNode is [LoadNode] for text that is not yet in its file.
func ParseNode(path string, text []byte) (*Node, error) {
	document, err := yamldoc.Parse(path, text, nil)
	if err != nil {
		return nil, err
	}
	return decodeNode(document, path)
}

func decodeNode(document *yamldoc.Value, path string) (*Node, error) {
	if document.Get("nodes") != nil {
		return nil, document.Blame("nodes", "this is a scenario, not a node's file", "run it with 'dipper sim', or write a node's file with 'dipper init'")
	}
	n := new(Node)
	if err := document.Decode(n); err != nil {
		return nil, err
	}
	if n.Air != "" && !n.Emulated && n.Radio.Slack == 0 {
		n.Radio.Slack = TeeSlack
	}
	for _, check := range []func() error{n.checkNames, n.Check, n.checkRadio, n.checkPosition, n.checkMQTT} {
		if err := check(); err != nil {
			return nil, err
		}
	}
	return n, n.fillPaths(path)
}

// fillPaths keeps a node's files beside its settings, except for the service's.
func (n *Node) fillPaths(file string) error {
	dir, err := filepath.Abs(filepath.Dir(file))
	n.KeyFile = cmp.Or(n.KeyFile, yamldoc.Path(filepath.Join(dir, NetworkKeyFile)))
	if n.State == "" && filepath.Join(dir, filepath.Base(file)) == SystemFile {
		n.State, n.Control = "/var/lib/dipper", cmp.Or(n.Control, SystemSocket)
	}
	n.State = cmp.Or(n.State, yamldoc.Path(filepath.Join(dir, fmt.Sprintf("state-%d", n.ID))))
	n.Control = cmp.Or(n.Control, n.State+"/control.sock")
	return err
}

var networkName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

func (n *Node) checkNames() error {
	const remedy = "choose another, or leave the key out"
	switch {
	case !networkName.MatchString(n.Network):
		return n.Source.Blame("network", "this name cannot be part of an MQTT topic", "use up to 64 letters, digits, - and _")
	case n.Routing == OracleRouting:
		return n.Source.Blame("routing", "oracle needs the simulator's knowledge of every link", remedy)
	case n.Hopping == BlindHopping:
		return n.Source.Blame("hopping", "blind needs the simulator's perfect clocks", remedy)
	default:
		return nil
	}
}

func (n *Node) checkRadio() error {
	chip, hardware, err := n.Radio.hardware()
	switch {
	case err != nil:
		return n.Explain(err)
	case n.Air != "" && !isAddress(n.Air):
		return n.Source.Blame("air", "this is not HOST:PORT", "copy the address that 'dipper testbed' prints")
	case n.Emulated && n.Air == "":
		return n.Source.Blame("emulated", "an emulated radio needs a simulated channel", "set air to the testbed's HOST:PORT")
	case n.Emulated:
		return nil
	case chip == Ideal:
		return n.Source.Blame("radio.chip", "the ideal chip exists only in simulation", "name the real chip, or set radio.board")
	default:
		return n.Explain(hardware.Wiring.Check(hardware.Chip))
	}
}

func (n *Node) checkPosition() error {
	p := &n.Position
	switch {
	case (p.Lat == nil) != (p.Lon == nil):
		return n.Source.Blame("position", "lat and lon go together", "give both")
	case p.At != nil && p.Lat != nil, p.GPSD != "" && (p.At != nil || p.Lat != nil):
		return n.Source.Blame("position", "the position is given in two ways", "keep one of at, lat with lon, and gpsd")
	case p.GPSD != "" && !isAddress(p.GPSD):
		return n.Source.Blame("position.gpsd", "this is not HOST:PORT", "gpsd usually listens on localhost:2947")
	default:
		return nil
	}
}

func isAddress(text string) bool {
	_, port, err := net.SplitHostPort(text)
	number, portErr := strconv.ParseUint(port, 10, 16)
	return err == nil && portErr == nil && number > 0
}

// YAML returns the text of a file that holds these settings.
func (n *Node) YAML() []byte { return yamldoc.Marshal(n) }
