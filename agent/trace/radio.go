package trace

import (
	"encoding/json"
	"fmt"

	"github.com/dipper-radio/dipper/agent/input"
	"github.com/dipper-radio/dipper/hal"
)

// Dipper's own recordings open with a comment: the signature, then a stamp in JSON.
const (
	signature = "# dipper trace "
	version   = 1
)

type stamp struct {
	Version int `json:"version"`
	Radio
}

// Radio is what a detector needs to know of the radio that made a recording.
type Radio struct {
	Channel   hal.Hertz   `json:"channel_hz"`
	Modem     hal.Modem   `json:"modem"`
	SF        int         `json:"sf,omitempty"`
	Bandwidth hal.Hertz   `json:"bandwidth_hz,omitempty"`
	Bitrate   hal.Bitrate `json:"bitrate_bps,omitempty"`
	OneBit    bool        `json:"one_bit,omitempty"`
}

// Describe notes a radio that is tuned to a channel.
func Describe(channel hal.Hertz, p hal.Profile, can hal.Capabilities) Radio {
	return Radio{Channel: channel, Modem: p.Modem, SF: p.SF, Bandwidth: p.Bandwidth, Bitrate: p.Bitrate, OneBit: can.OneBit}
}

// Profile is the radio's air profile, or the zero value if no real radio fits the description.
func (r *Radio) Profile() hal.Profile {
	switch {
	case r.Modem == hal.LoRa && r.SF >= 5 && r.SF <= 12 && r.Bandwidth >= hal.KHz:
		return hal.LoRaProfile(r.SF, r.Bandwidth)
	case r.Modem == hal.FSK && r.Bitrate > 0:
		return hal.FSKProfile(r.Bitrate)
	case r.Modem == hal.ShockBurst && r.Bitrate > 0:
		return hal.ShockBurstProfile(r.Bitrate)
	default:
		return hal.Profile{}
	}
}

func parseRadio(text []byte) (*Radio, *input.Error) {
	var s stamp
	if err := json.Unmarshal(text, &s); err != nil {
		return nil, &input.Error{Problem: "the description of the radio is damaged", Remedy: "remove this line, and name the node's file with -c"}
	}
	if s.Version != version {
		return nil, &input.Error{Problem: fmt.Sprintf("this trace has version %d", s.Version), Remedy: "read it with the Dipper that wrote it"}
	}
	return &s.Radio, nil
}
