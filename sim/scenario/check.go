package scenario

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dipper-radio/dipper/agent/config"
	"github.com/dipper-radio/dipper/agent/config/yamldoc"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/input"
	"github.com/dipper-radio/dipper/hal"
)

// Limits over all the entries of a list.
const (
	MaxFlows   = 100_000
	MaxJammers = 1000
)

// Complete follows the decoding of a file. It checks what no single key can show, and fills in the
// defaults that depend on others.
func (s *Scenario) Complete(file string) error {
	s.Name = cmp.Or(s.Name, strings.TrimSuffix(filepath.Base(file), filepath.Ext(file)))
	if s.Warmup >= s.Duration {
		return s.Source.Blame("warmup", fmt.Sprintf("a warm-up of %v leaves nothing of a run of %v", s.Warmup, s.Duration), "shorten warmup or lengthen duration")
	}
	if len(s.Nodes.Real) > 0 && s.Node.Radio.Slack == 0 {
		s.Node.Radio.Slack = config.TeeSlack
	}
	if err := s.Node.Check(); err != nil {
		return err
	}
	for _, check := range []func() error{s.completeArea, s.completeNodes, s.checkIDs, s.checkFlows, s.completeJammers, s.checkVampires} {
		if err := check(); err != nil {
			return err
		}
	}
	if s.ForeignLinks.Power.Known() {
		return nil
	}
	template, err := s.Node.Template()
	if err == nil {
		s.ForeignLinks.Power = template.Emission.Power
	}
	return err
}

func (s *Scenario) completeArea() error {
	if loss := &s.Area.PathLoss; !loss.At1m.Known() {
		const lightSpeed = 299_792_458 // m/s
		loss.At1m = hal.DB(20 * math.Log10(4*math.Pi*float64(s.Node.Radio.Channels[0])/lightSpeed))
	}
	if s.Area.Noise == nil {
		return nil
	}
	return checkExists(s.Source, "area.noise.recording", s.Area.Noise.Recording)
}

func checkExists(section *yamldoc.Value, key string, path yamldoc.Path) error {
	if _, err := os.Stat(string(path)); err != nil {
		return section.Blame(key, string(path)+": "+input.Unreadable(string(path), err).Problem, "check the path, which starts from the directory of the file that holds it")
	}
	return nil
}

// otherWays lists, for each way of placing nodes, the keys that belong to the others.
var otherWays = map[string][]string{
	"file":  {"list", "count", "disk"},
	"list":  {"file", "scale", "count", "disk"},
	"count": {"file", "scale", "list"},
}

func (s *Scenario) completeNodes() error {
	n, section := &s.Nodes, s.Source.Get("nodes")
	ways := []string{"file", "list", "count"}
	way := slices.IndexFunc(ways, section.Overridden)
	if way < 0 {
		way = slices.IndexFunc(ways, func(key string) bool { return section.Get(key) != nil })
	}
	if way >= 0 {
		if err := section.Exclude(n, otherWays[ways[way]], "nodes."+ways[way], ways[way]); err != nil {
			return err
		}
	}
	switch {
	case n.File != "":
		if err := checkExists(section, "file", n.File); err != nil {
			return err
		}
		list, err := ReadPositions(string(n.File), cmp.Or(n.Scale, 1))
		n.List, n.File, n.Scale = list, "", 0
		return err
	case n.Count > 0 && n.Disk == 0:
		return section.Blame("disk", "the nodes have no area to stand in", "give its radius, like 3.6km")
	case n.Count == 0 && len(n.List) == 0:
		return section.Blame("", "there are no nodes", "give count and disk, a file of positions, or a list")
	default:
		return nil
	}
}

func (s *Scenario) checkIDs() error {
	listed := map[frame.NodeID]bool{}
	for i, id := range s.Nodes.IDs() {
		if listed[id] {
			return s.Source.Blame(fmt.Sprintf("nodes.list.%d.id", i), fmt.Sprintf("two nodes have the id %d", id), "give each its own")
		}
		listed[id] = true
	}
	check := func(id frame.NodeID, key string, index int) error {
		if id == frame.Nobody || listed[id] {
			return nil
		}
		ids := s.Nodes.IDs()
		return s.Source.Blame(fmt.Sprintf(key, index), fmt.Sprintf("there is no node %d", id),
			fmt.Sprintf("name one of the %d nodes, whose ids run from %d to %d", len(ids), slices.Min(ids), slices.Max(ids)))
	}
	for i, flow := range s.Flows {
		if err := cmp.Or(check(flow.From, "flows.%d.from", i), check(flow.To, "flows.%d.to", i)); err != nil {
			return err
		}
	}
	outside := map[frame.NodeID]bool{}
	for i, id := range slices.Concat(s.Nodes.Emulated, s.Nodes.Real) {
		key := "nodes.emulated.%d"
		if i >= len(s.Nodes.Emulated) {
			key, i = "nodes.real.%d", i-len(s.Nodes.Emulated)
		}
		if err := check(id, key, i); err != nil {
			return err
		}
		if outside[id] {
			return s.Source.Blame(fmt.Sprintf(key, i), fmt.Sprintf("node %d is already emulated or real", id), "list it once")
		}
		outside[id] = true
	}
	return nil
}

// WithFlows returns a copy whose flows are those under the key "flows" of another section.
func (s *Scenario) WithFlows(section *yamldoc.Value, flows []Flow) (*Scenario, error) {
	changed := *s
	changed.Source, changed.Flows = section, flows
	return &changed, cmp.Or(changed.checkIDs(), changed.checkFlows())
}

func (s *Scenario) checkFlows() error {
	total, nodes := 0, len(s.Nodes.IDs())
	for i := range s.Flows {
		f, section := &s.Flows[i], s.Source.Get(fmt.Sprintf("flows.%d", i))
		unsuited, choice, deciders := []string{"random", "hops", "endpoints"}, "from and to", []string{"from", "to"}
		if f.Random > 0 && !slices.ContainsFunc(deciders, section.Overridden) {
			unsuited, choice, deciders = deciders, "random", []string{"random"}
		}
		if err := section.Exclude(f, unsuited, choice, deciders...); err != nil {
			return err
		}
		switch total += max(1, f.Random); {
		case f.Random == 0 && (f.From == frame.Nobody || f.To == frame.Nobody):
			return section.Blame("", "the flow lacks an end", "give from and to, or random: N")
		case f.Random == 0 && f.From == f.To:
			return section.Blame("to", "the flow ends where it starts", "name another node")
		case nodes < 2:
			return section.Blame("random", "one node has nobody to send to", "add nodes")
		case f.Bytes > frame.MaxPayload:
			return section.Blame("bytes", fmt.Sprintf("%d bytes do not fit one packet", f.Bytes), fmt.Sprintf("send at most %d, more often", frame.MaxPayload))
		case total > MaxFlows:
			return section.Blame("", fmt.Sprintf("there are more than %d flows", MaxFlows), "use fewer, and send more often on each")
		}
	}
	return nil
}

// kindKeys lists the keys that only some kinds of jammer have.
var kindKeys = map[JammerKind][]string{
	Pulse:    {"period", "duty"},
	Sweep:    {"dwell"},
	Chaser:   {"dwell"},
	Reactive: {"threshold", "delay", "probability"},
	Recorded: {"recording", "rate"},
}

func (s *Scenario) completeJammers() error {
	total := 0
	for i := range s.Jammers {
		j, section := &s.Jammers[i], s.Source.Get(fmt.Sprintf("jammers.%d", i))
		if err := j.complete(section, len(s.Node.Radio.Channels)); err != nil {
			return err
		}
		if total += j.Count; total > MaxJammers {
			return section.Blame("", fmt.Sprintf("there are more than %d jammers", MaxJammers), "use fewer")
		}
	}
	return nil
}

func (j *Jammer) complete(section *yamldoc.Value, channels int) error {
	var unsuited []string
	for _, keys := range kindKeys {
		unsuited = append(unsuited, keys...)
	}
	unsuited = slices.DeleteFunc(unsuited, func(key string) bool { return slices.Contains(kindKeys[j.Kind], key) })
	if err := section.Exclude(j, unsuited, "a "+string(j.Kind)+" jammer", "kind"); err != nil {
		return err
	}
	if j.At != nil && j.Count > 1 {
		if err := section.Exclude(j, []string{"count"}, "at, which places one jammer", "at"); err != nil {
			return err
		}
	}
	j.Count, j.Covers = cmp.Or(j.Count, 1), cmp.Or(j.Covers, channels)
	switch {
	case j.Covers > channels:
		return section.Blame("covers", fmt.Sprintf("the network has only %d of the %d channels", channels, j.Covers), "cover fewer, or leave the key out to cover all")
	case j.Stop != 0 && j.Stop <= j.Start:
		return section.Blame("stop", fmt.Sprintf("the jammer stops at %v but starts at %v", j.Stop, j.Start), "count both from the start of the run")
	}
	switch j.Kind {
	case Pulse:
		j.Period, j.Duty = cmp.Or(j.Period, time.Second), cmp.Or(j.Duty, 0.5)
	case Sweep:
		j.Dwell = cmp.Or(j.Dwell, 2*time.Second)
	case Chaser:
		j.Dwell = cmp.Or(j.Dwell, 10*time.Second)
	case Reactive:
		j.Probability = cmp.Or(j.Probability, 1)
	case Recorded:
		if j.Recording == "" {
			return section.Blame("recording", "a recorded jammer needs a trace", "name a file of levels, such as 'dipper survey' records")
		}
		return checkExists(section, "recording", j.Recording)
	}
	return nil
}

func (s *Scenario) checkVampires() error {
	const rounding = 1e-9
	total := 0.0
	for i, v := range s.Vampires {
		if total += v.Share; total > 1-rounding {
			return s.Source.Blame(fmt.Sprintf("vampires.%d.share", i), "no honest node is left", "keep the shares' sum below 1")
		}
	}
	return nil
}
