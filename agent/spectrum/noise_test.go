package spectrum

import (
	"testing"
	"time"

	"github.com/dipper-radio/dipper/hal"
)

func TestASmallFallInNoiseIsBelievedOnlyIfItLasts(t *testing.T) {
	const block = 50 * time.Millisecond
	m := noiseMeter{block: block, part: 3, level: -89, previous: -89}
	hear := func(level hal.DBm, blocks int) {
		for range blocks {
			m.add(level, 25, block)
		}
	}
	for range 4 {
		hear(-90, lasting/2)
		hear(-89, 1)
	}
	if m.level != -89 {
		t.Errorf("wavering readings moved the level to %v", m.level)
	}
	if hear(-90, lasting); m.level != -90 {
		t.Errorf("the level stays at %v", m.level)
	}
}
