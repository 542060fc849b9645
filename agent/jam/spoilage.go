package jam

import "github.com/dipper-radio/dipper/hal"

type spoilage struct {
	raised bool
	height hal.DB
}

func newSpoilage(*Env) spoilage            { return spoilage{} }
func (*spoilage) add(*stretch, bool, bool) {}
func (*spoilage) observe(Frame, bool)      {}
func (*spoilage) duty() float64            { return 0 }
