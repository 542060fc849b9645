package spectrum

import (
	"time"

	"github.com/dipper-radio/dipper/hal"
)

// noiseMeter follows the level that a channel keeps between transmissions, jamming included.
// It takes a low quantile of each block of readings, and believes a rise only when two blocks
// agree, so that a busy spell is not mistaken for noise. No detector has a say: carrier sense and
// link margins work the same under all of them.
type noiseMeter struct {
	block time.Duration
	part  int32 // 3 takes the level under which a third of a block's readings lie

	level    hal.DBm
	previous hal.DBm       // the last block's
	quieter  time.Duration // for so long every block has been below the level

	span     time.Duration
	samples  int32
	low, top uint8 // the bins in use
	bins     [bins]int32
}

const (
	bins      = 160
	bottomBin = -150 // dBm; each bin is 1 dB wide

	noiseStep hal.DB = 1.5 // smaller changes are ignored
)

func binOf(level hal.DBm) uint8 { return uint8(min(max(level-bottomBin+0.5, 0), bins-1)) }

// lasting is the blocks after which any fall is believed: one decibel too many shuts the faintest links.
const lasting = 64

// add takes a run of readings, and reports whether the level has changed.
func (m *noiseMeter) add(level hal.DBm, samples int, span time.Duration) bool {
	const minSamples = 3
	bin := binOf(level)
	if m.samples == 0 {
		m.low, m.top = bin, bin
	}
	m.low, m.top = min(m.low, bin), max(m.top, bin)
	count := int32(min(samples, 1<<20))
	m.bins[bin] += count
	m.samples += count
	if m.span += span; m.span < m.block || m.samples < minSamples {
		return false
	}

	bin = m.low
	for below := m.bins[bin]; m.part*below < m.samples; below += m.bins[bin] {
		bin++
	}
	clear(m.bins[m.low : m.top+1])
	latest := hal.DBm(bin) + bottomBin
	if span >= 2*m.block {
		m.previous = latest
	}
	agreed := min(latest, m.previous)
	if m.quieter += m.span; m.level.Over(latest) < 1 {
		m.quieter = 0
	}
	m.previous, m.span, m.samples = latest, 0, 0
	if change := agreed.Over(m.level); max(change, -change) < noiseStep && m.quieter < lasting*m.block {
		return false
	}
	m.level, m.quieter = agreed, 0
	return true
}
