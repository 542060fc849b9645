package jam

import "github.com/dipper-radio/dipper/agent/method"

func init() {
	method.Register(&Detectors, "adaptive", method.None{}, func(_ method.None, env Env) Detector { return NewAdaptive(env) })
}

// NewAdaptive builds the detector that needs no settings.
func NewAdaptive(env Env) Detector {
	return NewThreshold(ThresholdSettings{Margin: 8, Window: 256}, env)
}
