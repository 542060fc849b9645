package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/dipper-radio/dipper/agent/config"
	"github.com/dipper-radio/dipper/agent/doctor"
	"github.com/dipper-radio/dipper/hal"
)

func init() { commands = append(commands, newDoctorCommand) }

func newDoctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check a node, and give a remedy for each fault",
		Long: `Check the settings, key, wiring, chip, noise floor, disk, GPS and broker. It transmits nothing.
While the agent runs, it asks the agent about the radio. The exit status is 1 if it finds a fault.`,
		Args: cobra.NoArgs,
	}
	load, asJSON := addNodeFlags(cmd), addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		report, err := examine(cmd.Context(), load)
		switch {
		case err != nil && *asJSON:
			return cmp.Or(printJSON(cmd.OutOrStdout(), doctor.Unloadable(err)), err)
		case err != nil:
			return err
		case report.Faults > 0:
			err = fmt.Errorf("faults found: %d", report.Faults)
		}
		if *asJSON {
			return cmp.Or(printJSON(cmd.OutOrStdout(), report), err)
		}
		return cmp.Or(report.WriteText(cmd.OutOrStdout()), err)
	}
	return cmd
}

func examine(ctx context.Context, load func() (*config.Node, error)) (*doctor.Report, error) {
	node, err := load()
	if err != nil {
		return nil, err
	}
	template, err := node.Template()
	if err != nil {
		return nil, err
	}
	return doctor.Examine(ctx, doctor.Patient{
		Node: node, Template: template, Host: doctor.ThisHost(node),
		OpenRadio: func() (hal.Radio, func(), error) { return openRadio(ctx, node, template) },
	}), ctx.Err()
}
