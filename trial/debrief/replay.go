package debrief

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/dipper-radio/dipper/agent/config"
	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/sim/scenario"
	"github.com/dipper-radio/dipper/trial/locate"
)

// flow is the test traffic that one node offered to another.
type flow struct {
	last   time.Duration
	pauses []time.Duration
	bytes  int
}

func (r *reader) noteOffer(at time.Duration, e *event.Offered) {
	key := pair{e.Origin, e.To}
	if f := r.flows[key]; f != nil {
		f.last, f.pauses = at, append(f.pauses, at-f.last)
	} else {
		r.flows[key] = &flow{last: at, bytes: e.Bytes}
	}
}

// every is the mean pause, without those in which the flow was off.
func (f *flow) every(length time.Duration) time.Duration {
	if len(f.pauses) == 0 {
		return length
	}
	slices.Sort(f.pauses)
	usual, pause := f.pauses[len(f.pauses)*9/10], mean{}
	for _, p := range f.pauses {
		if p <= 2*usual {
			pause.add(p.Seconds())
		}
	}
	return max(time.Millisecond, valueOf[Seconds](pause).Duration())
}

const replayHeading = `# This scenario replays a site: its positions, fitted path loss, traffic and jammers.
# Each seed draws the shadowing of every link afresh.
`

// Replay returns the text of a scenario that plays the run again in the simulator, or says why
// there can be none.
func (d *Debrief) Replay() ([]byte, error) {
	template := d.template()
	if template == nil {
		return nil, errors.New("the record does not hold the radio's settings; name a node's file with --node")
	}
	s := *d.site
	s.Name, s.Duration, s.Warmup = d.Title+"-replay", d.Length.Duration(), min(d.Warmup, d.Length/2).Duration()
	s.Nodes, s.Flows, s.Jammers = scenario.Nodes{Mobility: s.Nodes.Mobility}, nil, nil
	placed := map[frame.NodeID]bool{}
	for _, n := range d.Nodes {
		if n.Position != nil && n.Radio != "" {
			s.Nodes.List, placed[n.ID] = append(s.Nodes.List, scenario.Place{ID: n.ID, At: *n.Position}), true
		}
	}
	if len(s.Nodes.List) < 2 {
		return nil, errors.New("fewer than two nodes have a position")
	}
	if m := d.PathLoss; m != nil {
		sent := template.Capabilities.Power.Plus(template.Emission.AmplifierGain + 2*template.Emission.AntennaGain)
		s.Area.PathLoss = scenario.PathLoss{Exponent: math.Round(m.Exponent*1000) / 1000, At1m: hundredths(sent.Over(m.At1m))}
		s.Area.Shadowing = hundredths(m.Shadowing)
	}
	for _, key := range slices.SortedFunc(maps.Keys(d.flows), pair.compare) {
		if f := d.flows[key]; placed[key.from] && placed[key.to] {
			s.Flows = append(s.Flows, scenario.Flow{From: key.from, To: key.to, Every: f.every(s.Duration), Bytes: max(1, f.bytes)})
		}
	}
	s.Jammers = d.replayedJammers(template)
	text := append([]byte(replayHeading), s.YAML()...)
	_, err := scenario.Parse("the replay", text, nil)
	return text, err
}

func hundredths[T ~float64](value T) T { return T(math.Round(float64(value)*100) / 100) }

// replayedJammers takes those of the scenario as they were switched and moved. Any other stands
// where it was marked or located, with the power that explains the nodes' levels.
func (d *Debrief) replayedJammers(template *config.Template) (jammers []scenario.Jammer) {
	var specs []scenario.Jammer
	for _, j := range d.site.Jammers {
		specs = append(specs, slices.Repeat([]scenario.Jammer{j}, max(1, j.Count))...)
	}
	specified := func(s Stint) bool { return s.Jammer > 0 && s.Jammer <= len(specs) && s.Position != nil }
	add := func(j scenario.Jammer, at hal.Position, from, to Seconds) {
		j.Count, j.At, j.Start, j.Stop = 1, &at, from.Duration(), to.Duration()
		if j.Start >= j.Stop {
			return
		}
		if to == d.Length {
			j.Stop = 0
		}
		jammers = append(jammers, j)
	}
	for _, s := range d.Stints {
		if specified(s) {
			add(specs[s.Jammer-1], *s.Position, s.From, s.To)
		}
	}
	replayed := map[Stint]bool{}
	for _, s := range d.Sightings {
		// A known jammer may show as two hills.
		explained := s.Truth == nil && slices.ContainsFunc(d.onDuring((s.From+s.To)/2), specified)
		if d.PathLoss == nil || explained || s.Truth != nil && (specified(*s.Truth) || replayed[*s.Truth]) {
			continue
		}
		at := hal.Position{X: hundredths(s.At.X), Y: hundredths(s.At.Y)}
		if s.Miss() != nil {
			at = *s.Truth.Position
		}
		if s.Truth != nil {
			s.From, s.To, replayed[*s.Truth] = s.Truth.From, s.Truth.To, true
		}
		var j scenario.Jammer
		j.SetDefaults()
		j.Kind, j.Power = scenario.Constant, hundredths(d.powerOf(s, at, template))
		add(j, at, s.From, s.To)
	}
	return jammers
}

// powerOf is the median of what the nearest nodes' levels imply. The loudest would be those that
// shadowing favours.
func (d *Debrief) powerOf(s Sighting, at hal.Position, template *config.Template) hal.DBm {
	// The fitted levels are those of a node, which sends through its antenna's gain.
	radiated := template.Capabilities.Power.Plus(template.Emission.AmplifierGain + template.Emission.AntennaGain)
	const nearest = 12
	byDistance := func(a, b locate.Reading) int { return cmp.Compare(at.Distance(a.At), at.Distance(b.At)) }
	var powers []hal.DBm
	for _, r := range slices.SortedFunc(slices.Values(s.readings), byDistance) {
		if (r.Jammed || !r.Below) && len(powers) < nearest {
			powers = append(powers, radiated.Plus(r.Level.Over(d.PathLoss.Level(at.Distance(r.At)))))
		}
	}
	slices.Sort(powers)
	return powers[len(powers)/2]
}
