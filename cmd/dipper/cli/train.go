package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/dipper-radio/dipper/agent/input"
	"github.com/dipper-radio/dipper/sim"
	"github.com/dipper-radio/dipper/sim/metrics"
	"github.com/dipper-radio/dipper/sim/scenario"
)

func init() { commands = append(commands, newTrainCommand) }

func newTrainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "train SCENARIO --out FILE",
		Short: "Train a policy and write its int8 table",
		Long: `Train a policy and write its int8 table. All nodes teach one model, seed after seed. The model and
its table are then compared on the seeds that follow.

The learner is the scenario's node.policy, or q-learning if that is neither q-learning nor actor-critic.
A node uses the table with 'methods: {table: {file: FILE}}'.`,
		Example: `  dipper train paper --seeds 1-10 --out mine.table
  dipper train holes --set node.policy=actor-critic --out deep.table`,
		Args: cobra.ExactArgs(1),
	}
	seeds, overrides, asJSON := addSeedsFlag(cmd), addSetFlag(cmd), addJSONFlag(cmd)
	out := cmd.Flags().String("out", "", "write the table to `FILE`, which must be new")
	_ = cmd.MarkFlagRequired("out")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s, err := scenario.Load(args[0], *overrides)
		if err != nil {
			return err
		}
		if s.Node.Policy != "actor-critic" {
			s.Node.Policy = "q-learning"
		}
		experiment, err := sim.Prepare(s)
		if err != nil {
			return err
		}
		if err := checkNewFile(*out); err != nil {
			return err
		}
		trial := make([]uint64, (len(*seeds)+1)/2)
		for i := range trial {
			trial[i] = slices.Max(*seeds) + 1 + uint64(i)
		}
		progress, clearBar := showProgress(s.Name, len(*seeds)+2*len(trial))
		training, err := experiment.Train(cmd.Context(), *seeds, trial, progress)
		if clearBar(); err != nil {
			return err
		}
		if err := os.WriteFile(*out, training.Table.Bytes(), 0o644); err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), training)
		}
		return writeTraining(cmd.OutOrStdout(), s.Node.Policy, *out, training)
	}
	return cmd
}

// checkNewFile finds out before a long run whether its result will have a place.
func checkNewFile(path string) error {
	probe, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return &input.Error{File: "--out", Problem: path + " exists already", Remedy: "name a new file, so that no earlier one is overwritten"}
	}
	if err != nil {
		return &input.Error{File: "--out", Problem: fmt.Sprintf("%q cannot be written", path), Remedy: "name a file in a directory that you can write to"}
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}

func writeTraining(w io.Writer, learner, path string, t *sim.Training) error {
	_, err := fmt.Fprintf(w, "Wrote %s: %d bytes.\nOn seeds that it was not trained on, it agrees with %s on %.2f%% of %d decisions.\nDelivery is %v with the table and %v with %s.\n",
		path, t.Bytes, learner, 100*t.Agreement, t.Decisions, t.Result.Phases[metrics.All]["delivery"], t.Learner.Phases[metrics.All]["delivery"], learner)
	return err
}
