package jam

import "time"

// steps notes when the level last moved from one plateau to another, as it does when a frame
// with a constant envelope starts or ends.
type steps struct {
	frame     time.Duration // the longest that one frame holds a plateau; zero turns this off
	at        time.Duration
	plateau   height
	candidate height
	held      time.Duration
}

func (p *steps) add(s *stretch) {
	if apart(s.over, p.candidate, decibel) {
		// A stray spike costs time, but does not end the plateau.
		if p.held -= 20 * s.length; p.held > 0 {
			return
		}
		p.candidate, p.held = s.over, 0
	}
	if p.held += s.length; p.held < plateauTime {
		return
	}
	if apart(p.candidate, p.plateau, decibel) && s.period < plateauTime {
		// The step up from the floor starts a chain, and may show late under busy noise.
		if p.plateau > decibel {
			p.at = s.end - p.held + plateauTime
		}
		p.plateau = p.candidate
	}
	p.held = plateauTime
}

func apart(a, b, tolerance height) bool { return max(a-b, b-a) > tolerance }
