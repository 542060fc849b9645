package debrief

import (
	"math"
	"slices"
	"time"

	"github.com/dipper-radio/dipper/agent/config"
	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/trial/locate"
)

// Node is what one node did during the run.
type Node struct {
	ID       frame.NodeID  `json:"id"`
	Radio    event.Radio   `json:"radio,omitempty"`    // absent if it never reported
	Position *hal.Position `json:"position,omitempty"` // the last
	Alarms   int           `json:"alarms"`

	FramesSent  uint64   `json:"frames_sent"`
	Airtime     Seconds  `json:"airtime_s"`
	BusiestHour Seconds  `json:"busiest_hour_s"`             // the most airtime in any hour
	Allowance   *Seconds `json:"hour_allowance_s,omitempty"` // absent if unlimited or unknown

	seen     *locate.Node
	boot     event.Boot
	counters event.Counters
	counted  time.Duration // when, since the boot
	frames   float64
	hour     []spending
	inHour   Seconds
	jammed   bool
	late     bool // it lost its place in the plan
}

type spending struct {
	at      time.Duration
	airtime Seconds
}

// account spreads what a node has sent since its last stats evenly over that time, and keeps the
// part that falls within the run.
func (r *reader) account(at time.Duration, n *Node, mono time.Duration, now event.Counters) {
	period, before := max(mono-n.counted, time.Millisecond), n.counters
	n.counters, n.counted = now, mono
	from, to := max(at-period, 0), min(at, r.end)
	if from >= to || now.FramesSent < before.FramesSent {
		return
	}
	share := float64(to-from) / float64(period)
	airtime, control := Seconds(share*(now.Airtime-before.Airtime)), Seconds(share*(now.ControlAirtime-before.ControlAirtime))
	r.collector.Spent((from+to)/2, time.Duration((airtime-control)*Seconds(time.Second)), false)
	r.collector.Spent((from+to)/2, time.Duration(control*Seconds(time.Second)), true)
	n.frames += share * float64(now.FramesSent-before.FramesSent)
	n.Airtime += airtime

	// After a long gap in the record, only an hour's part of the total belongs to one hour.
	airtime *= min(1, seconds(time.Hour)/seconds(to-from))
	n.hour, n.inHour = append(n.hour, spending{from, airtime}), n.inHour+airtime
	for len(n.hour) > 1 && n.hour[0].at < to-time.Hour {
		n.hour, n.inHour = n.hour[1:], n.inHour-n.hour[0].airtime
	}
	n.BusiestHour = max(n.BusiestHour, n.inHour)
}

func (r *reader) closeNodes() {
	allowance := hourlyAllowance(r.template())
	for _, n := range r.Nodes {
		n.Position, n.FramesSent, n.Allowance = n.seen.Position, uint64(math.Round(n.frames)), allowance
		for from, to := range r.collector.Alarms(n.ID) {
			if to > 0 && from < r.end {
				n.Alarms++
			}
		}
	}
}

// template is nil if the nodes' settings are unknown.
func (d *Debrief) template() *config.Template {
	if d.site == nil {
		return nil
	}
	// Only the radio matters, and the methods may be those of another build.
	var settings config.Settings
	settings.SetDefaults()
	settings.Radio = d.site.Node.Radio
	template, err := settings.Template()
	if err != nil {
		return nil
	}
	return template
}

// hourlyAllowance adds up the bands that the channels lie in.
func hourlyAllowance(t *config.Template) *Seconds {
	if t == nil {
		return nil
	}
	duty := 0.0
	for _, band := range t.Region.Bands {
		if slices.ContainsFunc(t.Emission.Channels, func(c hal.Hertz) bool { return band.Low <= c && c <= band.High }) {
			duty += band.Duty
		}
	}
	if duty == 0 || duty >= 1 {
		return nil
	}
	return new(Seconds(duty) * seconds(time.Hour))
}
