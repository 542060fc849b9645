package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/dipper-radio/dipper/agent/capture"
	"github.com/dipper-radio/dipper/agent/input"
	"github.com/dipper-radio/dipper/sim"
)

func init() { commands = append(commands, dissectorCommand) }

func dissectorCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "dissector",
		Short:   "Print the Wireshark plugin that reads Dipper's captures",
		Example: "  dipper dissector > dipper.lua\n  tshark -X lua_script:dipper.lua -r air.pcap",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := io.WriteString(cmd.OutOrStdout(), capture.Dissector)
			return err
		},
	}
}

// addCaptureFlag adds --capture.
func addCaptureFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("capture", "", "write every frame to a new pcap `FILE`; see 'dipper dissector'")
}

// captureBatch has a simulation write to the file that --capture names, if any.
func captureBatch(path string, e *sim.Experiment, batch *sim.Batch) (finish func() error, err error) {
	if path == "" {
		return func() error { return nil }, nil
	}
	if len(batch.Seeds) != 1 {
		return nil, &input.Error{File: "--capture", Problem: "a capture holds one run", Remedy: "give --seeds a single seed"}
	}
	air, err := sim.NewCapture(path, e)
	if err != nil {
		return nil, err
	}
	batch.Options = func(uint64) sim.Options { return sim.Options{Epoch: air.Epoch, OnTransmission: air.Transmitted} }
	return air.Close, nil
}
