package cli

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/dipper-radio/dipper/agent/input"
	"github.com/dipper-radio/dipper/sim"
	"github.com/dipper-radio/dipper/sim/metrics"
	"github.com/dipper-radio/dipper/sim/scenario"
)

func init() { commands = append(commands, newSimCommand) }

func newSimCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sim SCENARIO",
		Short: "Run a scenario in virtual time, seeds in parallel",
		Long:  "Run a scenario in virtual time, seeds in parallel. SCENARIO is a file or the name of a built-in one.",
		Example: `  dipper sim holes --seeds 1-30
  dipper sim holes --seeds 1-30 --set node.routing=min-distance --out runs/baseline`,
		Args: cobra.ExactArgs(1),
	}
	seeds, overrides, asJSON := addSeedsFlag(cmd), addSetFlag(cmd), addJSONFlag(cmd)
	out := cmd.Flags().String("out", "", "keep each seed's results in `DIR`, which must be new or empty")
	events := cmd.Flags().Bool("events", false, "also keep each seed's events; without --out they go under ./runs")
	pcap := addCaptureFlag(cmd)
	jobs := cmd.Flags().Uint16P("jobs", "j", 0, "run `N` seeds at a time (default one per core)")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s, err := scenario.Load(args[0], *overrides)
		if err != nil {
			return err
		}
		experiment, err := sim.Prepare(s)
		if err != nil {
			return err
		}
		batch := sim.Batch{Seeds: *seeds, Jobs: int(*jobs), Events: *events}
		if *out != "" || *events {
			if batch.Dir, err = makeRunDir(*out, s.Name); err != nil {
				return err
			}
		}
		endCapture, err := captureBatch(*pcap, experiment, &batch)
		if err != nil {
			return err
		}
		sim.TuneHeap(len(s.Nodes.IDs()) * min(len(*seeds), cmp.Or(batch.Jobs, runtime.GOMAXPROCS(0))))
		var clearBar func()
		batch.Progress, clearBar = showProgress(s.Name, len(*seeds))
		runs, err := experiment.Run(cmd.Context(), batch)
		clearBar()
		err = errors.Join(err, endCapture())
		if err != nil && cmd.Context().Err() != nil {
			err = fmt.Errorf("interrupted after %d of %d seeds", len(runs), len(*seeds))
		}
		if _, badInput := errors.AsType[*input.Error](err); badInput || len(runs) == 0 {
			return err
		}
		if batch.Dir != "" {
			fmt.Fprintln(cmd.ErrOrStderr(), "Results are in", batch.Dir)
		}
		summary := metrics.Summarize(runs)
		if *asJSON {
			return errors.Join(err, printJSON(cmd.OutOrStdout(), summary))
		}
		return errors.Join(err, summary.WriteTable(cmd.OutOrStdout()))
	}
	return cmd
}

// showProgress draws a bar over so many units of work, if standard error is a terminal.
func showProgress(title string, units int) (advance func(more float64), erase func()) {
	if !term.IsTerminal(int(os.Stderr.Fd())) {
		return nil, func() {}
	}
	const steps = 1000
	bar := progressbar.NewOptions(steps*units,
		progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetDescription(title),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
	var (
		mu   sync.Mutex
		done float64
	)
	return func(more float64) {
		mu.Lock()
		defer mu.Unlock()
		done += more
		_ = bar.Set(int(math.Round(done * steps)))
	}, func() { _ = bar.Clear() }
}
