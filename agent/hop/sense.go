package hop

import (
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/jam"
	"github.com/dipper-radio/dipper/hal"
)

// senses is what a node has found of its channels by itself.
type senses struct {
	bursts   bursts
	channels [MaxChannels]channel

	probed    set // in this slot
	recheckAt time.Duration
	lasting   set           // loud for so long that neighbours are told
	calmAt    time.Duration // when the jammers will have kept still for long enough
	banned    set           // quiet, but frames die there
}

type channel struct {
	reading   hal.DBm // the last
	quiet     hal.DBm // the usual one
	doubted   bool    // one loud reading awaits a second
	loudSince time.Duration
	loudRun   uint8

	value       int8 // see [adaptive.Observed]
	bans        uint8
	bannedUntil time.Duration
}

const loudAbove hal.DB = 5

const lastingAfter = 48 // slots, which outlasts a quick sweep

// loudLevel is relative to the best channel, so a noisy site or a jammer on all of them leaves some.
func (a *adaptive) loudLevel() hal.DBm {
	quiet, reading := a.channels[0].quiet, a.channels[0].reading
	for _, c := range a.channels[1:len(a.env.Channels)] {
		quiet, reading = min(quiet, c.quiet), min(reading, c.reading)
	}
	if a.probed == a.all {
		quiet = max(quiet, reading)
	}
	return quiet.Plus(loudAbove)
}

func (a *adaptive) loud() (loud set) {
	level := a.loudLevel()
	for c := range a.env.Channels {
		loud = loud.with(Channel(c), a.channels[c].reading > level)
	}
	return loud
}

// skipped is the channels that this slot's readings ruled out, beyond the lasting ones.
func (a *adaptive) skipped() set { return a.loud() & a.probed &^ a.lasting }

func (a *adaptive) Probed(now time.Duration, index Channel, reading hal.Reading) bool {
	a.advance(now)
	c, level := &a.channels[index], a.loudLevel()
	measured := reading.Level.Known() && !reading.Receiving
	if !measured {
		reading.Level = min(c.reading, level)
	}
	if reading.Level > level && c.loudRun == 0 && !c.doubted && a.bursts.proof == 1 {
		// It may be a frame: from the last slot if the node has not moved, or from this one if it is late.
		wait := a.opening / 8
		if index == a.home || now > a.startedAt+a.opening {
			wait = a.env.Pace
		}
		c.doubted, a.home, a.recheckAt = true, index, now+wait
		return false
	}
	c.reading, c.doubted, a.probed = reading.Level, false, a.probed.with(index, true)
	// The usual level follows a noisy site, but hardly a jammer that comes and goes.
	switch {
	case c.reading < c.quiet.Plus(-loudAbove):
		c.quiet = c.reading
	case c.reading > c.quiet.Plus(loudAbove):
		c.quiet += 0.1
	default:
		c.quiet += (c.reading - c.quiet) / 8
	}
	a.classify(now, index, c.reading > level)
	if c.loudRun < a.bursts.proof || a.bursts.proof > 1 && now-c.loudSince < lastingAfter*a.length/2 {
		c.reading = min(c.reading, level)
	}
	return measured && (c.loudRun == 0 || c.loudRun >= a.bursts.certainty())
}

// classify finds the lasting channels. A jammer that has left a channel moves, and what nodes say
// of it is out of date when it is heard, so for a while each goes by its own readings alone.
func (a *adaptive) classify(now time.Duration, index Channel, loud bool) {
	c, lasting := &a.channels[index], a.lasting
	switch {
	case loud && c.loudRun == 0:
		c.loudRun, c.loudSince = 1, now
	case loud:
		c.loudRun = min(c.loudRun+1, maxRun)
		lasting = lasting.with(index, now > a.calmAt && c.loudRun >= a.bursts.certainty() && now-c.loudSince > lastingAfter*a.length)
	case c.loudRun >= a.bursts.certainty():
		c.loudRun, lasting, a.calmAt = 0, 0, now+4*lastingAfter*a.length
		a.forgetPeers()
	default:
		c.loudRun = 0
	}
	if lasting != a.lasting {
		a.lasting = lasting
		a.changed(now)
	}
}

// A reactive jammer is silent until a frame starts, so readings cannot find it. For that each
// channel has an 8-bit value, which is learnt from the fate of frames as a Q-table's is.
const (
	startValue = 64

	// A channel is bad only beside good ones, so collisions and noise, which hit all alike, ban none.
	badValue, goodValue = -32, 80
)

func (a *adaptive) Observed(now time.Duration, index Channel, f jam.Frame) {
	const solid hal.DB = 4 // weaker frames die by themselves
	c := &a.channels[index]
	var reward int
	switch {
	case index != a.home || !a.settled || f.Margin < solid || now < a.calmAt:
		return
	case f.Fate == jam.Heard:
		reward = 127
	case f.Fate == jam.Damaged:
		reward = -128
	default:
		return
	}
	c.value += int8((reward - int(c.value)) / 8)
	if c.value > badValue {
		return
	}
	better := 0
	for other := range a.env.Channels {
		if !a.lasting.has(Channel(other)) && a.channels[other].value > goodValue {
			better++
		}
	}
	if better >= 2 && !a.banned.has(index) {
		const maxDoublings = 5
		c.bannedUntil, c.bans = now+2*a.env.Beacon<<c.bans, min(c.bans+1, maxDoublings)
		a.banned = a.banned.with(index, true)
		a.changed(now)
	}
}

// review lifts the bans that have run out, and works out what to avoid in this slot.
func (a *adaptive) review(now time.Duration) {
	for index := range a.env.Channels {
		c := &a.channels[index]
		if a.banned.has(Channel(index)) && now >= c.bannedUntil {
			a.banned, c.value = a.banned.with(Channel(index), false), startValue/2
			a.changed(now)
		}
		if c.value > 120-8 {
			c.bans = 0
		}
	}
	a.avoided = a.own()
	if told := a.avoided | a.neighborsBad(now); told != a.all {
		a.avoided = told
	}
}

// own is the channels that this node tells its neighbours are bad here.
func (a *adaptive) own() set {
	if a.lasting|a.banned == a.all {
		return a.lasting
	}
	return a.lasting | a.banned
}

func (a *adaptive) changed(now time.Duration) {
	avoiding := &event.Avoiding{Frequencies: []hal.Hertz{}}
	for c, frequency := range a.env.Channels {
		if a.own().has(Channel(c)) {
			avoiding.Frequencies = append(avoiding.Frequencies, frequency)
		}
	}
	a.env.Node.Report(avoiding)
	if a.own()&^a.neighborsBad(now) != 0 {
		a.env.Node.BeaconWanted(now)
	}
}
