package jam

import (
	"time"

	"github.com/dipper-radio/dipper/hal"
)

type spoilage struct {
	raised bool
	height height
	share  float64
}

func newSpoilage(*hal.Profile) spoilage               { return spoilage{} }
func (*spoilage) age(time.Duration)                   {}
func (*spoilage) observe(Frame, *load, time.Duration) {}
