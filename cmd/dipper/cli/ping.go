package cli

import (
	"encoding/csv"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/dipper-radio/dipper/agent/control"
	"github.com/dipper-radio/dipper/agent/input"
	"github.com/dipper-radio/dipper/agent/ping"
	"github.com/dipper-radio/dipper/hal"
)

func init() { commands = append(commands, newPingCommand) }

func newPingCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ping ID",
		Short: "Trace the way to a node and back, with the level of each hop",
		Long: `Trace the way to a node and back, with the level at which each hop was heard.
The exit status is 1 if no probe is answered.`,
		Example: `  dipper ping 2
  dipper ping 2 --count 0 --every 5s --csv walk.csv   # a range test, until interrupted`,
		Args: cobra.ExactArgs(1),
	}
	count := cmd.Flags().UintP("count", "n", 3, "how many probes to send; 0 goes on until interrupted")
	every := cmd.Flags().Duration("every", time.Second, "the least time from one probe to the next")
	timeout := cmd.Flags().Duration("timeout", 0, "how long to wait for each answer (default suits the radio)")
	size := cmd.Flags().Uint16("bytes", 0, "pad each probe to this size")
	csvPath := cmd.Flags().String("csv", "", "write a row for each probe to a new `FILE`")
	asJSON := addJSONFlag(cmd)
	return withClient(cmd, func(client *control.Client, args []string) error {
		ctx, text := cmd.Context(), cmd.OutOrStdout()
		if *asJSON {
			text = cmd.ErrOrStderr()
		}
		to, err := parseNodeID(args[0])
		if err != nil {
			return err
		}
		rows, err := newRangeLog(*csvPath)
		if err != nil {
			return err
		}
		defer rows.close()

		summary := ping.Summary{Probes: []ping.Result{}}
		for next := time.Now(); *count == 0 || uint(summary.Sent) < *count; {
			if hal.Sleep(ctx, time.Until(next)) != nil {
				break
			}
			next = time.Now().Add(*every)
			result, err := client.Ping(ctx, control.Probe{To: to, Bytes: int(*size), Timeout: timeout.Seconds()})
			if ctx.Err() != nil {
				break
			}
			if err != nil {
				return err
			}
			summary.Add(result)
			fmt.Fprintln(text, result)
			if err := rows.add(result); err != nil {
				return err
			}
		}
		fmt.Fprintln(text, &summary)
		if *asJSON {
			err = printJSON(cmd.OutOrStdout(), summary)
		}
		if summary.Answered == 0 {
			return errors.Join(err, fmt.Errorf("node %d did not answer", to))
		}
		return err
	})
}

// rangeLog is the file of --csv, or does nothing if it is nil.
type rangeLog struct {
	file *os.File
	rows int
}

func newRangeLog(path string) (*rangeLog, error) {
	if path == "" {
		return nil, nil
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return nil, &input.Error{File: path, Problem: errors.Unwrap(err).Error(), Remedy: "name a new file in a directory that you can write to"}
	}
	return &rangeLog{file: file}, nil
}

// add puts each row on the disk at once, because range tests end with flat batteries.
func (l *rangeLog) add(result ping.Result) error {
	if l == nil {
		return nil
	}
	rows := [][]string{result.Row()}
	if l.rows++; l.rows == 1 {
		rows = [][]string{ping.Columns(), result.Row()}
	}
	return errors.Join(csv.NewWriter(l.file).WriteAll(rows), l.file.Sync())
}

func (l *rangeLog) close() {
	if l == nil {
		return
	}
	_ = l.file.Close() // every row is synced
	if l.rows == 0 {
		_ = os.Remove(l.file.Name()) // an empty file would block the next attempt
	}
}
