package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/dipper-radio/dipper/agent/config"
	"github.com/dipper-radio/dipper/agent/field"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/input"
	"github.com/dipper-radio/dipper/trial"
	"github.com/dipper-radio/dipper/trial/plan"
	"github.com/dipper-radio/dipper/trial/store"
)

func init() {
	commands = append(commands, newTrialCommand)
	agentServices = append(agentServices, field.Serve)
}

type trialFlags struct {
	*venue
	options      trial.Options
	overrides    *[]string
	asJSON       *bool
	check, force bool
	outboxes     []string
}

func newTrialCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "trial [PLAN]",
		Short: "Record a field trial, and steer it if given a plan",
		Long: `Record every event of a network, and show it on a dashboard. PLAN is a file, or europe for
the built-in one. Nodes get their parts ahead of time, and follow them with or without the
broker. Naming a run's directory again with --out takes it up where it stands.`,
		Example: `  dipper trial europe --check
  dipper trial europe --keys fleet --listen 0.0.0.0 --out field-day
  dipper trial --out field-day --import /media/card/var/lib/dipper`,
		Args: cobra.MaximumNArgs(1),
	}
	f := &trialFlags{venue: addVenueFlags(cmd), overrides: addSetFlag(cmd), asJSON: addJSONFlag(cmd)}
	f.awaited = true
	flags := cmd.Flags()
	flags.BoolVar(&f.check, "check", false, "only show whether the plan's traffic fits the band's airtime")
	flags.BoolVar(&f.force, "force", false, "start a plan that does not fit; nodes still obey the band's limit")
	flags.DurationVar(&f.options.Wait, "wait", 0, "start without the nodes that have not answered after this long (default never)")
	flags.DurationVar(&f.options.Lead, "start-in", 5*time.Second, "how long after the nodes are ready the plan starts")
	flags.DurationVar(&f.options.Length, "for", 0, "how long to record with no plan (default until interrupted)")
	flags.DurationVar(&f.options.Collect, "collect", time.Minute, "how long to wait for nodes' last events")
	flags.BoolVar(&f.options.Finish, "finish", false, "end the run in --out if it has not ended, and collect late events")
	flags.StringArrayVar(&f.outboxes, "import", nil, "add the outbox or state directory at `PATH` to the run in --out; may repeat")
	cmd.MarkFlagsMutuallyExclusive("check", "finish", "import", "for")
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return f.run(cmd, args) }
	return cmd
}

func (f *trialFlags) checkUsage(planned bool) error {
	o := &f.options
	switch {
	case min(o.Wait, o.Lead, o.Length, o.Collect) < 0:
		return &input.Error{Problem: "a time is negative", Remedy: "give one such as 30s"}
	case !planned && (f.check || len(*f.overrides) > 0):
		return &input.Error{Problem: "--check and --set need a plan", Remedy: "name its file"}
	case planned && o.Length > 0:
		return &input.Error{File: "--for", Problem: "a plan has its own duration", Remedy: "use --set duration=" + o.Length.String()}
	case planned && len(f.outboxes) > 0:
		return &input.Error{File: "--import", Problem: "this takes no plan", Remedy: "leave it out"}
	case o.Finish && !f.continues(), len(f.outboxes) > 0 && f.out == "":
		return &input.Error{File: "--out", Problem: "there is no run to add to", Remedy: "name the directory that it was recorded in"}
	default:
		return nil
	}
}

func (f *trialFlags) continues() bool {
	_, err := os.Stat(filepath.Join(f.out, store.FileName))
	return f.out != "" && err == nil
}

func (f *trialFlags) run(cmd *cobra.Command, args []string) (err error) {
	if err := f.checkUsage(len(args) > 0); err != nil {
		return err
	}
	if len(args) > 0 {
		if err := f.loadPlan(cmd, args[0]); err != nil || f.check {
			return err
		}
	}
	if len(f.outboxes) > 0 {
		err = f.importOutboxes(cmd.ErrOrStderr())
	} else {
		err = f.record(cmd)
	}
	if err != nil {
		return err
	}
	summary, err := trial.Summarize(f.out)
	if err != nil {
		return err
	}
	if *f.asJSON {
		return printJSON(cmd.OutOrStdout(), summary)
	}
	return summary.WriteTable(cmd.OutOrStdout())
}

func (f *trialFlags) loadPlan(cmd *cobra.Command, name string) error {
	p, err := plan.Load(name, *f.overrides)
	if err != nil {
		return err
	}
	if f.options.Script, err = p.Script(); err != nil {
		return err
	}
	forecast, err := p.Forecast(cmd.Context())
	switch {
	case err != nil:
	case !f.check:
		err = forecast.WriteTable(cmd.ErrOrStderr())
	case *f.asJSON:
		err = printJSON(cmd.OutOrStdout(), forecast)
	default:
		err = forecast.WriteTable(cmd.OutOrStdout())
	}
	if err != nil || forecast.Fits || f.force {
		return err
	}
	return &input.Error{File: name, Problem: "its traffic needs more airtime than the band allows", Remedy: "send less often or less in each packet, or add --force"}
}

func (f *trialFlags) makeDir() (err error) {
	name := "trial"
	if script := f.options.Script; script != nil {
		name = script.Info.Title
	}
	if !f.continues() {
		f.out, err = makeRunDir(f.out, name)
	}
	return err
}

func (f *trialFlags) importOutboxes(story io.Writer) (err error) {
	if err := f.makeDir(); err != nil {
		return err
	}
	s, err := store.Open(f.out)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	for _, path := range f.outboxes {
		counts, err := trial.Import(s, path)
		if err != nil {
			return err
		}
		fmt.Fprintf(story, "%s: %d new events, %d known, %d damaged\n", path, counts.New, counts.Known, counts.Damaged)
	}
	return nil
}

func onLoopback(a net.Addr) bool { return a.(*net.TCPAddr).IP.IsLoopback() }

// readKeys looks in the present directory unless told where. Without the network's key only this
// machine can reach the embedded broker, and without the operator's the trial is only recorded.
func (f *trialFlags) readKeys(browsers net.Addr) (key frame.Key, err error) {
	network, operator := filepath.Join(f.keys, config.NetworkKeyFile), filepath.Join(f.keys, config.OperatorKeyFile)
	present := func(path string) bool { _, err := os.Lstat(path); return !errors.Is(err, fs.ErrNotExist) }
	if f.options.Script != nil || present(operator) {
		if f.options.Operator, err = config.ReadOperatorKey(operator); err != nil {
			return key, err
		}
	}
	if f.keys != "" || present(network) || f.broker == "" && !onLoopback(browsers) {
		return config.ReadNetworkKey(network)
	}
	return config.NewNetworkKey(), nil
}

func (f *trialFlags) record(cmd *cobra.Command) (err error) {
	settings, err := f.settings(config.DefaultNetwork)
	if err != nil {
		return err
	}
	browsers, err := f.listenForDashboard()
	if err != nil {
		return err
	}
	defer browsers.Close()
	key, err := f.readKeys(browsers.Addr())
	if err != nil {
		return err
	}
	if err := f.checkBrokerPort(); err != nil {
		return err
	}
	if err := f.makeDir(); err != nil {
		return err
	}
	f.options.Dir, f.options.Network, f.options.Story = f.out, f.network, cmd.ErrOrStderr()
	t, err := trial.Open(f.options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, t.Close()) }()
	broker, stopBroker, err := f.openBroker(settings.MQTT, key, f.out)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, stopBroker(), os.RemoveAll(filepath.Join(f.out, brokerDir))) }()
	if f.broker == "" && onLoopback(browsers.Addr()) {
		fmt.Fprintln(f.options.Story, "Only this machine can reach the broker. For nodes on others, add --listen 0.0.0.0.")
	}
	return t.Run(cmd.Context(), broker, browsers)
}
