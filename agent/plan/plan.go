// Package plan lets a node follow its part of a field trial by itself, through restarts and with
// no backhaul. It never reads the wall clock.
package plan

import (
	"errors"
	"fmt"
	"time"

	"github.com/dipper-radio/dipper/agent/config"
	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/virtual"
)

// Part is what one node does in a trial. Times count from the trial's start. It holds no radio
// settings, so no plan can change a node's region, channels or power.
type Part struct {
	ID     string        `json:"id"`    // the same for all parts of one plan
	Radio  string        `json:"radio"` // the node must match it; see [RadioOf]
	Length time.Duration `json:"length_ns"`

	Position *hal.Position    `json:"position,omitempty"` // for a node that has none of its own
	Stages   []Stage          `json:"stages"`             // in order of time
	Jammers  []virtual.Jammer `json:"jammers,omitempty"`
}

// Stage is all that holds from one time until the next stage.
type Stage struct {
	At time.Duration `json:"at_ns"`
	Methods
	Flows []Flow `json:"flows,omitempty"`
}

// Methods names a routing method and a policy. An empty name stands for the node's own.
type Methods struct {
	Routing string `json:"routing,omitempty"`
	Policy  string `json:"policy,omitempty"`
}

// Flow is steady test traffic from this node.
type Flow struct {
	To    frame.NodeID  `json:"to"`
	Every time.Duration `json:"every_ns"`
	Bytes int           `json:"bytes"`
}

// Bounds of a part.
const (
	MinEvery  = time.Millisecond
	maxLength = 400 * 24 * time.Hour
)

// RadioOf names the settings on which a plan's airtime check and virtual jammers rest.
func RadioOf(t *config.Template) string {
	p := t.Emission.Profile
	modem := fmt.Sprintf("%s %v", p.Modem, p.Bitrate)
	if p.Modem == hal.LoRa {
		modem = fmt.Sprintf("%s SF%d %v", p.Modem, p.SF, p.Bandwidth)
	}
	return fmt.Sprintf("%s, %s, on %v", t.Region.Name, modem, t.Emission.Channels)
}

func (p *Part) check(node Node) error {
	switch {
	case p.Radio != node.Radio():
		return fmt.Errorf("the plan is for the radio %s, and this node has %s", p.Radio, node.Radio())
	case p.ID == "" || p.Length <= 0 || p.Length > maxLength:
		return errors.New("the plan lacks a name or a sensible length")
	}
	for i, stage := range p.Stages {
		if stage.At < 0 || stage.At >= p.Length || i > 0 && stage.At <= p.Stages[i-1].At {
			return errors.New("the plan's stages are out of order")
		}
		if err := node.Knows(stage.Methods); err != nil {
			return err
		}
		for _, flow := range stage.Flows {
			if flow.Every < MinEvery || flow.Every > maxLength || flow.Bytes < 0 || flow.Bytes > node.MaxPayload() {
				return fmt.Errorf("this node cannot send %d bytes every %v; its limits are %d bytes and %v", flow.Bytes, flow.Every, node.MaxPayload(), MinEvery)
			}
		}
	}
	return nil
}

// Timing is how a node knows where it is in a plan.
type Timing string

// The sources of timing, from the surest.
const (
	ByOperator   Timing = "operator"
	ByGPS        Timing = "gps"        // after a reboot
	ByCheckpoint Timing = "checkpoint" // after a reboot; late by as long as the power was off
)

// Progress is the event that says what a node is really doing, each time that it changes.
type Progress struct {
	Plan  string `json:"plan"`
	Stage int    `json:"stage"` // from 1; zero before the start and after the end
	Ended bool   `json:"ended,omitempty"`
	Methods
	ElapsedMS int64  `json:"elapsed_ms"`
	Timing    Timing `json:"timing"`
}

// Type names the event on the wire.
func (*Progress) Type() string { return "plan" }

// String continues the words "Node 7".
func (p *Progress) String() string {
	switch {
	case p.Ended:
		return "has ended the plan"
	case p.Timing == ByCheckpoint:
		return "resumes the plan after a reboot, and may be late"
	case p.Stage == 0:
		return "holds the plan"
	default:
		return fmt.Sprintf("is in stage %d of the plan", p.Stage)
	}
}

func init() { event.Register[Progress]() }
