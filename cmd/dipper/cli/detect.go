package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"periph.io/x/conn/v3/physic"

	"github.com/dipper-radio/dipper/agent/config"
	"github.com/dipper-radio/dipper/agent/config/yamldoc"
	"github.com/dipper-radio/dipper/agent/input"
	"github.com/dipper-radio/dipper/agent/jam"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/trial/replay"
)

func init() { commands = append(commands, detectCommand) }

type detectFlags struct {
	rate                      *time.Duration
	floor, method, node, plot string
	settings                  *[]string
}

func detectCommand() *cobra.Command {
	var flags detectFlags
	cmd := &cobra.Command{
		Use:   "detect FILE",
		Short: "Run a jamming detector over a recorded trace",
		Long: "Run a node's jamming detector over a trace: one level in dBm per line, or a CSV with a time\n" +
			"and a level column. It may be gzipped. 'dipper survey --record' makes one.",
		Example: "  dipper detect site.csv --plot site.png\n" +
			"  dipper detect levels.txt --rate 1kHz --method threshold --set level=-53dBm",
		Args: cobra.ExactArgs(1),
	}
	flags.rate = addRateFlag(cmd, "from the time column")
	cmd.Flags().StringVar(&flags.method, "method", "", "the detector's `NAME`: "+strings.Join(jam.Detectors.Names(), ", ")+" (default adaptive)")
	cmd.Flags().StringVar(&flags.floor, "floor", "", "the `LEVEL` of the site's floor as a node would have stored it, such as -98dBm")
	cmd.Flags().StringVarP(&flags.node, "config", "c", "", "judge with the radio and detector of the node in this `FILE`")
	cmd.Flags().StringVar(&flags.plot, "plot", "", "draw the trace and its alarms in a new .png, .svg or .pdf `FILE`")
	flags.settings = cmd.Flags().StringArray("set", nil, "a setting of the detector, as `KEY=VALUE`; may repeat")
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		options, err := flags.options()
		if err != nil {
			return err
		}
		result, err := replay.File(cmd.Context(), args[0], options)
		if err != nil {
			return err
		}
		if options.Outline != nil {
			var picture bytes.Buffer
			if err := options.Outline.Plot(&picture, flags.plotFormat(), filepath.Base(args[0]), result); err != nil {
				return err
			}
			if err := os.WriteFile(flags.plot, picture.Bytes(), 0o644); err != nil {
				return &input.Error{File: "--plot", Problem: err.Error(), Remedy: "name a file that you can write"}
			}
		}
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), result)
		}
		return result.WriteText(cmd.OutOrStdout())
	}
	return cmd
}

func (f *detectFlags) options() (o replay.Options, err error) {
	o.Period, o.Env.Floor = *f.rate, hal.UnknownLevel()
	if err := parseQuantity("--floor", f.floor, &o.Env.Floor); err != nil {
		return o, err
	}
	if o.Env.Floor >= 0 || o.Env.Floor < -170 {
		return o, &input.Error{File: "--floor", Problem: "no receiver has this floor", Remedy: "give a level such as -98dBm"}
	}
	usual := "adaptive"
	if f.node != "" {
		node, err := config.LoadNode(f.node, nil)
		if err != nil {
			return o, err
		}
		template, err := node.Template()
		if err != nil {
			return o, err
		}
		mesh := template.Mesh()
		usual = node.Detector
		o.Detector, o.Env.Profile, o.Env.Radio = mesh.Detector, mesh.Profile, mesh.Radio
	}
	if o.Detector == nil || f.method != "" || len(*f.settings) > 0 {
		if o.Detector, err = f.detector(cmp.Or(f.method, usual)); err != nil {
			return o, err
		}
	}
	if f.plot != "" {
		o.Outline, err = new(replay.Outline), f.checkPlot()
	}
	return o, err
}

func (f *detectFlags) detector(name string) (func(jam.Env) jam.Detector, error) {
	names := jam.Detectors.Names()
	if !slices.Contains(names, name) {
		return nil, &input.Error{File: "--method", Problem: fmt.Sprintf("there is no detector %.40q", name), Remedy: yamldoc.Suggest(name, names)}
	}
	settings, err := yamldoc.Parse("--set", []byte("{}"), *f.settings)
	if err != nil {
		return nil, err
	}
	build, err := jam.Detectors.Configure(name, settings.Decode)
	if _, placed := errors.AsType[*input.Error](err); err != nil && !placed {
		err = &input.Error{File: "--set", Problem: err.Error()}
	}
	return build, err
}

func (f *detectFlags) plotFormat() string {
	return strings.ToLower(strings.TrimPrefix(filepath.Ext(f.plot), "."))
}

func (f *detectFlags) checkPlot() error {
	if !slices.Contains(replay.Formats, f.plotFormat()) {
		return &input.Error{File: "--plot", Problem: "the name does not give a format", Remedy: "end it in .png, .svg or .pdf"}
	}
	if _, err := os.Lstat(f.plot); err == nil {
		return &input.Error{File: "--plot", Problem: f.plot + " exists", Remedy: "choose another name"}
	}
	return nil
}

// sampleRate is the value of --rate.
type sampleRate struct{ period time.Duration }

// addRateFlag adds --rate, and returns where its period will be: zero if the flag is left out.
func addRateFlag(cmd *cobra.Command, otherwise string) *time.Duration {
	rate := new(sampleRate)
	cmd.Flags().Var(rate, "rate", "samples a second, such as 100Hz (default: "+otherwise+")")
	return &rate.period
}

func (r *sampleRate) String() string { return "" }
func (r *sampleRate) Type() string   { return "RATE" }

func (r *sampleRate) Set(text string) error {
	var rate physic.Frequency
	if err := rate.Set(strings.ReplaceAll(text, " ", "")); err != nil || rate < physic.Hertz/100 || rate > physic.MegaHertz {
		return errors.New("write a rate from 0.01Hz to 1MHz, such as 1kHz")
	}
	r.period = rate.Period()
	return nil
}

// parseQuantity reads a flag's value as a node's file would. An empty one changes nothing.
func parseQuantity[Q hal.Hertz | hal.DBm | hal.DB](flag, text string, into *Q) error {
	if text == "" {
		return nil
	}
	key := strings.TrimPrefix(flag, "--")
	document, err := yamldoc.Parse(flag, []byte("{}"), []string{key + "=" + text})
	if err == nil {
		err = document.Get(key).Decode(into)
	}
	if bad, ok := errors.AsType[*input.Error](err); ok {
		bad.File, bad.Line = flag, 0
	}
	return err
}
