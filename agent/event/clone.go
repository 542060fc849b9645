package event

import "slices"

// Clone returns stats that stay as they are when the node reuses its own.
func (s *Stats) Clone() Stats {
	clone := *s
	clone.Noise, clone.Floor = copyOf(s.Noise), copyOf(s.Floor)
	clone.AirtimeLeft, clone.Position = copyOf(s.AirtimeLeft), copyOf(s.Position)
	clone.Battery, clone.Accused = copyOf(s.Battery), slices.Clone(s.Accused)
	clone.Links, clone.Routes = slices.Clone(s.Links), slices.Clone(s.Routes)
	for i := range clone.Links {
		clone.Links[i].Level = copyOf(clone.Links[i].Level)
	}
	return clone
}

func copyOf[T any](p *T) *T {
	if p == nil {
		return nil
	}
	return new(*p)
}
