package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/dipper-radio/dipper/agent/config"
	"github.com/dipper-radio/dipper/trial/report"
)

func init() { commands = append(commands, newReportCommand) }

func newReportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "report DIR...",
		Short: "Write one HTML page that compares runs",
		Long: `Write one self-contained HTML page that compares runs, and its data as CSV and GeoJSON.
Each DIR is the --out of dipper sim, testbed or trial, or a directory of those.
Parts of a simulation that was split by seed are merged.`,
		Example: `  dipper report runs/resilient runs/baseline --out holes.html
  dipper report sweep --json`,
		Args: cobra.MinimumNArgs(1),
	}
	out := cmd.Flags().String("out", "", "write the page to this new `FILE` (default report.html, or the next free name)")
	nodeFile := cmd.Flags().String("node", "", "take the radio's settings from this node's `FILE`, for trials recorded with no plan")
	asJSON := addJSONFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, dirs []string) error {
		page, err := report.Target(*out)
		if err != nil {
			return err
		}
		var settings *config.Settings
		if *nodeFile != "" {
			node, err := config.LoadNode(*nodeFile, nil)
			if err != nil {
				return err
			}
			settings = &node.Settings
		}
		r, err := report.Load(dirs, settings)
		if err != nil {
			return err
		}
		if cmd.Context().Err() != nil {
			return errors.New("interrupted; nothing was written")
		}
		if err := r.Save(page); err != nil {
			return err
		}
		fmt.Fprintf(cmd.ErrOrStderr(), "The report is %s, and its data is in %s\n", r.Page, r.Data)
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), r)
		}
		return r.WriteTable(cmd.OutOrStdout())
	}
	return cmd
}
