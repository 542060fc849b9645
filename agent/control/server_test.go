package control_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dipper-radio/dipper/agent/agenttest"
	"github.com/dipper-radio/dipper/agent/control"
	"github.com/dipper-radio/dipper/agent/message"
	"github.com/dipper-radio/dipper/agent/ping"
	"github.com/dipper-radio/dipper/hal/testenv"
)

// serve puts a lone agent behind a server, and returns the way to it.
func serve(t *testing.T) *http.Client {
	node := agenttest.Line(t, 1, agenttest.Settings())[0].Start()
	server := &control.Server{Messages: message.Start(node), Pings: ping.Start(node)}
	line := &testenv.Line{To: testenv.NewPipes()}
	served := make(chan error)
	go func() { served <- server.Serve(t.Context(), line.To) }()
	t.Cleanup(func() {
		if err := <-served; err != nil {
			t.Error(err)
		}
	})
	return &http.Client{Timeout: time.Minute, Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext:       func(ctx context.Context, _, address string) (net.Conn, error) { return line.Dial(ctx, address) },
	}}
}

// FuzzRequests wants every request answered with a result or a named refusal, unless it asks to wait.
func FuzzRequests(f *testing.F) {
	f.Add(`{"to":2,"text":"hi","wait":"final","patience_s":5}`, false)
	f.Add(`{"to":1,"data":"AAE="}`, false)
	f.Add(`{"to":2,"bytes":20,"timeout_s":1}`, true)
	f.Fuzz(func(t *testing.T, body string, isPing bool) {
		synctest.Test(t, func(t *testing.T) {
			path := "messages"
			if isPing {
				path = "ping"
			}
			response, err := serve(t).Post("http://agent/v1/"+path, "application/json", strings.NewReader(body))
			if failure, ok := errors.AsType[*url.Error](err); ok && failure.Timeout() {
				return
			} else if err != nil {
				t.Fatal(err)
			}
			defer response.Body.Close()
			answer, err := io.ReadAll(response.Body)
			var refusal control.Error
			if err != nil || json.Unmarshal(answer, &refusal) != nil || (refusal.Code == "") != (response.StatusCode == http.StatusOK) {
				t.Errorf("%s: %s (error %v)", response.Status, answer, err)
			}
		})
	})
}
