package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dipper-radio/dipper/agent/hop"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/board"
	"github.com/dipper-radio/dipper/hal/bridge"
	"github.com/dipper-radio/dipper/hal/nrf24"
	"github.com/dipper-radio/dipper/hal/sx127x"
)

// chipSpec is what a chip can be set to, and what it measures.
type chipSpec struct {
	driver board.Chip
	modems []hal.Modem // the first is the default
	maxSF  int

	tunes   []span
	spacing hal.Hertz // between the channels that it has; zero for any

	leastPower, usualPower, mostPower hal.DBm
	powerStep                         hal.DB // up from leastPower; zero for any

	measures hal.Capabilities
}

type span struct{ low, high hal.Hertz }

var sxSpans = []span{{137 * hal.MHz, 175 * hal.MHz}, {410 * hal.MHz, 525 * hal.MHz}, {862 * hal.MHz, 1020 * hal.MHz}}

func sxSpec(maxSF int, tunes []span) chipSpec {
	return chipSpec{
		driver: board.SX1276, modems: []hal.Modem{hal.LoRa, hal.FSK}, maxSF: maxSF, tunes: tunes,
		leastPower: sx127x.MinPower, usualPower: 14, mostPower: sx127x.MaxPower, powerStep: 1,
		measures: hal.Capabilities{LevelEvery: time.Millisecond, Retune: time.Millisecond},
	}
}

var chips = map[Chip]chipSpec{
	SX1276: sxSpec(12, sxSpans),
	SX1277: sxSpec(9, sxSpans),
	SX1278: sxSpec(12, sxSpans[:2]),
	RNode: {
		driver: board.RNode, modems: []hal.Modem{hal.LoRa}, maxSF: 12, tunes: sxSpans,
		leastPower: 2, usualPower: 14, mostPower: 17, powerStep: 1,
		measures: hal.Capabilities{LevelEvery: time.Second, Retune: time.Second},
	},
	NRF24: {
		driver: board.NRF24, modems: []hal.Modem{hal.ShockBurst},
		tunes: []span{{2400 * hal.MHz, 2525 * hal.MHz}}, spacing: hal.MHz,
		leastPower: nrf24.MinPower, mostPower: nrf24.MaxPower, powerStep: 6,
		measures: hal.Capabilities{LevelEvery: time.Millisecond, OneBit: true, Threshold: nrf24.Threshold, Retune: time.Millisecond},
	},
	NRF5: {
		driver: board.NRF5, modems: []hal.Modem{hal.ShockBurst},
		tunes: []span{{2401 * hal.MHz, 2483 * hal.MHz}}, spacing: hal.MHz,
		leastPower: -20, mostPower: 4, powerStep: 4,
		measures: hal.Capabilities{LevelEvery: 5 * time.Millisecond, Retune: time.Millisecond},
	},
	Ideal: {
		modems: []hal.Modem{hal.Ideal}, leastPower: -60, mostPower: 60,
		measures: hal.Capabilities{LevelEvery: 100 * time.Microsecond},
	},
}

// unsuitedKeys lists, for each modem, the keys of a radio that it has no use for.
var unsuitedKeys = map[hal.Modem][]string{
	hal.LoRa:       {"bitrate", "frame_time", "noise_floor", "min_sinr"},
	hal.FSK:        {"sf", "bandwidth", "profile", "frame_time", "noise_floor", "min_sinr"},
	hal.ShockBurst: {"modem", "sf", "bandwidth", "profile", "frame_time", "noise_floor", "min_sinr"},
	hal.Ideal:      {"modem", "sf", "bandwidth", "profile"},
}

// modem is the one that the radio uses on a chip.
func (r *Radio) modem(chip Chip) hal.Modem {
	if modems := chips[chip].modems; !slices.Contains(modems, r.Modem) {
		return modems[0]
	}
	return r.Modem
}

func (r *Radio) profile(chip Chip, region hal.Region) (hal.Profile, error) {
	rate := cmp.Or(r.Bitrate, 250*hal.Kbps)
	switch r.modem(chip) {
	case hal.LoRa:
		return r.loraProfile(chip, region)
	case hal.FSK:
		if rate = cmp.Or(r.Bitrate, 50*hal.Kbps); rate < sx127x.MinBitrate || rate > sx127x.MaxBitrate {
			return hal.Profile{}, mistake("bitrate", fmt.Sprintf("an %s has no FSK at %v", chip, rate), "choose from 1.2kbps to 250kbps")
		}
		return hal.FSKProfile(rate), nil
	case hal.ShockBurst:
		if chip == NRF5 {
			rate = cmp.Or(r.Bitrate, hal.Mbps) // the only rate that every nRF5 has
		}
		if rate != 250*hal.Kbps && rate != hal.Mbps {
			return hal.Profile{}, mistake("bitrate", fmt.Sprintf("Dipper does not run an %s at %v", chip, rate), "choose 250kbps or 1Mbps")
		}
		p := hal.ShockBurstProfile(rate)
		if chip == NRF5 {
			p.Slack += bridge.Latency
		}
		return p, nil
	default:
		if r.FrameTime > 0 {
			rate = 0
		}
		p := hal.IdealProfile(rate, r.FrameTime, -94, 10)
		if r.NoiseFloor.Known() {
			p.NoiseFloor = r.NoiseFloor
		}
		if r.MinSINR.Known() {
			p.MinSINR, p.Capture = r.MinSINR, r.MinSINR
		}
		return p, nil
	}
}

func (r *Radio) loraProfile(chip Chip, region hal.Region) (hal.Profile, error) {
	usual := 125 * hal.KHz
	for _, band := range region.Bands {
		usual = max(usual, band.WideBand)
	}
	sf, bandwidth := cmp.Or(r.SF, 7), cmp.Or(r.Bandwidth, usual)
	switch most := chips[chip].maxSF; {
	case r.Modem == hal.FSK:
		return hal.Profile{}, mistake("modem", "an RNode sends only LoRa", "remove radio.modem")
	case sf > most:
		return hal.Profile{}, mistake("sf", fmt.Sprintf("an %s has no spreading factor %d", chip, sf), fmt.Sprintf("choose from 7 to %d", most))
	case !slices.Contains(sx127x.Bandwidths, bandwidth):
		return hal.Profile{}, mistake("bandwidth", fmt.Sprintf("Dipper has no LoRa bandwidth of %v", bandwidth), fmt.Sprintf("choose from %v", sx127x.Bandwidths))
	case chip == RNode && r.Profile == "dipper":
		return hal.Profile{}, mistake("profile", "an RNode sends only as its firmware does", "set radio.profile: rnode on every node of the network")
	case chip == RNode || r.Profile == "rnode":
		return hal.RNodeProfile(sf, bandwidth), nil
	default:
		return hal.LoRaProfile(sf, bandwidth), nil
	}
}

// MaxChannels is the most channels that a network may use.
const MaxChannels = hop.MaxChannels

func checkChannels(chip Chip, e hal.Emission) error {
	if len(e.Channels) == 0 || len(e.Channels) > MaxChannels {
		return mistake("channels", fmt.Sprintf("the radio has %d channels", len(e.Channels)), fmt.Sprintf("list 1 to %d, like [869.525MHz]", MaxChannels))
	}
	if e.Profile.RNode && len(e.Channels) > 1 {
		return mistake("channels", "an RNode takes a second to change channel, so its network cannot hop", "list one channel")
	}
	spec := chips[chip]
	var spans []string
	for _, s := range spec.tunes {
		spans = append(spans, fmt.Sprintf("%v to %v", s.low, s.high))
	}
	for i, channel := range e.Channels {
		if spec.tunes != nil && !slices.ContainsFunc(spec.tunes, func(s span) bool { return s.low <= channel && channel <= s.high }) {
			return mistake("channels", fmt.Sprintf("an %s cannot tune to %v", chip, channel), "its range is "+strings.Join(spans, ", "))
		}
		if spec.spacing != 0 && channel%spec.spacing != 0 {
			return mistake("channels", fmt.Sprintf("an %s has no channel at %v", chip, channel), fmt.Sprintf("choose a multiple of %v", spec.spacing))
		}
		for _, other := range e.Channels[:i] {
			if other == channel {
				return mistake("channels", fmt.Sprintf("%v is listed twice", channel), "remove one")
			}
			if max(other-channel, channel-other) < e.Profile.Bandwidth {
				return mistake("channels", fmt.Sprintf("%v and %v overlap", other, channel), fmt.Sprintf("space channels at least %v apart", e.Profile.Bandwidth))
			}
		}
	}
	return nil
}
