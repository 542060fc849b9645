package route

import (
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/queue"
)

// FloodSettings are those of managed flooding.
type FloodSettings struct {
	HopLimit int `yaml:"hop_limit" range:"0..39"` // relays that a packet may pass
	Suppress int `yaml:"suppress" range:"1..100"` // a relay stays quiet once it has heard this many others
	Retries  int `yaml:"retries" range:"0..20"`   // by a source that hears no relay
}

func init() {
	Routers.Register("flood", FloodSettings{HopLimit: 7, Suppress: 2, Retries: 3}, func(s FloodSettings, env Env) Router {
		return &flood{settings: s, env: env, slot: env.Pace / 8}
	})
}

// flood is managed flooding, after Meshtastic: every node repeats a packet once, those that heard
// it faintly first, unless others are heard to do so.
type flood struct {
	Base
	settings FloodSettings
	env      Env
	slot     time.Duration
}

// A relay waits for up to 2^n slots, where n rises with the signal-to-noise ratio.
const (
	minWindow, maxWindow = 3, 8
	minSNR, maxSNR       = -20, 10
)

func (f *flood) Next(now time.Duration, p *queue.Packet) Choice {
	if len(p.Trail) == 0 {
		switch again := p.Tried + 2*f.env.Pace + f.slot<<maxWindow; {
		case p.Attempts > 0 && now < again:
			return Wait(again)
		case p.Attempts > f.settings.Retries:
			return Drop(event.NoAnswer)
		}
		return Via(frame.Everyone, 0)
	}
	switch {
	case p.Attempts > 0 || p.Overheard >= f.settings.Suppress || len(p.Trail) > f.settings.HopLimit:
		return Done()
	case p.Due == 0:
		return Wait(now + time.Duration(f.env.Rand.Int64N(int64(f.slot<<f.window(p)))))
	}
	return Via(frame.Everyone, 0)
}

func (f *flood) window(p *queue.Packet) int {
	snr := p.Trail[len(p.Trail)-1].Level.DBm().Over(f.env.Neighbors.Self.Noise.DBm())
	if !snr.Known() {
		return (minWindow + maxWindow) / 2
	}
	return minWindow + int((min(max(snr, minSNR), maxSNR)-minSNR)*(maxWindow-minWindow)/(maxSNR-minSNR))
}
