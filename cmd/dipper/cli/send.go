package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dipper-radio/dipper/agent/control"
	"github.com/dipper-radio/dipper/agent/input"
	"github.com/dipper-radio/dipper/agent/message"
)

func init() { commands = append(commands, newSendCommand) }

func newSendCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "send ID [TEXT]",
		Short: "Send a message of up to 4 KB, and wait until it is confirmed",
		Long: `Send TEXT, or else all of standard input, as one message of up to 4096 bytes.
The exit status is 0 only if the destination confirms every message.`,
		Example: `  dipper send 2 "hello"
  dipper send 2 < reading.bin
  tail -f sensor.log | dipper send 2 --lines`,
		Args: cobra.MinimumNArgs(1),
	}
	byLine := cmd.Flags().Bool("lines", false, "send each line of standard input as a message of its own")
	noWait := cmd.Flags().Bool("no-wait", false, "go on as soon as a message is queued")
	patience := cmd.Flags().Duration("patience", 0, "how long to keep trying without any progress (default 30s, more on a slow radio)")
	asJSON := addJSONFlag(cmd)
	return withClient(cmd, func(client *control.Client, args []string) error {
		to, err := parseNodeID(args[0])
		if err != nil {
			return err
		}
		source := cmd.InOrStdin()
		if len(args) > 1 {
			source = strings.NewReader(strings.Join(args[1:], " "))
		}
		sent, unconfirmed := 0, 0
		err = eachMessage(cmd.Context(), source, *byLine, func(data []byte) error {
			report, err := client.Send(cmd.Context(), control.Outgoing{To: to, Data: data, Patience: patience.Seconds(), Wait: control.WaitQueued})
			if err != nil {
				return err
			}
			if sent++; !*noWait {
				if report, err = awaitFinal(cmd.Context(), client, report); report.State != message.Confirmed {
					unconfirmed++
				}
			}
			return errors.Join(err, printReport(cmd.OutOrStdout(), report, *asJSON))
		})
		switch {
		case errors.Is(err, context.Canceled):
			return errors.New("interrupted; the agent goes on with what it has queued")
		case err == nil && unconfirmed > 0:
			return fmt.Errorf("node %d confirmed %d of %d", to, sent-unconfirmed, sent)
		default:
			return err
		}
	})
}

// awaitFinal returns the best that can be said of a message, even if the wait is cut short.
func awaitFinal(ctx context.Context, client *control.Client, report message.Report) (message.Report, error) {
	for _, wait := range []control.Wait{control.WaitRelayed, control.WaitFinal} {
		later, err := client.Report(ctx, report.ID, wait)
		if err != nil {
			if ctx.Err() == nil {
				report.State, report.Reason = message.Unknown, message.Stopped
			}
			return report, err
		}
		if report = later; report.State.Final() {
			break
		}
	}
	return report, nil
}

func printReport(w io.Writer, report message.Report, asJSON bool) error {
	if asJSON {
		return json.NewEncoder(w).Encode(report)
	}
	_, err := fmt.Fprintln(w, report)
	return err
}

// eachMessage calls send for all of a source, or for each of its lines. It reads no further ahead
// than one message, so a slow mesh slows the program that writes.
func eachMessage(ctx context.Context, source io.Reader, byLine bool, send func([]byte) error) error {
	scanner := bufio.NewScanner(source)
	scanner.Buffer(nil, message.MaxSize+len("\r\n"))
	if !byLine {
		scanner.Split(func(data []byte, atEOF bool) (int, []byte, error) {
			if !atEOF {
				return 0, nil, nil
			}
			return len(data), data, bufio.ErrFinalToken
		})
	}
	for line := 1; ; line++ {
		scanned := make(chan bool, 1)
		go func() { scanned <- scanner.Scan() }() // a read of standard input cannot be cut short
		var more bool
		select {
		case more = <-scanned:
		case <-ctx.Done():
			return ctx.Err()
		}
		if errors.Is(scanner.Err(), bufio.ErrTooLong) || more && len(scanner.Bytes()) > message.MaxSize {
			bad := &input.Error{Problem: fmt.Sprintf("a message holds at most %d bytes", message.MaxSize), Remedy: "split it, or send text line by line with --lines"}
			if byLine {
				bad.File, bad.Line, bad.Remedy = "standard input", line, "split this line; those before it were sent"
			}
			return bad
		}
		if !more || scanner.Err() != nil {
			return scanner.Err()
		}
		if err := send(scanner.Bytes()); err != nil {
			return err
		}
	}
}
