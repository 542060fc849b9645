package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/dipper-radio/dipper/agent/config"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/input"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/smoke"
)

func init() { commands = append(commands, smokeCommand) }

type smokeReport struct {
	Version int         `json:"version"`
	Boards  []smokeSide `json:"boards"`
}

// smokeSide is one board's outcome.
type smokeSide struct {
	Node     frame.NodeID `json:"node"`
	Chip     config.Chip  `json:"chip"`
	Emulated bool         `json:"emulated"`
	Passed   bool         `json:"passed"`
	smoke.Result
}

func smokeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "smoke",
		Short: "Test two boards against each other",
		Long: "Run it on both hosts, with their agents stopped and antennas fitted; or once, with --with, if both\n" +
			"boards are on this host. They exchange frames of three sizes on the first channel, within the\n" +
			"band's rules: that takes seconds, or minutes where the duty cycle is 1%.",
		Args: cobra.NoArgs,
	}
	load, asJSON := addNodeFlags(cmd), addJSONFlag(cmd)
	with := cmd.Flags().String("with", "", "the node `FILE` of a second board on this host")
	wait := cmd.Flags().Duration("wait", 2*time.Minute, "how long to look for the other board")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *wait <= 0 {
			return &input.Error{File: "--wait", Problem: "the time must be positive", Remedy: "give one such as 2m"}
		}
		node, err := load()
		nodes := []*config.Node{node}
		if err == nil && *with != "" {
			node, err = config.LoadNode(*with, nil)
			nodes = append(nodes, node)
		}
		if err != nil {
			return err
		}
		sides := make([]smokeSide, len(nodes))
		group, ctx := errgroup.WithContext(cmd.Context())
		for i, node := range nodes {
			group.Go(func() error { return node.Explain(sides[i].run(ctx, node, *wait, cmd.ErrOrStderr())) })
		}
		if err := group.Wait(); err != nil {
			return err
		}
		return reportSmoke(cmd.OutOrStdout(), sides, *asJSON)
	}
	return cmd
}

func (s *smokeSide) run(ctx context.Context, node *config.Node, wait time.Duration, progress io.Writer) error {
	template, err := node.Template()
	if err != nil {
		return err
	}
	radio, release, err := openRadio(ctx, node, template)
	if err != nil {
		return err
	}
	defer release()
	result, err := smoke.Test{
		Radio: radio, Setup: template.Setup(), Limiter: template.Mesh().Limiter, Wait: wait,
		Progress: func(text string) { fmt.Fprintf(progress, "node %d: %s\n", node.ID, text) },
	}.Run(ctx)
	*s = smokeSide{node.ID, template.Chip, node.Emulated, result.Verdict() == nil, result}
	return err
}

func reportSmoke(w io.Writer, sides []smokeSide, asJSON bool) error {
	var verdicts []error
	for _, s := range sides {
		if err := s.Verdict(); err != nil {
			verdicts = append(verdicts, fmt.Errorf("node %d: %w", s.Node, err))
		}
	}
	if asJSON {
		return errors.Join(append(verdicts, printJSON(w, smokeReport{1, sides}))...)
	}
	level := func(l *hal.DBm) string {
		if l == nil {
			return "unknown"
		}
		return fmt.Sprintf("%.0f dBm", *l)
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "node\tradio\tnoise floor\tother board\tround trips\tdamaged\tresult")
	for _, s := range sides {
		radio, result := string(s.Chip), "FAILED"
		if s.Emulated {
			radio += " (emulated)"
		}
		if s.Passed {
			result = "passed"
		}
		fmt.Fprintf(table, "%d\t%s\t%s\t%s\t%d of %d\t%d\t%s\n", s.Node, radio, level(s.Floor), level(s.Level), s.Echoed, s.Probes, s.Damaged, result)
	}
	return errors.Join(append(verdicts, table.Flush())...)
}
