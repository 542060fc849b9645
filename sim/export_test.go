package sim

// SetPrefetching overrides whether memory is fetched ahead.
func (w *World) SetPrefetching(on bool) { w.large = on }
