package cli

import (
	"context"
	"log/slog"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/dipper-radio/dipper/agent/child"
	"github.com/dipper-radio/dipper/agent/daemon"
)

// agentServices run beside every agent. Other files append to it.
var agentServices []daemon.Service

func init() { commands = append(commands, newAgentCommand) }

func newAgentCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "agent",
		Short: "Run one node",
		Long: `Run one node until interrupted. It relays for its neighbours, reports to the broker
if it has one, and serves status, ping, send and listen on its control socket.`,
		Args: cobra.NoArgs,
	}
	load := addNodeFlags(cmd)
	pcap := addCaptureFlag(cmd)
	supervised := cmd.Flags().Bool("supervised", false, "print events on standard output, take orders on standard input, and stop when it closes")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		// Either would end the process with the radio awake.
		signal.Ignore(syscall.SIGPIPE)
		ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGQUIT)
		defer stop()

		settings, err := load()
		if err != nil {
			return err
		}
		c := daemon.Config{
			Settings: settings, Radio: radioOpener, Capture: *pcap, Services: slices.Clone(agentServices),
			Log: slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil)),
		}
		if *supervised {
			c.Records = cmd.OutOrStdout()
			c.Services = append(c.Services, func(ctx context.Context, n *daemon.Node) error {
				defer stop()
				return child.Obey(ctx, n.Agent, cmd.InOrStdin())
			})
		}
		daemon.ShedMemory()
		return daemon.Run(ctx, c)
	}
	return cmd
}
