package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/dipper-radio/dipper/agent/control"
)

func init() { commands = append(commands, newStatusCommand) }

func newStatusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show the local agent's radio, channel, neighbours, routes and airtime",
		Args:  cobra.NoArgs,
	}
	asJSON := addJSONFlag(cmd)
	return withClient(cmd, func(client *control.Client, _ []string) error {
		ctx, cancel := context.WithTimeout(cmd.Context(), 10*time.Second)
		defer cancel()
		status, err := client.Status(ctx)
		switch {
		case errors.Is(err, context.DeadlineExceeded):
			return errors.New("the agent does not answer; restart it")
		case err != nil:
			return err
		case *asJSON:
			return printJSON(cmd.OutOrStdout(), status)
		default:
			return status.WriteText(cmd.OutOrStdout())
		}
	})
}
