package provision

import (
	"bytes"
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/template"
	"time"

	"github.com/dipper-radio/dipper/agent/config"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/input"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/board"
)

//go:embed node.yaml.tmpl
var layout string

// usualChannels favour the sub-band with the most airtime, and give hopping somewhere to go.
var usualChannels = map[string][]hal.Hertz{
	"EU868":   spaced(869_525*hal.KHz, 0, 1),
	"EU433":   spaced(433_175*hal.KHz, 400*hal.KHz, 4),
	"US915":   spaced(903*hal.MHz, 1600*hal.KHz, 8),
	"AU915":   spaced(915_900*hal.KHz, 1600*hal.KHz, 8),
	"AS923":   spaced(923_200*hal.KHz, 200*hal.KHz, 2),
	"IN865":   spaced(865_200*hal.KHz, 400*hal.KHz, 4),
	"ISM2400": spaced(2425*hal.MHz, 25*hal.MHz, 3),
}

func spaced(first, step hal.Hertz, count int) (channels []hal.Hertz) {
	for i := range hal.Hertz(count) {
		channels = append(channels, first+i*step)
	}
	return channels
}

// draft is a node's file but for its id. The layout reads its exported fields.
type draft struct {
	ID                  frame.NodeID
	Fingerprint         string
	Network             string
	Operator            config.PublicKey
	Board               board.Board
	Serial, Region      string
	Channels            []hal.Hertz
	Air                 *hal.Profile // nil until the board's own is known
	Slack               time.Duration
	Power               *hal.DBm
	AntennaGain         hal.DB
	Routing, Hopping    string
	Origin              *config.LatLon
	URL, User, Password string

	layout *template.Template
	radio  string
}

// newDraft writes a file as loosely as it may, and then spells out what the node would make of it.
func newDraft(r Request, n *network) (d *draft, err error) {
	d = &draft{
		Fingerprint: config.Fingerprint(n.key), Operator: n.operator, AntennaGain: r.AntennaGain,
		layout: template.Must(template.New(nodeFile).Parse(layout)),
	}
	var joined *config.Template
	if n.model != nil {
		if joined, err = n.model.Template(); err != nil {
			return nil, err
		}
		if err := d.inherit(&r, n.model, joined); err != nil {
			return nil, err
		}
	}
	if err := cmp.Or(d.chooseRadio(r), d.chooseBackhaul(r)); err != nil {
		return nil, blameFlag(err)
	}
	t, err := d.template()
	if err == nil && joined != nil && t.Emission.Profile.Slack < d.Air.Slack {
		d.Slack = d.Air.Slack
		t, err = d.template()
	}
	if err != nil {
		return nil, blameFlag(err)
	}
	if joined != nil && t.Emission.Profile != *d.Air {
		return nil, &input.Error{
			File: "--board", Problem: fmt.Sprintf("the board %s cannot talk to the radios of the network in %s as they are set", d.Board.Name, r.Join),
			Remedy: "give those nodes radio.profile: rnode to admit an RNode, or radio.slack: 45ms to admit an nRF5; other chips do not mix",
		}
	}
	d.Air, d.Power, d.radio = &t.Emission.Profile, &t.Emission.Power, t.Describe()
	return d, nil
}

// inherit takes whatever all nodes of a network must agree on, and defaults for the rest.
func (d *draft) inherit(r *Request, model *config.Node, t *config.Template) error {
	for flag, differs := range map[string]bool{
		"--region":   r.Region != "" && !strings.EqualFold(r.Region, t.Region.Name),
		"--channels": r.Channels != nil && !slices.Equal(r.Channels, t.Emission.Channels),
		"--network":  r.Network != "" && r.Network != model.Network,
	} {
		if differs {
			return &input.Error{
				File: flag, Remedy: "leave the flag out",
				Problem: fmt.Sprintf("the network in %s is %q, on %v in %s", r.Join, model.Network, t.Emission.Channels, t.Region.Name),
			}
		}
	}
	r.Board, r.Region, r.Channels, r.Network = cmp.Or(r.Board, model.Radio.Board), t.Region.Name, t.Emission.Channels, model.Network
	d.Air, d.Origin = &t.Emission.Profile, model.Position.Origin

	var usual config.Settings
	if usual.SetDefaults(); model.Routing != usual.Routing || model.Hopping != usual.Hopping {
		d.Routing, d.Hopping = model.Routing, model.Hopping
	}
	if r.Broker != "" {
		return nil
	}
	password, err := model.MQTT.Secret()
	d.URL, d.User, d.Password = model.MQTT.URL, model.MQTT.User, password
	return err
}

func (d *draft) chooseRadio(r Request) (err error) {
	if r.Board == "" {
		return &input.Error{File: "--board", Problem: "the board is not named", Remedy: "choose one of " + strings.Join(board.Names(), ", ")}
	}
	if d.Board, err = board.Named(r.Board); err != nil {
		return err
	}
	region, err := hal.RegionNamed(r.Region)
	if err != nil {
		return err
	}
	if nordic := d.Board.Chip == board.NRF24 || d.Board.Chip == board.NRF5; nordic != (region.Name == "ISM2400") {
		return &input.Error{
			File: "--board", Problem: fmt.Sprintf("the board %s cannot work in %s", d.Board.Name, region.Name),
			Remedy: "nRF boards work in ISM2400, and LoRa boards in the other regions",
		}
	}
	usual := usualChannels[region.Name]
	switch d.Board.Chip {
	case board.RNode:
		d.Serial, usual = cmp.Or(r.Serial, "/dev/ttyUSB0"), usual[:1]
	case board.NRF5:
		d.Serial = cmp.Or(r.Serial, "/dev/ttyACM0")
	default:
		if r.Serial != "" {
			return &input.Error{File: "--serial", Problem: "the board " + d.Board.Name + " is on SPI", Remedy: "leave the flag out"}
		}
	}
	if d.Region, d.Channels = region.Name, r.Channels; r.Channels == nil {
		d.Channels = usual
	}
	return nil
}

// chooseBackhaul moves a password out of the URL, since anyone may read a node's file.
func (d *draft) chooseBackhaul(r Request) error {
	n := config.Node{Network: cmp.Or(r.Network, config.DefaultNetwork), MQTT: config.MQTT{URL: r.Broker}}
	err := n.CheckBackhaul()
	if d.Network = n.Network; r.Broker != "" {
		d.URL, d.User, d.Password = n.MQTT.URL, n.MQTT.User, n.MQTT.Password
	}
	return err
}

func (d *draft) text(id frame.NodeID) []byte {
	var text bytes.Buffer
	d.ID = id
	if err := d.layout.Execute(&text, d); err != nil {
		panic(err) // the layout and its data are both ours
	}
	return text.Bytes()
}

func (d *draft) template() (*config.Template, error) {
	node, err := config.ParseNode(nodeFile, d.text(1))
	if err != nil {
		return nil, err
	}
	return node.Template()
}

var keysAsFlags = strings.NewReplacer(
	"radio.region", "--region", "radio.channels", "--channels", "radio.antenna_gain", "--antenna-gain", "mqtt.url", "--broker", "network:", "--network:",
)

// blameFlag rewords a mistake in the draft, which the user has never seen, in terms of flags.
func blameFlag(err error) error {
	if setup, ok := errors.AsType[*hal.SetupError](err); ok {
		return &input.Error{File: "--" + setup.Setting, Problem: setup.Problem, Remedy: keysAsFlags.Replace(setup.Remedy)}
	}
	bad, ok := errors.AsType[*input.Error](err)
	if !ok || strings.HasPrefix(bad.File, "--") {
		return err
	}
	if problem, tooStrong := strings.CutPrefix(bad.Problem, "radio.power: "); tooStrong {
		return &input.Error{File: "--antenna-gain", Problem: "even at the chip's least power, " + problem, Remedy: "use an antenna with less gain"}
	}
	return &input.Error{Problem: keysAsFlags.Replace(bad.Problem), Remedy: keysAsFlags.Replace(bad.Remedy)}
}
