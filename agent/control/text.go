package control

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"text/tabwriter"
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/hal"
)

// WriteText lays the status out for people.
func (s *Status) WriteText(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	row := func(format string, values ...any) { fmt.Fprintf(table, format+"\n", values...) }
	m := &s.Mesh

	row("Node\t%d of %s, up %v", s.Node, s.Network, time.Duration(s.Uptime)*time.Second)
	row("Radio\t%s", s.Radio.text())
	if s.Radio.Fault != "" {
		row("Radio fault\t%s", s.Radio.Fault)
	}
	row("Channel\t%v, %s, noise %s, floor %s", m.Frequency, m.State, levelText(m.Noise), levelText(m.Floor))
	left := "no limit"
	if m.AirtimeLeft != nil {
		left = fmt.Sprintf("%.2fs left", *m.AirtimeLeft)
	}
	row("Airtime\t%s, %.2fs used", left, m.Airtime)
	if m.Position != nil {
		row("Position\t[%v, %v]", m.Position.X, m.Position.Y)
	}
	if m.Battery != nil {
		row("Battery\t%.0f%%", 100**m.Battery)
	}
	if len(m.Accused) > 0 {
		row("Accused\t%v", m.Accused)
	}
	row("Frames\t%d sent, %d heard, %d unanswered, %d damaged, %d unauthentic, %d replayed",
		m.FramesSent, m.FramesHeard, m.Unanswered, m.Damaged, m.Unauthentic, m.Replayed)
	row("Messages\t%d sending, %d unread", s.Messages.Sending, s.Messages.Unread)
	row("Broker\t%s", s.Backhaul.text())
	if s.DiskFault != "" {
		row("Disk fault\t%s", s.DiskFault)
	}

	if len(m.Links) == 0 {
		row("\nNo neighbours.")
	} else {
		row("\nNEIGHBOUR\tLEVEL\tIN\tOUT\tCHANNEL")
	}
	for _, l := range slices.SortedFunc(slices.Values(m.Links), func(a, b event.Link) int { return cmp.Compare(a.Neighbor, b.Neighbor) }) {
		channel := "-"
		if l.Jammed {
			channel = "jammed"
		}
		row("%d\t%s\t%.0f%%\t%.0f%%\t%s", l.Neighbor, levelText(l.Level), 100*l.In, 100*l.Out, channel)
	}

	if len(m.Routes) > 0 {
		row("\nROUTE TO\tVIA\tCOST")
	}
	for _, r := range slices.SortedFunc(slices.Values(m.Routes), func(a, b event.Route) int { return cmp.Compare(a.To, b.To) }) {
		if r.Via == frame.Nobody {
			row("%d\tnone\t-", r.To)
		} else {
			row("%d\t%d\t%.2f", r.To, r.Via, r.Cost)
		}
	}
	return table.Flush()
}

func levelText(level *hal.DBm) string {
	if level == nil {
		return "unknown"
	}
	return level.String()
}

func (r *Radio) text() string {
	rate := r.Bitrate.String()
	if r.Modem == hal.LoRa {
		rate = "SF" + strconv.Itoa(r.SF) + " " + r.Bandwidth.String()
	}
	return fmt.Sprintf("%s %s, %s %s, %v, %s", r.Kind, r.Chip, r.Modem, rate, r.Power, r.Region)
}

func (b *Backhaul) text() string {
	if b.Broker == "" {
		return "none"
	}
	text := b.Broker + ", connected"
	if !b.Connected {
		text = b.Broker + ", offline (" + b.Fault + ")"
	}
	return fmt.Sprintf("%s, %d bytes unsent, %d events lost", text, b.Unsent, b.Lost)
}
