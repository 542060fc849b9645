package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/dipper-radio/dipper/agent/config"
	"github.com/dipper-radio/dipper/agent/control"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/input"
	"github.com/dipper-radio/dipper/agent/mesh"
	"github.com/dipper-radio/dipper/agent/message"
)

// withClient gives a command the flags that find the local agent, and runs it with a client.
func withClient(cmd *cobra.Command, run func(client *control.Client, args []string) error) *cobra.Command {
	load := addNodeFlags(cmd)
	socket := cmd.Flags().String("socket", "", "the agent's control socket (default $DIPPER_SOCKET, else the one in the node's file)")
	cmd.MarkFlagsMutuallyExclusive("socket", "config")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		path := *socket
		if !cmd.Flags().Changed("config") {
			path = cmp.Or(path, os.Getenv("DIPPER_SOCKET"))
		}
		if path == "" {
			settings, err := load()
			bad, _ := errors.AsType[*input.Error](err)
			switch {
			case err == nil:
				path = string(settings.Control)
			case bad != nil && bad.File == config.SystemFile && bad.Line == 0:
				path = config.SystemSocket // the service's file may be closed to those who use the service
			default:
				return err
			}
		}
		return blameInput(run(control.NewClient(path), args))
	}
	return cmd
}

// blameInput marks the refusals that are the user's to mend.
func blameInput(err error) error {
	refusal, ok := errors.AsType[*control.Error](err)
	if !ok {
		return err
	}
	bad := &input.Error{Problem: refusal.Message}
	switch {
	case errors.Is(err, mesh.ErrDestination):
		bad.Remedy = "'dipper status' shows this node and its neighbours"
	case errors.Is(err, mesh.ErrTooLong):
		bad.Remedy = "lower --bytes"
	case errors.Is(err, message.ErrTooLong):
		bad.Remedy = "split it"
	case refusal.Code != control.BadRequest:
		return err
	}
	return bad
}

func parseNodeID(text string) (frame.NodeID, error) {
	id, err := strconv.ParseUint(text, 10, 16)
	if err != nil || !frame.NodeID(id).Valid() {
		return 0, &input.Error{
			Problem: fmt.Sprintf("%q is not a node's id", text),
			Remedy:  fmt.Sprintf("give a number from 1 to %d", frame.MaxNodeID),
		}
	}
	return frame.NodeID(id), nil
}
