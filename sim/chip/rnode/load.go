package rnode

import "time"

// BandSlots is the width of each band of back-offs.
const BandSlots = 15

const binTime = 7500 * time.Millisecond

// Load is the firmware's account of its own recent airtime, by which it lengthens its back-off.
// Times count from any fixed start. Its zero value is ready.
type Load struct {
	bin               time.Duration // the start of the current one
	current, previous time.Duration
}

func (l *Load) roll(now time.Duration) {
	switch bin := now.Truncate(binTime); bin {
	case l.bin:
	case l.bin + binTime:
		*l = Load{bin: bin, previous: l.current}
	default:
		*l = Load{bin: bin}
	}
}

// Spend counts a packet that has just ended.
func (l *Load) Spend(now, airtime time.Duration) {
	l.roll(now)
	l.current += airtime
}

func (l *Load) share(now time.Duration) float64 {
	l.roll(now)
	return float64(l.current+l.previous) / float64(2*binTime)
}

// Band is how many times [BandSlots] are added to a back-off, from 0 to 3.
func (l *Load) Band(now time.Duration) int {
	if percent := int(100 * l.share(now)); percent > 7 {
		return min(1+(percent-7)*2/(85-7), 3)
	}
	return 0
}
