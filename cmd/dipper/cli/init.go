package cli

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dipper-radio/dipper/agent/config"
	"github.com/dipper-radio/dipper/agent/provision"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/board"
)

const maxFleet = 1000

func init() { commands = append(commands, newInitCommand) }

func newInitCommand() *cobra.Command {
	var regions []string
	for _, region := range hal.Regions() {
		regions = append(regions, region.Name)
	}
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Write the settings and keys of a node or a fleet",
		Long: `Write a node.yaml that is legal in the region. It starts a network, with network.key and
operator.key, or joins the one in the directory of --join or --out. A range of ids makes a fleet,
with a directory for each node. No file is ever overwritten.

Boards: ` + strings.Join(board.Names(), ", ") + ".",
		Example: `  dipper init --board adafruit-rfm95-bonnet --region EU868 --id 1-6 --out fleet
  dipper init --board dragino-lora-hat --id 7 --out fleet
  sudo dipper init --join /media/stick/fleet --id 8 --out /etc/dipper`,
		Args: cobra.NoArgs,
	}
	var r provision.Request
	flags := cmd.Flags()
	flags.StringVar(&r.Board, "board", "", "the radio board's `NAME` (default the joined network's)")
	flags.StringVar(&r.Region, "region", "", "the `REGION` whose band rules apply: "+strings.Join(regions, ", "))
	flags.Func("id", "the node's `ID`, or several such as 1-6", func(text string) error { return parseIDs(text, &r) })
	flags.StringVar(&r.Join, "join", "", "join the network whose key is in `DIR`, and take its settings")
	flags.StringVar(&r.Broker, "broker", "", "report to the MQTT broker at `URL`, such as tcp://192.168.1.10:1883")
	flags.StringVar(&r.Out, "out", ".", "write into `DIR`")
	flags.StringVar(&r.Network, "network", "", "the network's `NAME` in MQTT topics (default "+config.DefaultNetwork+")")
	flags.StringVar(&r.Serial, "serial", "", "the `DEVICE` of a board on USB")
	channels := flags.StringSlice("channels", nil, "the `FREQUENCIES` to use, such as 868.1MHz,868.3MHz (default suits the region)")
	gain := flags.String("antenna-gain", "2dBi", "the antenna's `GAIN`, which counts towards the region's limit")
	asJSON := addJSONFlag(cmd)
	_ = cmd.MarkFlagRequired("id") // these fail only for a flag that does not exist
	_ = cmd.RegisterFlagCompletionFunc("board", cobra.FixedCompletions(board.Names(), cobra.ShellCompDirectiveNoFileComp))
	_ = cmd.RegisterFlagCompletionFunc("region", cobra.FixedCompletions(regions, cobra.ShellCompDirectiveNoFileComp))

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		for _, text := range *channels {
			var channel hal.Hertz
			if err := parseQuantity("--channels", text, &channel); err != nil {
				return err
			}
			r.Channels = append(r.Channels, channel)
		}
		if err := parseQuantity("--antenna-gain", *gain, &r.AntennaGain); err != nil {
			return err
		}
		r.Out = filepath.Clean(r.Out)
		result, err := provision.Write(r)
		if err != nil {
			return err
		}
		for _, warning := range result.Warnings {
			defer cmd.PrintErrln("Warning:", warning)
		}
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), result)
		}
		return printProvisioned(cmd.OutOrStdout(), r.Out, result)
	}
	return cmd
}

func parseIDs(text string, r *provision.Request) error {
	numbers, err := parseNumbers(text, "node", maxFleet)
	r.IDs, r.Fleet = nil, strings.Contains(text, "-")
	for _, number := range numbers {
		id, err := parseNodeID(fmt.Sprint(number))
		if err != nil {
			return err
		}
		r.IDs = append(r.IDs, id)
	}
	return err
}

func printProvisioned(w io.Writer, out string, result *provision.Result) error {
	text := "Joined the network"
	if result.Started {
		text = "Started a new network"
	}
	text += fmt.Sprintf(" with the key %s.\nRadio: %s.\n\n  %s\n\n", result.Fingerprint, result.Radio, strings.Join(result.Files, "\n  "))
	if result.Nodes[0] == out {
		text += fmt.Sprintf("Fit the antenna, then check the node with: dipper doctor -c %s\n", filepath.Join(out, "node.yaml"))
	} else {
		text += fmt.Sprintf("Copy the files of each node's directory into %s on its Pi.\n", filepath.Dir(config.SystemFile))
	}
	if result.Started {
		text += fmt.Sprintf("Every further node needs this key: dipper init --join %s --id N --out DIR\n", out)
	}
	_, err := io.WriteString(w, text)
	return err
}
