package control

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"net"
	"net/http"
	"net/url"
	"strconv"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/message"
	"github.com/dipper-radio/dipper/agent/ping"
)

// ErrNoAgent means that a request never reached an agent.
var ErrNoAgent = errors.New("no agent answers")

// Client talks to one agent. It is safe for concurrent use, and holds nothing between requests.
type Client struct {
	http http.Client
}

// NewClient returns a client for the agent at a socket, which need not be running yet.
func NewClient(socket string) *Client {
	connect := func(ctx context.Context, _, _ string) (net.Conn, error) {
		conn, err := dial(ctx, socket)
		switch {
		case err == nil || ctx.Err() != nil:
			return conn, err
		case errors.Is(err, errLongPath):
			return nil, fmt.Errorf("%w at %w", ErrNoAgent, err)
		case errors.Is(err, fs.ErrPermission):
			return nil, fmt.Errorf("%w at %s: permission denied; join the group that owns the socket", ErrNoAgent, socket)
		default:
			return nil, fmt.Errorf("%w at %s; start the service with 'sudo systemctl start dipper', or run 'dipper agent'", ErrNoAgent, socket)
		}
	}
	return &Client{http.Client{Transport: &http.Transport{DialContext: connect, DisableKeepAlives: true}}}
}

// Status asks how the node is.
func (c *Client) Status(ctx context.Context) (Status, error) {
	return call[Status](ctx, c, "status", nil)
}

// Send hands the agent a message, and waits as long as the message's Wait says. A message that
// fails is a report, not an error. Once queued it goes on even if the context ends.
func (c *Client) Send(ctx context.Context, m Outgoing) (message.Report, error) {
	body, err := json.Marshal(m)
	if err != nil {
		return message.Report{}, err
	}
	return call[message.Report](ctx, c, "messages", body)
}

// Report asks how far a message has come.
func (c *Client) Report(ctx context.Context, id string, wait Wait) (message.Report, error) {
	return call[message.Report](ctx, c, "messages/"+url.PathEscape(id)+"?wait="+url.QueryEscape(string(wait)), nil)
}

// Ping sends one probe. One that is lost is a result, not an error.
func (c *Client) Ping(ctx context.Context, p Probe) (ping.Result, error) {
	body, err := json.Marshal(p)
	if err != nil {
		return ping.Result{}, err
	}
	return call[ping.Result](ctx, c, "ping", body)
}

// Listen yields the unread messages and then new ones: count of them, or with zero until the
// context ends. An error is the last thing that it yields.
func (c *Client) Listen(ctx context.Context, count uint) iter.Seq2[Incoming, error] {
	return follow[Incoming](ctx, c, "inbox?count="+strconv.FormatUint(uint64(count), 10))
}

// Events yields what the node reports from now on, until the context ends.
func (c *Client) Events(ctx context.Context) iter.Seq2[event.Record, error] {
	return follow[event.Record](ctx, c, "events")
}

// request posts a body if there is one, and returns the body of a successful response.
func (c *Client) request(ctx context.Context, path string, body []byte) (io.ReadCloser, error) {
	method := http.MethodGet
	if body != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(ctx, method, "http://agent/v1/"+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, broken(ctx, errors.Unwrap(err))
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	defer response.Body.Close()
	refusal := &Error{Message: "the agent answered " + response.Status}
	_ = json.NewDecoder(response.Body).Decode(refusal) // the status will do otherwise
	return nil, refusal
}

func broken(ctx context.Context, err error) error {
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, ErrNoAgent):
		return err
	default:
		return fmt.Errorf("lost the connection to the agent: %w", err)
	}
}

func call[T any](ctx context.Context, c *Client, path string, body []byte) (result T, err error) {
	response, err := c.request(ctx, path, body)
	if err != nil {
		return result, err
	}
	defer response.Close()
	if err := json.NewDecoder(response).Decode(&result); err != nil {
		return result, broken(ctx, err)
	}
	return result, nil
}

func follow[T any](ctx context.Context, c *Client, path string) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		response, err := c.request(ctx, path, nil)
		if err == nil {
			defer response.Close()
			err = decodeEach(ctx, json.NewDecoder(response), yield)
		}
		if err != nil && ctx.Err() == nil {
			var none T
			yield(none, err)
		}
	}
}

func decodeEach[T any](ctx context.Context, decoder *json.Decoder, yield func(T, error) bool) error {
	for {
		var line json.RawMessage
		if err := decoder.Decode(&line); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return broken(ctx, err)
		}
		if refusal := new(Error); bytes.HasPrefix(line, []byte(`{"code":`)) && json.Unmarshal(line, refusal) == nil {
			return refusal
		}
		var item T
		if err := json.Unmarshal(line, &item); err != nil {
			return err
		}
		if !yield(item, nil) {
			return nil
		}
	}
}
