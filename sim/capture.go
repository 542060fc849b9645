package sim

import (
	"time"

	"github.com/dipper-radio/dipper/agent/capture"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/hal"
)

// Capture writes every frame that a world's nodes send to a pcap file, once, and whole even if
// it took several packets.
type Capture struct {
	*capture.File
	Epoch time.Time // what the file gives as the time of the start

	profile *hal.Profile
	senders map[frame.NodeID]*hal.Inbox
}

// NewCapture starts a file for one world of an experiment. Its times count from 1970 until Epoch is set.
func NewCapture(path string, e *Experiment) (*Capture, error) {
	file, err := capture.Create(path)
	if err != nil {
		return nil, err
	}
	return &Capture{File: file, Epoch: time.Unix(0, 0), profile: &e.Template.Emission.Profile, senders: map[frame.NodeID]*hal.Inbox{}}, nil
}

// Transmitted is the hook for [Options].
func (c *Capture) Transmitted(t Transmission) {
	if c.senders[t.Node] == nil {
		c.senders[t.Node] = new(hal.Inbox)
	}
	inbox := c.senders[t.Node]
	inbox.Add(c.profile, t.Data, t.Power, 0)
	for sent, whole := inbox.Next(); whole; sent, whole = inbox.Next() {
		if size := len(sent.Frame); !sent.Damaged {
			start := max(0, t.At+t.Airtime-c.profile.SendTime(size))
			c.Add(capture.Frame{
				Time: c.Epoch.Add(start), Node: t.Node, Frequency: t.Frequency, Level: t.Power,
				Airtime: c.profile.Airtime(size), Data: sent.Frame,
			})
		}
	}
}
