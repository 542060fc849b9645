package config

import (
	"errors"

	"github.com/dipper-radio/dipper/agent/config/yamldoc"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/hal"
)

// DefaultNetwork names a network whose files give it no name.
const DefaultNetwork = "dipper"

// SystemFile is where the service looks for its settings.
const SystemFile = "/etc/dipper/node.yaml"

// Node is a node's own file.
type Node struct {
	Version int          `yaml:"version" range:"1..1"`
	ID      frame.NodeID `yaml:"id,required" range:"1..65534"`
	Network string       `yaml:"network"` // a level of MQTT topics

	KeyFile  yamldoc.Path `yaml:"key"`      // see [ReadNetworkKey]
	Operator PublicKey    `yaml:"operator"` // nil: the node takes no commands

	State   yamldoc.Path `yaml:"state"`   // directory
	Control yamldoc.Path `yaml:"control"` // Unix socket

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
	*n = Node{Version: 1, Network: DefaultNetwork}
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

// MQTT is the broker that a node reports to.
type MQTT struct {
	URL          string       `yaml:"url"` // empty: no broker
	User         string       `yaml:"user"`
	Password     string       `yaml:"password"` // see [MQTT.Secret]
	PasswordFile yamldoc.Path `yaml:"password_file"`

	CA   yamldoc.Path `yaml:"ca"` // see [MQTT.TLS]
	Cert yamldoc.Path `yaml:"cert"`
	Key  yamldoc.Path `yaml:"key"`

	Outbox yamldoc.Bytes `yaml:"outbox" range:"16kB..100GB"` // the most that waits on disk
}

// SetDefaults bounds the outbox.
func (m *MQTT) SetDefaults() { *m = MQTT{Outbox: 64e6} }

// LoadNode reads and checks a node's file. Overrides have the form a.b.0.c=VALUE.
func LoadNode(path string, overrides []string) (*Node, error) { return nil, errors.ErrUnsupported }

// YAML returns the text of a file that holds these settings.
func (n *Node) YAML() []byte { return yamldoc.Marshal(n) }
