package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/dipper-radio/dipper/agent/config"
	"github.com/dipper-radio/dipper/agent/input"
	"github.com/dipper-radio/dipper/sim"
	"github.com/dipper-radio/dipper/sim/metrics"
	"github.com/dipper-radio/dipper/sim/scenario"
	"github.com/dipper-radio/dipper/sim/testbed"
	"github.com/dipper-radio/dipper/trial/rehearsal"
)

const demoScenario = "demo"

func init() { commands = append(commands, newTestbedCommand) }

type testbedFlags struct {
	*venue
	overrides    *[]string
	capture      *string
	asJSON       *bool
	agent        string
	seed         uint64
	length, wait time.Duration
}

func newTestbedCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "testbed [SCENARIO]",
		Short: "Run a scenario in real time, with broker, store and dashboard",
		Long: `Run a scenario in real time, with broker, store and dashboard. Its nodes are simulated,
emulated in agent processes of their own, or real. With no scenario it is the demo.`,
		Example: `  dipper testbed
  dipper testbed holes --for 5m --set warmup=30s --set jammers.0.start=2m
  dipper testbed europe --set 'nodes.real=[1, 2]' --keys fleet --listen 0.0.0.0`,
		Args: cobra.MaximumNArgs(1),
	}
	f := &testbedFlags{venue: addVenueFlags(cmd), overrides: addSetFlag(cmd), capture: addCaptureFlag(cmd), asJSON: addJSONFlag(cmd)}
	cmd.Flags().Uint64Var(&f.seed, "seed", 1, "the seed for placement, shadowing, flows and attackers")
	cmd.Flags().DurationVar(&f.length, "for", 0, "how long flows run (default the scenario's duration)")
	cmd.Flags().DurationVar(&f.wait, "wait", 2*time.Minute, "how long to wait for real nodes before starting without them")
	cmd.Flags().StringVar(&f.agent, "agent", "", "run emulated nodes with `PROGRAM`, such as another build of dipper (default this one)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if cmd.Flags().Changed("for") && f.length < time.Millisecond {
			return &input.Error{File: "--for", Problem: "the run would be over before it began", Remedy: "give a length such as 60s"}
		}
		if err := f.findAgent(); err != nil {
			return err
		}
		s, err := f.load(append(args, demoScenario)[0], cmd.ErrOrStderr())
		if err != nil {
			return err
		}
		result, err := f.run(cmd.Context(), s, cmd.ErrOrStderr())
		if result == nil {
			return err
		}
		return errors.Join(err, f.print(cmd.OutOrStdout(), result))
	}
	return cmd
}

// load applies --for. A run too short for the scenario's warm-up is measured whole.
func (f *testbedFlags) load(name string, notes io.Writer) (*scenario.Scenario, error) {
	if f.length == 0 {
		return scenario.Load(name, *f.overrides)
	}
	overrides := slices.Concat(*f.overrides, []string{"duration=" + f.length.String()})
	s, err := scenario.Load(name, overrides)
	if err == nil {
		return s, nil
	}
	if s, errWhole := scenario.Load(name, append(overrides, "warmup=0s")); errWhole == nil {
		fmt.Fprintf(notes, "The warm-up is no shorter than %v, so the results cover the whole run.\n", f.length)
		return s, nil
	}
	return nil, err
}

var notInTopics = regexp.MustCompile(`[^A-Za-z0-9_-]+`)

// networkOf keeps a testbed's topics apart from a real network's, unless it includes that network.
func networkOf(s *scenario.Scenario) string {
	const longest = 64
	if len(s.Nodes.Real) > 0 {
		return config.DefaultNetwork
	}
	name := notInTopics.ReplaceAllString(s.Name, "-")
	return name[:min(len(name), longest)]
}

// run returns a nil result if the run never started.
func (f *testbedFlags) run(ctx context.Context, s *scenario.Scenario, story io.Writer) (_ *testbed.Result, err error) {
	settings, err := f.settings(networkOf(s))
	if err != nil {
		return nil, err
	}
	o := rehearsal.Options{
		Seed: f.seed, Network: settings.Network, Wait: f.wait, Story: story, Agent: f.supervisedAgent,
		Log: slog.New(slog.NewTextHandler(story, &slog.HandlerOptions{Level: slog.LevelWarn})),
	}
	if err := f.readKeys(s, &o); err != nil {
		return nil, err
	}
	experiment, err := testbed.Prepare(s)
	if err != nil {
		return nil, err
	}
	if o.Browsers, err = f.listenForDashboard(); err != nil {
		return nil, err
	}
	defer o.Browsers.Close()
	f.awaited = len(s.Nodes.Real) > 0
	if err := f.checkBrokerPort(); err != nil {
		return nil, err
	}
	if o.Air, err = f.listenForAir(); err != nil {
		return nil, err
	}
	defer o.Air.Close()
	if o.Dir, err = makeRunDir(f.out, s.Name); err != nil {
		return nil, err
	}
	var stopBroker func() error
	if o.Broker, stopBroker, err = f.openBroker(settings.MQTT, o.Key, o.Dir); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, stopBroker(), os.RemoveAll(filepath.Join(o.Dir, brokerDir))) }()
	if *f.capture != "" {
		if o.Capture, err = sim.NewCapture(*f.capture, experiment); err != nil {
			return nil, err
		}
	}

	fmt.Fprintf(story, "Results    %s\nBroker     %s, under dipper/%s/\n", o.Dir, o.Broker, o.Network)
	if f.awaited {
		fmt.Fprintf(story, "Channel    %s, for the key %s\n", o.Air.Addr(), config.Fingerprint(o.Key))
	}
	return rehearsal.Run(ctx, experiment, o)
}

func (f *testbedFlags) readKeys(s *scenario.Scenario, o *rehearsal.Options) (err error) {
	switch {
	case f.keys == "" && len(s.Nodes.Real) > 0:
		return s.Source.Blame("nodes.real", "real nodes share their network's keys with the testbed", "add --keys with the directory that 'dipper init' wrote")
	case f.keys == "":
		o.Key = config.NewNetworkKey()
		return nil
	}
	o.KeyFile = filepath.Join(f.keys, config.NetworkKeyFile)
	o.Key, err = config.ReadNetworkKey(o.KeyFile)
	if err == nil && len(s.Nodes.Real) > 0 {
		o.Operator, err = config.ReadOperatorKey(filepath.Join(f.keys, config.OperatorKeyFile))
	}
	return err
}

func (f *testbedFlags) findAgent() (err error) {
	if f.agent == "" {
		f.agent, err = os.Executable()
	} else if _, err = exec.LookPath(f.agent); err != nil {
		err = &input.Error{File: "--agent", Problem: err.Error(), Remedy: "name a build of dipper, or a script that runs one"}
	}
	return err
}

func (f *testbedFlags) supervisedAgent(nodeFile string) *exec.Cmd {
	cmd := exec.Command(f.agent, "agent", "--supervised", "-c", nodeFile)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // so that Ctrl-C leaves the order of stopping to the testbed
	return cmd
}

func (f *testbedFlags) print(w io.Writer, result *testbed.Result) error {
	summary := metrics.Summarize([]metrics.Run{result.Run})
	if *f.asJSON {
		return printJSON(w, struct {
			metrics.Summary
			Testbed testbed.Fidelity `json:"testbed"`
		}{summary, result.Fidelity})
	}
	fmt.Fprintln(w)
	err := summary.WriteTable(w)
	fmt.Fprintln(w, result.Fidelity)
	return err
}
