// Package child runs an agent as a child process, with no need of a broker.
//
// The child, "dipper agent --supervised", prints each record as a line of JSON and reads orders
// in the same way. It stops when its input closes, which the kernel sees to if the parent dies.
package child

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"time"

	"github.com/dipper-radio/dipper/agent"
	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/mesh"
	"github.com/dipper-radio/dipper/hal"
)

const (
	orderBacklog = 1024
	longestLine  = 1 << 20
	timeToStop   = 5 * time.Second
)

// order has one of its fields.
type order struct {
	Offer *offer        `json:"offer,omitempty"`
	Move  *hal.Position `json:"move,omitempty"`
}

type offer struct {
	To    frame.NodeID `json:"to"`
	Bytes uint16       `json:"bytes"`
}

// Obey is the child's side: it carries out orders until the input closes or the context ends.
func Obey(ctx context.Context, a *agent.Agent, input io.Reader) error {
	ended := make(chan error, 1)
	go func() { ended <- obey(a, json.NewDecoder(input)) }() // a read of standard input cannot be cut short
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
		return nil
	}
}

func obey(a *agent.Agent, orders *json.Decoder) error {
	orders.DisallowUnknownFields()
	for {
		var o order
		if err := orders.Decode(&o); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("bad order from the parent process: %w", err)
		}
		if o.Move != nil {
			a.Moved(*o.Move)
		}
		if o.Offer != nil {
			// The node itself reports a packet that found its queue full.
			_, err := a.Offer(mesh.Message{To: o.Offer.To, Port: frame.FlowPort, Payload: make([]byte, o.Offer.Bytes)})
			if err != nil && !errors.Is(err, mesh.ErrQueueFull) {
				return fmt.Errorf("cannot offer %d bytes to node %d: %w", o.Offer.Bytes, o.Offer.To, err)
			}
		}
	}
}

// Process is the parent's side. Its methods are safe for concurrent use.
type Process struct {
	cmd    *exec.Cmd
	orders chan *order // nil asks the child to stop
	done   chan struct{}
	err    error
}

// Start runs a command that has --supervised, taking over its standard input and output. It calls
// report for each record, from one goroutine.
func Start(cmd *exec.Cmd, report func(event.Record)) (*Process, error) {
	input, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	output, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &Process{cmd: cmd, orders: make(chan *order, orderBacklog), done: make(chan struct{})}
	go p.write(input)
	go func() {
		defer close(p.done)
		if p.err = read(output, report); p.err != nil {
			_ = cmd.Process.Kill()
		}
		p.err = errors.Join(p.err, cmd.Wait())
	}()
	return p, nil
}

func (p *Process) write(input io.WriteCloser) {
	defer input.Close()
	encoder := json.NewEncoder(input)
	for {
		select {
		case o := <-p.orders:
			if o == nil || encoder.Encode(o) != nil {
				return
			}
		case <-p.done:
			return
		}
	}
}

func read(output io.Reader, report func(event.Record)) error {
	lines := bufio.NewReaderSize(output, longestLine)
	for {
		line, err := lines.ReadSlice('\n')
		if errors.Is(err, io.EOF) {
			return nil // a child that is killed may leave half a line
		} else if err != nil {
			return err
		}
		record, err := event.Decode(line)
		if err != nil {
			return err
		}
		report(record)
	}
}

func (p *Process) give(o *order) bool {
	select {
	case <-p.done:
		return false
	default:
	}
	select {
	case p.orders <- o:
		return true
	default:
		return false
	}
}

// Offer has the child offer a flow's packet. It never blocks, and reports false if the child has
// exited or stopped reading.
func (p *Process) Offer(to frame.NodeID, bytes int) bool {
	return p.give(&order{Offer: &offer{To: to, Bytes: uint16(bytes)}})
}

// Move gives the child its position, in the manner of [Process.Offer].
func (p *Process) Move(to hal.Position) bool { return p.give(&order{Move: &to}) }

// Done closes once the child has exited and its last record has been reported.
func (p *Process) Done() <-chan struct{} { return p.done }

// Stop asks the child to exit, kills it if it does not, and returns how it ended.
func (p *Process) Stop() error {
	p.give(nil)
	select {
	case <-p.done:
	case <-time.After(timeToStop):
		_ = p.cmd.Process.Kill()
		<-p.done
	}
	return p.err
}
