package metrics

import (
	"slices"
	"time"

	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/hal"
)

// dutyAudit checks transmissions against the letter of a region's rules. It shares no logic with
// [hal.Limiter], whose work it judges.
type dutyAudit struct {
	bands   []hal.Band
	windows map[transmitter]*window
}

type transmitter struct {
	node frame.NodeID
	band int
}

// window is the transmissions of the last hour.
type window struct {
	sent  []span
	total time.Duration
}

func newDutyAudit(region hal.Region) dutyAudit {
	return dutyAudit{region.Bands, map[transmitter]*window{}}
}

// breaks reports whether a transmission is out of band or too long, or ends an hour with too much.
func (d *dutyAudit) breaks(at time.Duration, node frame.NodeID, channel hal.Hertz, airtime time.Duration) bool {
	index := slices.IndexFunc(d.bands, func(b hal.Band) bool { return b.Low <= channel && channel <= b.High })
	if index < 0 {
		return len(d.bands) > 0
	}
	band := &d.bands[index]
	tooLong := band.Dwell > 0 && airtime > band.Dwell
	if band.Duty >= 1 {
		return tooLong
	}
	w := d.windows[transmitter{node, index}]
	if w == nil {
		w = &window{}
		d.windows[transmitter{node, index}] = w
	}
	return w.add(span{at, at + airtime}) > time.Duration(band.Duty*float64(time.Hour)) || tooLong
}

// add returns the airtime in the hour that ends with a transmission.
func (w *window) add(s span) time.Duration {
	w.sent, w.total = append(w.sent, s), w.total+s.to-s.from
	opening := s.to - time.Hour
	for w.sent[0].to <= opening {
		w.total -= w.sent[0].to - w.sent[0].from
		w.sent = w.sent[1:]
	}
	return w.total - max(0, opening-w.sent[0].from)
}
