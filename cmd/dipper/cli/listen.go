package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/dipper-radio/dipper/agent/control"
)

func init() { commands = append(commands, newListenCommand) }

func newListenCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "listen",
		Short: "Print the messages that arrive for this node",
		Long: `Print the messages that arrive for this node, starting with those that nobody has read.
A terminal shows each with its sender. A pipe gets the message alone, and a newline if it
ends without one.`,
		Example: `  dipper listen
  dipper listen --count 1 --raw > reading.bin
  dipper listen --json | jq -r .text`,
		Args: cobra.NoArgs,
	}
	count := cmd.Flags().UintP("count", "n", 0, "stop after this many messages")
	raw := cmd.Flags().Bool("raw", false, "write exactly the bytes of each message")
	asJSON := addJSONFlag(cmd)
	cmd.MarkFlagsMutuallyExclusive("raw", "json")
	return withClient(cmd, func(client *control.Client, _ []string) error {
		out := cmd.OutOrStdout()
		for m, err := range client.Listen(cmd.Context(), *count) {
			switch {
			case err != nil:
			case *asJSON:
				err = json.NewEncoder(out).Encode(m)
			case isTerminal(out) && !*raw:
				// Quoting keeps another node's control codes from acting on this terminal.
				_, err = fmt.Fprintf(out, "%s  from %d  %q\n", m.Time.Local().Format("15:04:05"), m.From, m.Data)
			case *raw || bytes.HasSuffix(m.Data, []byte("\n")):
				_, err = out.Write(m.Data)
			default:
				_, err = out.Write(append(m.Data, '\n'))
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
