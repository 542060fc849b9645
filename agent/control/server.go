package control

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/dipper-radio/dipper/agent"
	"github.com/dipper-radio/dipper/agent/message"
	"github.com/dipper-radio/dipper/agent/ping"
)

const (
	maxRequest = 8 * message.MaxSize // JSON may spell a byte with six
	maxSeconds = 24 * 60 * 60
)

// Server answers applications on behalf of one agent.
type Server struct {
	Status   func() Status
	Messages *message.Service
	Pings    *ping.Service
	Events   *Feed
}

// Serve answers until the context ends, and then closes the listener and the message service.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	mux := http.NewServeMux()
	mux.Handle("GET /v1/status", answer(func(*http.Request) (Status, error) { return s.Status(), nil }))
	mux.Handle("POST /v1/messages", answer(s.send))
	mux.Handle("GET /v1/messages/{id}", answer(s.report))
	mux.Handle("POST /v1/ping", answer(s.ping))
	mux.HandleFunc("GET /v1/inbox", s.inbox)
	mux.HandleFunc("GET /v1/events", s.events)

	requests, end := context.WithCancelCause(context.Background())
	defer end(nil)
	server := &http.Server{
		Handler: mux, ReadHeaderTimeout: 10 * time.Second,
		BaseContext: func(net.Listener) context.Context { return requests },
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	s.Messages.Close() // so that those who wait on a message get its final state
	end(agent.ErrClosed)
	lastAnswers, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if server.Shutdown(lastAnswers) != nil {
		_ = server.Close() // on clients that do not read
	}
	if err := <-failed; !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// answer turns a function's result or error into a response.
func answer[T any](handle func(*http.Request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		r.Body = http.MaxBytesReader(w, r.Body, maxRequest)
		result, err := handle(r)
		if err != nil {
			if r.Context().Err() != nil {
				err = context.Cause(r.Context())
			}
			refuse(w, err)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(result) // fails only if the client has left
	}
}

func refusal(err error) (*Error, int) {
	for _, r := range refusals {
		if errors.Is(err, r.cause) {
			return &Error{Code: r.code, Message: err.Error()}, r.status
		}
	}
	return &Error{Code: BadRequest, Message: err.Error()}, http.StatusBadRequest
}

func refuse(w http.ResponseWriter, err error) {
	body, status := refusal(err)
	w.Header().Set("Content-Type", "application/json")
	if status == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", "1")
	}
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

func readBody[T any](r *http.Request) (body T, err error) {
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	err = decoder.Decode(&body)
	if _, huge := errors.AsType[*http.MaxBytesError](err); huge {
		return body, fmt.Errorf("%w: the limit is %d bytes", message.ErrTooLong, message.MaxSize)
	}
	if err == nil && decoder.More() {
		err = errors.New("there is more after it")
	}
	if err != nil {
		return body, fmt.Errorf("the request is not the JSON object that %s takes: %w", r.URL.Path, err)
	}
	return body, nil
}

func seconds(name string, value float64) (time.Duration, error) {
	if value < 0 || value > maxSeconds {
		return 0, fmt.Errorf("%s must lie between 0 and %d", name, maxSeconds)
	}
	return time.Duration(value * float64(time.Second)), nil
}

func (w Wait) satisfiedBy() (func(message.State) bool, error) {
	switch w {
	case "", WaitNever, WaitQueued:
		return func(message.State) bool { return true }, nil
	case WaitRelayed:
		return func(state message.State) bool { return state != message.Queued }, nil
	case WaitFinal:
		return message.State.Final, nil
	}
	return nil, fmt.Errorf("wait is %q, not never, queued, relayed or final", string(w))
}

func (s *Server) send(r *http.Request) (message.Report, error) {
	out, err := readBody[Outgoing](r)
	if err != nil {
		return message.Report{}, err
	}
	if out.Text != "" && len(out.Data) > 0 {
		return message.Report{}, errors.New("a message has text or data, not both")
	}
	done, badWait := out.Wait.satisfiedBy()
	patience, badPatience := seconds("patience_s", out.Patience)
	if err := errors.Join(badWait, badPatience); err != nil {
		return message.Report{}, err
	}
	forRoom, giveUp := context.WithCancel(r.Context())
	defer giveUp()
	if out.Wait == "" || out.Wait == WaitNever {
		giveUp()
	}
	report, err := s.Messages.Submit(forRoom, message.Message{To: out.To, Data: append(out.Data, out.Text...), Patience: patience})
	if err != nil {
		return report, err
	}
	return s.Messages.Await(r.Context(), report.ID, done)
}

func (s *Server) report(r *http.Request) (message.Report, error) {
	done, err := Wait(r.FormValue("wait")).satisfiedBy()
	if err != nil {
		return message.Report{}, err
	}
	return s.Messages.Await(r.Context(), r.PathValue("id"), done)
}

func (s *Server) ping(r *http.Request) (ping.Result, error) {
	probe, err := readBody[Probe](r)
	if err != nil {
		return ping.Result{}, err
	}
	timeout, err := seconds("timeout_s", probe.Timeout)
	if err != nil {
		return ping.Result{}, err
	}
	return s.Pings.Ping(r.Context(), ping.Probe{To: probe.To, Bytes: probe.Bytes, Timeout: timeout})
}

// stream is a response of JSON objects, one a line. An [Error] ends it unless the client did.
type stream struct{ w http.ResponseWriter }

func startStream(w http.ResponseWriter) stream {
	w.Header().Set("Content-Type", "application/x-ndjson")
	_ = http.NewResponseController(w).Flush()
	return stream{w}
}

func (s stream) write(line []byte, err error) bool {
	if err == nil {
		_, err = fmt.Fprintf(s.w, "%s\n", line)
	}
	return err == nil && http.NewResponseController(s.w).Flush() == nil
}

func (s stream) fail(err error) {
	body, _ := refusal(err)
	s.write(json.Marshal(body))
}

func (s *Server) inbox(w http.ResponseWriter, r *http.Request) {
	var left uint64
	if count := r.FormValue("count"); count != "" {
		var err error
		if left, err = strconv.ParseUint(count, 10, 64); err != nil {
			refuse(w, fmt.Errorf("count is %q, not a whole number", count))
			return
		}
	}
	ctx, enough := context.WithCancel(r.Context())
	defer enough()
	messages := s.Messages.Listen(ctx)
	out := startStream(w)
	for m, err := range messages {
		if err != nil {
			out.fail(err)
			return
		}
		in := Incoming{Received: m}
		if utf8.Valid(m.Data) {
			in.Text = string(m.Data)
		}
		if !out.write(json.Marshal(in)) {
			return
		}
		if left--; left == 0 {
			enough() // leaving the loop here would keep this message unread
		}
	}
	if r.Context().Err() != nil {
		out.fail(context.Cause(r.Context()))
	}
}

func (s *Server) events(w http.ResponseWriter, r *http.Request) {
	lines, leave := s.Events.Join()
	defer leave()
	out := startStream(w)
	for {
		select {
		case line := <-lines:
			if !out.write(line, nil) {
				return
			}
		case <-r.Context().Done():
			out.fail(context.Cause(r.Context()))
			return
		}
	}
}
