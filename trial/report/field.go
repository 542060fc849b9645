package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/sim/figure"
	"github.com/dipper-radio/dipper/sim/metrics"
	"github.com/dipper-radio/dipper/trial/debrief"
)

// originOf says how real a jammer was.
func (run *Run) originOf(s debrief.Stint) string {
	switch {
	case s.Real:
		return "real"
	case run.Kind == Trial || run.Debrief.Count(event.Real) > 0:
		return "virtual"
	default:
		return "simulated"
	}
}

func (run *Run) jammerName(s debrief.Stint) string {
	if s.Real {
		return "real jammer"
	}
	return fmt.Sprint(run.originOf(s), " jammer ", s.Jammer)
}

func (run *Run) phasesTable() table {
	t := table{Title: "Phases", File: "phases.csv", Note: "A packet belongs to the phase in which it was offered. The warm-up is left out.",
		Empty: "The run ended within its warm-up.", Columns: columns("Phase", "phase", "From", "from_s", "To", "to_s",
			"Offered", "offered", "Delivered", "delivered", "Delivery", "delivery",
			"Median latency", "latency_p50_s", "95th percentile", "latency_p95_s", "Nodes jammed", "jammed_share")}
	if clocks := run.clocksByDoubt(); len(clocks) > 0 && run.Kind == Trial && clocks[0].Error != nil {
		t.Note += " A latency spans two nodes' times, each right to " + within(clocks[0].Error).Text + " or better."
	}
	for _, p := range run.Debrief.Phases {
		value := func(name string) *float64 {
			if v, known := p.Metrics[name]; known {
				return &v
			}
			return nil
		}
		jammed := share(value("jammed_share"))
		jammed.Bar = nil
		t.add(text(p.Name), clock(p.From), clock(p.To), optional(value("offered"), "%.0f"), optional(value("delivered"), "%.0f"), share(value("delivery")),
			lapse((*debrief.Seconds)(value("latency_p50_s"))), lapse((*debrief.Seconds)(value("latency_p95_s"))), jammed)
	}
	return t
}

func (run *Run) alarmsTable() table {
	d := run.Debrief
	t := table{Title: "Detection delay", Empty: "No jammer was marked.",
		Note:    "From each mark of a jammer to the nodes' alarms. Alarms that stood before the mark are counted apart.",
		Columns: columns("Jammer", "", "On", "", "Off", "", "Nodes alarmed", "", "Earlier", "", "First", "", "Median", "", "Last", "", "All clear after", "")}
	for i, s := range d.Stints {
		if s.Moved {
			continue
		}
		var delays []debrief.Seconds
		var cleared *debrief.Seconds
		early := 0
		for _, found := range d.Detections {
			if found.Stint != i {
				continue
			}
			if found.Delay < 0 && (found.Error == nil || found.Delay < -*found.Error) {
				early++
			} else {
				delays = append(delays, max(0, found.Delay))
			}
			if found.Cleared != nil && (cleared == nil || *found.Cleared > *cleared) {
				cleared = found.Cleared
			}
		}
		first, median, last, off := blank, blank, blank, blank
		if slices.Sort(delays); len(delays) > 0 {
			first, median, last = lapse(&delays[0]), lapse(&delays[(len(delays)-1)/2]), lapse(&delays[len(delays)-1])
		}
		if d.Off(i) < d.Length {
			off = clock(d.Off(i))
		}
		alarmed := cell{Text: fmt.Sprintf("%d of %d", len(delays), len(d.Nodes)), Number: true, Alert: len(delays)+early == 0}
		t.add(text(run.jammerName(s)), clock(s.From), off, alarmed, count(early), first, median, last, lapse(cleared))
	}
	return t
}

func within(err *debrief.Seconds) cell {
	if err == nil {
		return cell{Text: "unsure", Number: true, Alert: true}
	}
	c := lapse(err)
	c.Text = "± " + c.Text
	return c
}

func (run *Run) detectionsTable() table {
	t := table{Title: "Each node's alarm", File: "detections.csv", Columns: columns("Jammer", "jammer", "On", "on_s", "Node", "node",
		"Delay", "delay_s", "Clear after", "cleared_s", "Node's times", "error_s")}
	for _, found := range run.Debrief.Detections {
		s := run.Debrief.Stints[found.Stint]
		t.add(text(run.jammerName(s)), clock(s.From), count(found.Node), lapse(&found.Delay), lapse(found.Cleared), within(found.Error))
	}
	return t
}

var placeColumns = columns("East", "east_m", "North", "north_m", "Latitude", "lat", "Longitude", "lon")

func (run *Run) place(at *hal.Position) []cell {
	cells := []cell{blank, blank, blank, blank}
	if at != nil {
		cells[0], cells[1] = number(at.X, "%.0f m"), number(at.Y, "%.0f m")
		if origin := run.Debrief.Origin; origin != nil {
			place := origin.Offset(*at)
			cells[2], cells[3] = number(place.Latitude, "%.5f"), number(place.Longitude, "%.5f")
		}
	}
	return cells
}

func (run *Run) sightingsTable() table {
	t := table{Title: "Located jammers", File: "jammers.csv", Empty: "No jammer was located. That takes an alarm, and levels from three nodes with positions.",
		Note: "From the nodes' levels alone. The ellipse is meant to hold the jammer 19 times in 20.",
		Columns: slices.Concat(columns("On the map", "name", "From", "from_s", "To", "to_s"), placeColumns, columns("Long half-axis", "major_m",
			"Short", "minor_m", "", "bearing_deg", "Nodes", "nodes", "Marked as", "marked_as", "Off by", "miss_m"))}
	for i, s := range run.Debrief.Sightings {
		marked := text("not marked").alertIf(true)
		if s.Truth != nil {
			marked = text(run.jammerName(*s.Truth))
		}
		t.add(slices.Concat([]cell{text(sightingName(i)), clock(s.From), clock(s.To)}, run.place(&s.At), []cell{
			number(s.Major, "%.0f m"), number(s.Minor, "%.0f m"), number(s.Bearing, "%.0f°"), count(s.Nodes), marked, optional(s.Miss(), "%.0f m"),
		})...)
	}
	return t
}

func sightingName(i int) string { return fmt.Sprint("J", i+1) }

func (run *Run) nodesTable() table {
	t := table{Title: "Nodes and airtime", File: "nodes.csv",
		Note: "Airtime is what the nodes counted themselves. The allowance is what the band permits in any hour, where it sets a limit.",
		Columns: slices.Concat(columns("Node", "node", "Radio", "radio"), placeColumns, columns("Alarms", "alarms", "Frames sent", "frames_sent", "Airtime", "airtime_s",
			"Duty cycle", "duty", "Busiest hour", "busiest_hour_s", "Of allowance", "allowance_used"))}
	for _, n := range run.Debrief.Nodes {
		part := float64(n.Airtime / run.Debrief.Length)
		duty, used := cell{Text: fmt.Sprintf("%.2f%%", 100*part), Plain: plain(part), Number: true}, blank
		if n.Allowance != nil {
			used = share(new(float64(n.BusiestHour / *n.Allowance))).alertIf(n.BusiestHour > *n.Allowance)
		}
		t.add(slices.Concat([]cell{count(n.ID), text(cmp.Or(n.Radio, "never heard")).alertIf(n.Radio == "")}, run.place(n.Position),
			[]cell{count(n.Alarms), count(n.FramesSent), lapse(&n.Airtime), duty, lapse(&n.BusiestHour), used})...)
	}
	return t
}

// airOf says what carried a link. Only two real radios meet on the real air.
func (run *Run) airOf(link *debrief.Link) string {
	if run.node(link.From).Radio == event.Real && run.node(link.To).Radio == event.Real {
		return "real"
	}
	if run.node(link.From).Radio == "" {
		return "unknown"
	}
	return "simulated"
}

func (run *Run) linksTable() table {
	t := table{Title: "Links", File: "links.csv", Empty: "No node reported a neighbour.",
		Note: "Means of what each receiver reported. The chance that a frame arrives is its own estimate, while it was clear and while it was jammed.",
		Columns: columns("From", "from", "To", "to", "Air", "air", "Distance", "distance_m", "Level", "level_dbm", "Reports", "reports",
			"Chance, clear", "chance_clear", "Chance, jammed", "chance_jammed")}
	for _, l := range run.Debrief.Links {
		t.add(count(l.From), count(l.To), text(run.airOf(l)), optional(l.Distance, "%.0f m"), optional(l.Level, "%.1f dBm"), count(l.Reports), share(l.Clear), share(l.Jammed))
	}
	return t
}

func (run *Run) gapsTable() table {
	t := table{Title: "Gaps in the record", File: "gaps.csv", Empty: "None, among the nodes that reported.",
		Note:    "Missing events may still be on the node. Lost ones met a full outbox. A silent node's record stops early.",
		Columns: columns("Node", "node", "Cause", "cause", "From", "from_s", "To", "to_s", "Events", "events")}
	for _, g := range run.Debrief.Gaps {
		events := blank
		if g.Events > 0 {
			events = count(g.Events)
		}
		t.add(count(g.Node), text(g.Cause), clock(g.From), clock(g.To), events)
	}
	return t
}

func (run *Run) clocksByDoubt() []debrief.Clock {
	doubt := func(c debrief.Clock) debrief.Seconds { return *cmp.Or(c.Error, new(debrief.Seconds(math.Inf(1)))) }
	return slices.SortedStableFunc(slices.Values(run.Debrief.Clocks), func(a, b debrief.Clock) int { return cmp.Compare(doubt(b), doubt(a)) })
}

func (run *Run) clocksTable() table {
	t := table{Title: "How sure the times are", File: "clocks.csv", Note: "One row for each boot, the least sure first. The timeline is the recorder's clock.",
		Columns: columns("Node", "node", "Boot", "boot", "Events", "events", "Placed by", "basis", "Right to", "error_s", "Own clock's jumps", "jumps", "Own clock ahead", "ahead_s")}
	for _, c := range run.clocksByDoubt() {
		t.add(count(c.Node), code(string(c.Boot)), count(c.Events), text(c.Basis), within(c.Error), count(c.Jumps), lapse(&c.Ahead))
	}
	return t
}

func (run *Run) marksTable() table {
	t := table{Title: "Marks", File: "marks.csv", Empty: "None.", Columns: columns("At", "at_s", "Kind", "kind", "Text", "text")}
	for _, m := range run.Debrief.Marks {
		kind := "note"
		if m.Phase {
			kind = "phase"
		}
		t.add(clock(m.At), text(kind), text(m.Text))
	}
	return t
}

// pathLossChart needs a fit.
func (run *Run) pathLossChart() figure.Chart {
	const mostDots = 1500
	samples, model := run.Debrief.Samples, run.Debrief.PathLoss
	dots, line := figure.Series{Name: "links", Dots: true}, figure.Series{Name: "fit"}
	for i := 0; i < len(samples); i += 1 + len(samples)/mostDots {
		dots.X, dots.Y = append(dots.X, max(1, float64(samples[i].Distance))), append(dots.Y, metrics.Estimate{Mean: float64(samples[i].Level), N: 1})
	}
	line.X = []float64{max(1, slices.Min(dots.X)/1.3), slices.Max(dots.X) * 1.3}
	line.Y = figure.Exact(float64(model.Level(hal.Meters(line.X[0]))), float64(model.Level(hal.Meters(line.X[1]))))
	return figure.Chart{Title: "Level (dBm) against distance", X: "distance (m)", LogX: true, FreeY: true, Series: []figure.Series{dots, line}}
}
