package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/dipper-radio/dipper/agent/config"
	"github.com/dipper-radio/dipper/agent/input"
	"github.com/dipper-radio/dipper/agent/survey"
	"github.com/dipper-radio/dipper/agent/trace"
	"github.com/dipper-radio/dipper/hal"
)

func init() { commands = append(commands, surveyCommand) }

type surveyFlags struct {
	dwell           time.Duration
	rate            *time.Duration
	channel, record string
}

func surveyCommand() *cobra.Command {
	var flags surveyFlags
	cmd := &cobra.Command{
		Use:   "survey",
		Short: "Measure each channel, or record a trace of one",
		Long: "Listen to each of the node's channels in turn, without transmitting. Stop the agent first: it\n" +
			"holds the radio. Ctrl-C ends the survey early, and keeps what it has.",
		Example: "  dipper survey\n  dipper survey --channel 869.525MHz --for 10m --record site.csv.gz",
		Args:    cobra.NoArgs,
	}
	load := addNodeFlags(cmd)
	cmd.Flags().DurationVar(&flags.dwell, "for", 10*time.Second, "how long to listen to each channel")
	flags.rate = addRateFlag(cmd, "1kHz, or as fast as the radio reads")
	cmd.Flags().StringVar(&flags.channel, "channel", "", "listen only to this `FREQUENCY` (default: all, or with --record the first)")
	cmd.Flags().StringVar(&flags.record, "record", "", "write a trace for 'dipper detect' and the simulator to a new `FILE`")
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		node, err := load()
		if err != nil {
			return err
		}
		report, err := flags.survey(cmd, node)
		switch {
		case err != nil:
			return node.Explain(err)
		case *asJSON:
			return printJSON(cmd.OutOrStdout(), report)
		default:
			return report.WriteText(cmd.OutOrStdout())
		}
	}
	return cmd
}

func (f *surveyFlags) survey(cmd *cobra.Command, node *config.Node) (report *survey.Report, err error) {
	template, err := node.Template()
	if err != nil {
		return nil, err
	}
	mesh := template.Mesh()
	options := survey.Options{Profile: mesh.Profile, Detector: mesh.Detector, Dwell: f.dwell, Period: cmp.Or(*f.rate, time.Millisecond)}
	if least := 2 * max(options.Period, mesh.Radio.LevelEvery); f.dwell < least {
		return nil, &input.Error{File: "--for", Problem: "this is too short for a reading", Remedy: fmt.Sprint("give at least ", least)}
	}
	channels, err := f.choose(mesh.Channels)
	if err != nil {
		return nil, err
	}
	radio, release, err := openRadio(cmd.Context(), node, template)
	if err != nil {
		return nil, err
	}
	defer release()

	if f.record != "" {
		if options.Record, err = trace.Create(f.record, trace.Describe(channels[0], mesh.Profile, radio.Capabilities())); err != nil {
			return nil, err
		}
		defer func() { err = errors.Join(err, options.Record.Close()) }()
	}
	report = &survey.Report{Version: 1, Emulated: node.Emulated, OneBit: radio.Capabilities().OneBit, Nominal: mesh.Profile.NoiseFloor}
	for i := 0; i < len(channels) && cmd.Context().Err() == nil; i++ {
		cmd.PrintErrf("listening to %v for %v (%d of %d)\n", channels[i], f.dwell, i+1, len(channels))
		found, err := survey.Listen(cmd.Context(), radio, channels[i], options)
		if err != nil {
			return nil, err
		}
		report.Channels = append(report.Channels, found)
	}
	return report, nil
}

// choose picks among the node's channels. A trace holds only one.
func (f *surveyFlags) choose(channels []hal.Hertz) ([]hal.Hertz, error) {
	chosen := channels[0]
	switch err := parseQuantity("--channel", f.channel, &chosen); {
	case err != nil:
		return nil, err
	case !slices.Contains(channels, chosen):
		return nil, &input.Error{
			File: "--channel", Problem: fmt.Sprintf("the node's channels are %v", channels),
			Remedy: fmt.Sprintf("choose one, or add --set 'radio.channels=[%v]'", chosen),
		}
	case f.channel == "" && f.record == "":
		return channels, nil
	default:
		return []hal.Hertz{chosen}, nil
	}
}
