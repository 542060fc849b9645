package jam

import (
	"time"

	"github.com/dipper-radio/dipper/hal"
)

// Readings are clamped to this range.
const (
	lowestLevel  = -170
	highestLevel = 21
)

func readable(level hal.DBm) hal.DBm {
	switch {
	case level < lowestLevel:
		return lowestLevel
	case level > highestLevel:
		return highestLevel
	default:
		return level
	}
}

// The floor is estimated once a block. A slow radio ends its blocks early.
const (
	blockSamples  = 512
	fewestSamples = 32
	blockTime     = 2 * time.Second
	settledBlocks = 16
)

// How far and how fast the floor may move.
const (
	nearby        hal.DB = 5   // a block further off is traffic, a jammer or a glitch
	risePerBlock  hal.DB = 0.1 // follows temperature, but not a jammer that fades in
	mostDrift     hal.DB = 7   // over the anchor
	anchorPerHour hal.DB = 1
	underNominal  hal.DB = 3  // a receiver is not much quieter than its data sheet
	overNominal   hal.DB = 20 // a first estimate above this is a jammer's
)

// loudestFloor bounds the first estimate where the radio is unknown. No receiver is so noisy by itself.
const loudestFloor hal.DBm = -60

// A level that stays for this long is the site's new floor.
const (
	slightRise      hal.DB = 9
	slightRiseLasts        = 10 * time.Minute
	anyRiseLasts           = 72 * time.Hour
)

// A sample this far over the floor and its spread is a signal.
const overNoise = 6 * decibel

// The noise of most receivers spreads no wider than this.
const calmSpread hal.DB = 2

// floor learns the level of the channel when nothing is on it.
type floor struct {
	level   hal.DBm
	anchor  hal.DBm // the floor over hours
	nominal hal.DBm // from the profile; may be unknown
	latest  hal.DBm // the last block's estimate
	spread  hal.DB  // of the noise, from its lowest readings up to the floor
	fixed   bool    // the radio cannot read anything else
	blocks  int     // that agreed with the level, up to settledBlocks
	lower   int     // blocks in a row that lay far below it

	noiseTop    height // which noise alone seldom reaches
	edgeSamples int32  // that it takes to be sure of crossing noiseTop

	samples int
	elapsed time.Duration
	counts  [highestLevel - lowestLevel + 1]uint16
}

func newFloor(env *Env) floor {
	f := floor{level: hal.UnknownLevel(), nominal: hal.UnknownLevel(), noiseTop: overNoise, edgeSamples: edgeSamples}
	if env.Profile.Modem != "" {
		f.nominal = env.Profile.NoiseFloor
	}
	switch {
	case env.Radio.OneBit:
		f.fixed = true
		f.restart(f.nominal, settledBlocks)
	case env.Floor.Known() && env.Floor < 0:
		f.restart(f.plausible(env.Floor), 2)
	case env.Profile.Modem == hal.Ideal:
		f.restart(f.nominal, 2)
	}
	return f
}

func (f *floor) restart(level hal.DBm, blocks int) {
	f.level, f.anchor, f.blocks, f.lower = level, level, blocks, 0
}

func (f *floor) plausible(level hal.DBm) hal.DBm {
	if lowest := f.nominal.Plus(-underNominal); level < lowest {
		return lowest
	}
	return level
}

// add counts a stretch, and reports whether the block is complete.
func (f *floor) add(level hal.DBm, s *stretch) bool {
	samples := min(int(s.samples), 8*blockSamples)
	f.counts[int(level-lowestLevel+0.5)] += uint16(samples)
	f.samples += samples
	f.elapsed += s.length
	return f.samples >= blockSamples || f.elapsed >= blockTime && f.samples >= fewestSamples
}

// learn ends a block. While the detector has doubts the floor may only fall.
func (f *floor) learn(doubtful bool) {
	if !f.fixed {
		f.follow(doubtful)
	}
	f.counts, f.samples, f.elapsed = [len(f.counts)]uint16{}, 0, 0
	f.noiseTop = overNoise + height(f.spread)*decibel
	f.edgeSamples = edgeSamples + int32(f.spread)
}

func (f *floor) follow(doubtful bool) {
	estimate, spread := f.estimate()
	f.latest = estimate
	blocks := max(1, f.samples/blockSamples)
	step := estimate.Over(f.level)
	switch {
	case !f.level.Known():
		highest := loudestFloor
		if f.nominal.Known() {
			highest = f.nominal.Plus(overNominal)
		}
		f.restart(min(estimate, highest), 1)
		f.spread = spread
		return
	case step < -nearby-f.spread:
		// Believe it once it has lasted as long as the floor that it contradicts.
		if f.lower += blocks; f.lower >= f.blocks {
			f.restart(estimate, 1)
			f.spread = spread
		}
		return
	case step > nearby || step > 0 && doubtful:
		f.lower = 0
		return
	}
	f.lower, f.blocks = 0, min(f.blocks+blocks, settledBlocks)
	weight := hal.DB(blocks) / hal.DB(max(f.blocks, blocks))
	f.spread += (spread - f.spread) * weight
	if f.blocks < settledBlocks/2 {
		f.level = f.level.Plus(min(step*weight, 1))
		f.anchor = f.level
		return
	}
	f.level = min(f.level.Plus(min(step*weight, risePerBlock*hal.DB(blocks))), f.anchor.Plus(mostDrift))
	f.anchor = min(f.level, f.anchor.Plus(anchorPerHour*hal.DB(f.elapsed.Hours())))
}

// estimate looks only at the block's lowest 12 dB, so that it finds the floor in the gaps of a
// channel that is busy nearly all the time.
func (f *floor) estimate() (hal.DBm, hal.DB) {
	bottom := f.rank(f.samples/64 + 3)
	low := 0
	for _, count := range f.counts[:min(bottom+13, len(f.counts))] {
		low += int(count)
	}
	level := max(bottom, f.rank(low*2/5))
	return f.plausible(hal.DBm(level + lowestLevel)), hal.DB(level - bottom)
}

// rank is the bin that holds the nth lowest sample.
func (f *floor) rank(n int) int {
	for bin, count := range f.counts[:] {
		if n -= int(count); n <= 0 {
			return bin
		}
	}
	return len(f.counts) - 1
}

// outlasted adopts the level of an alarm that has stood for too long to be an event, and reports
// whether it did. This is what keeps a wrong floor from locking the detector up.
func (f *floor) outlasted(over hal.DB, age time.Duration) bool {
	if f.fixed || age < slightRiseLasts || age < anyRiseLasts && f.level.Plus(over).Over(f.anchor) >= slightRise+f.spread {
		return false
	}
	if f.latest.Over(f.level) < 2 {
		return false // the floor is right, and the jammer comes and goes
	}
	anchor := f.anchor
	f.restart(f.latest, settledBlocks)
	if age < anyRiseLasts {
		f.anchor = max(anchor, f.level.Plus(-mostDrift))
	}
	return true
}
