// Package plan reads the plan of a field trial: a scenario with a timeline. It divides the plan into
// each node's part, and forecasts its airtime in the simulator.
package plan

import (
	"bytes"
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/dipper-radio/dipper/agent/config"
	"github.com/dipper-radio/dipper/agent/config/yamldoc"
	part "github.com/dipper-radio/dipper/agent/plan"
	"github.com/dipper-radio/dipper/configs"
	"github.com/dipper-radio/dipper/sim/scenario"
)

// Limits that keep a node's part within one command.
const (
	maxSteps = 200
	maxFlows = 50 // in one stage
	maxText  = 200
)

// Plan is a checked plan.
type Plan struct {
	scenario.Scenario `yaml:",inline"`
	Timeline          []Step `yaml:"timeline"`

	stages []stage
}

// Step is what changes at one time. Whatever it leaves out stays as it was.
type Step struct {
	Source *yamldoc.Value `yaml:",source"`
	At     time.Duration  `yaml:"at,required" range:"0s..366d"`

	Phase      string `yaml:"phase"`
	Mark       string `yaml:"mark"`
	RealJammer string `yaml:"real_jammer" oneof:"on off"`

	Routing string          `yaml:"routing"`
	Policy  string          `yaml:"policy"`
	Flows   []scenario.Flow `yaml:"flows"` // in place of all earlier ones
}

// stage is the scenario that holds from one time on.
type stage struct {
	at       time.Duration
	methods  part.Methods
	scenario *scenario.Scenario
}

// Load reads a file, or else the built-in plan of that name. Overrides have the form a.b.0.c=VALUE.
func Load(name string, overrides []string) (*Plan, error) {
	text, err := scenario.Find(configs.Plan, name)
	if err != nil {
		return nil, err
	}
	return Parse(name, text, overrides)
}

// Parse is [Load] for text that is already in memory.
func Parse(name string, text []byte, overrides []string) (*Plan, error) {
	document, err := yamldoc.Parse(name, text, overrides)
	if err != nil {
		return nil, err
	}
	p := new(Plan)
	if err := document.Decode(p); err != nil {
		return nil, err
	}
	if err := p.Complete(name); err != nil {
		return nil, err
	}
	for _, check := range []func() error{p.checkSite, p.checkSteps, p.makeStages} {
		if err := check(); err != nil {
			return nil, err
		}
	}
	return p, nil
}

// checkSite refuses what a scenario may have, but real nodes cannot act out.
func (p *Plan) checkSite() error {
	const simulated = "only the simulator has this"
	for _, c := range []struct {
		found                bool
		key, problem, remedy string
	}{
		{p.Nodes.Count > 0, "nodes.count", "a trial's nodes do not stand at random", "give their list, with ids and positions"},
		{p.Nodes.Mobility.Brownian > 0, "nodes.mobility", simulated, "leave it out"},
		{p.Eavesdroppers.Count > 0, "eavesdroppers", simulated, "leave it out"},
		{p.ForeignLinks.Count > 0, "foreign_links", simulated, "leave it out"},
		{len(p.Vampires) > 0, "vampires", simulated, "leave it out"},
		{p.Node.Radio.Chip == config.Ideal, "node.radio.chip", simulated, "name the nodes' real chip"},
	} {
		if c.found {
			return p.Source.Blame(c.key, c.problem, c.remedy)
		}
	}
	for i, j := range p.Jammers {
		if j.Kind != scenario.Constant && j.Kind != scenario.Pulse && j.Kind != scenario.Sweep {
			return p.Source.Blame(fmt.Sprintf("jammers.%d.kind", i), fmt.Sprintf("a node cannot imagine a %s jammer by itself", j.Kind), "use constant, pulse or sweep")
		}
	}
	var usual config.Settings
	usual.SetDefaults()
	usual.Radio, usual.Routing, usual.Policy = p.Node.Radio, p.Node.Routing, p.Node.Policy
	if !bytes.Equal(yamldoc.Marshal(&usual), yamldoc.Marshal(&p.Node)) {
		return p.Source.Blame("node", "a plan describes the radio and sets routing and policy, and no more", "put the other keys in each node's own file")
	}
	return nil
}

func (p *Plan) checkSteps() error {
	if len(p.Timeline) > maxSteps {
		return p.Source.Blame("timeline", fmt.Sprintf("there are more than %d steps", maxSteps), "split the trial in two")
	}
	for i, step := range p.Timeline {
		switch {
		case step.At >= p.Duration:
			return step.Source.Blame("at", fmt.Sprintf("the trial ends at %v", p.Duration), "move the step or lengthen duration")
		case i > 0 && step.At < p.Timeline[i-1].At:
			return step.Source.Blame("at", "this step comes before the one above it", "list the steps in order, with times counted from the start")
		case len(step.Source.Keys()) == 1:
			return step.Source.Blame("", "this step does nothing", "add phase, mark, real_jammer, routing, policy or flows")
		}
		for key, text := range map[string]string{"phase": step.Phase, "mark": step.Mark} {
			if len([]rune(text)) > maxText || strings.ContainsFunc(text, unicode.IsControl) {
				return step.Source.Blame(key, "this is not one short line", fmt.Sprintf("use at most %d characters", maxText))
			}
		}
	}
	return nil
}

// makeStages treats the top of the file as a first step.
func (p *Plan) makeStages() error {
	first := stage{scenario: &p.Scenario}
	if p.Node.Source.Get("routing") != nil {
		first.methods.Routing = p.Node.Routing
	}
	if p.Node.Source.Get("policy") != nil {
		first.methods.Policy = p.Node.Policy
	}
	if err := first.check(p.Node.Source); err != nil {
		return err
	}
	p.stages = []stage{first}
	for _, step := range p.Timeline {
		if step.Routing == "" && step.Policy == "" && step.Source.Get("flows") == nil {
			continue
		}
		last := &p.stages[len(p.stages)-1]
		next, err := last.after(step)
		switch {
		case err != nil:
			return err
		case next.at == last.at:
			*last = next
		default:
			p.stages = append(p.stages, next)
		}
	}
	return nil
}

func (s stage) after(step Step) (_ stage, err error) {
	s.at, s.scenario = step.At, new(*s.scenario)
	if step.Source.Get("flows") != nil {
		if s.scenario, err = s.scenario.WithFlows(step.Source, step.Flows); err != nil {
			return s, err
		}
	}
	node := &s.scenario.Node
	if step.Routing != "" {
		s.methods.Routing, node.Routing = step.Routing, step.Routing
	}
	if step.Policy != "" {
		s.methods.Policy, node.Policy = step.Policy, step.Policy
	}
	return s, s.check(step.Source)
}

// check blames the section that chose the stage's methods.
func (s stage) check(section *yamldoc.Value) error {
	node := s.scenario.Node
	node.Source = section
	if node.Routing == config.OracleRouting {
		return section.Blame("routing", "only the simulator can route by oracle", "choose another method")
	}
	total := 0
	for i, flow := range s.scenario.Flows {
		if total += max(1, flow.Random); total > maxFlows {
			return s.scenario.Source.Blame("flows", fmt.Sprintf("there are more than %d flows at once", maxFlows), "use fewer, and send more often on each")
		}
		if flow.Every < part.MinEvery {
			return s.scenario.Source.Blame(fmt.Sprintf("flows.%d.every", i), "no real node can send so often", fmt.Sprintf("use at least %v", part.MinEvery))
		}
	}
	_, err := node.Template()
	return err
}
