// Package cli is Dipper's command line: flags and wiring, one file per command. A program that
// registers methods of its own and then calls [Main] is a complete Dipper that also knows them.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/dipper-radio/dipper/agent/input"
	"github.com/dipper-radio/dipper/hal"
)

// Exit statuses.
const (
	exitFailure  = 1
	exitBadInput = 2
)

// commands is filled by each command's file.
var commands []func() *cobra.Command

// Main runs the command that the arguments name, and exits.
func Main() { os.Exit(run()) }

func run() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()

	// Whatever cobra refuses before a command starts is bad usage.
	started := false
	root := Root()
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		started = err == nil
		return err
	}
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	fmt.Fprintln(os.Stderr, "dipper:", err)
	if !started {
		fmt.Fprintf(os.Stderr, "See '%s --help'.\n", cmd.CommandPath())
		return exitBadInput
	}
	_, badInput := errors.AsType[*input.Error](err)
	_, badSetup := errors.AsType[*hal.SetupError](err)
	if badInput || badSetup {
		return exitBadInput
	}
	return exitFailure
}

// Root is the tree of commands.
func Root() *cobra.Command {
	root := &cobra.Command{
		Use:           "dipper",
		Short:         "A mesh radio agent that keeps delivering under jamming",
		Version:       describeVersion(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	for _, command := range commands {
		cmd := command()
		cmd.Args = withUsage(cmd.Args)
		root.AddCommand(cmd)
	}
	return root
}

// withUsage shows the arguments that a command takes, where cobra would only count them.
func withUsage(check cobra.PositionalArgs) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if check(cmd, args) != nil {
			return fmt.Errorf("the command has the wrong number of arguments; it takes the form '%s'", cmd.UseLine())
		}
		return nil
	}
}
