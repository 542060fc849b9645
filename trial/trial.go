package trial

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/dipper-radio/dipper/agent/backhaul"
	"github.com/dipper-radio/dipper/agent/config"
	"github.com/dipper-radio/dipper/agent/input"
	"github.com/dipper-radio/dipper/trial/dashboard"
	"github.com/dipper-radio/dipper/trial/plan"
	"github.com/dipper-radio/dipper/trial/store"
)

// Options says what to do with the run in a folder. A run that is there already is continued.
type Options struct {
	Dir     string
	Network string       // empty for that of the run, or else the default
	Script  *plan.Script // nil to record only, or to go on with the run's own plan
	Finish  bool         // end the run now if it has not ended, and collect late events

	Operator ed25519.PrivateKey // needed for a plan

	Wait    time.Duration // for all of a plan's nodes before it starts; zero for no limit
	Lead    time.Duration // from then to the start
	Collect time.Duration // for the last events after the end
	Length  time.Duration // of a run with no plan; zero for until the context ends

	Story io.Writer // what happens, for people
}

// Trial is a run, open for recording.
type Trial struct {
	Options
	store     *store.Store
	info      store.Info
	dashboard *dashboard.Dashboard
	recorder  *Recorder
	notice    string
}

// Open checks the options against any run that the folder holds.
func Open(o Options) (*Trial, error) {
	s, err := store.Open(o.Dir)
	if err != nil {
		return nil, err
	}
	t := &Trial{Options: o, store: s}
	if t.info, err = s.Info(); err == nil {
		err = t.reconcile()
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return t, nil
}

// Close leaves the run on disk.
func (t *Trial) Close() error { return t.store.Close() }

func (t *Trial) planned() bool { return len(t.info.Parts) > 0 }

func (t *Trial) reconcile() error {
	refuse := func(problem, remedy string) error { return &input.Error{File: t.Dir, Problem: problem, Remedy: remedy} }
	const elsewhere = "name a new directory with --out"
	started, id := !t.info.Started.IsZero(), ""
	for _, part := range t.info.Parts {
		id, t.Length = part.ID, part.Length
	}
	switch {
	case !started && t.Finish:
		return refuse("no trial has started here", "name its directory with --out")
	case !started:
		t.describe()
	case t.Network != "" && t.Network != t.info.Network:
		return refuse(fmt.Sprintf("this is a run of the network %q", t.info.Network), elsewhere)
	case t.Script != nil && !strings.HasPrefix(id, t.Script.Digest):
		return refuse("this is a run of another plan, or of none", elsewhere)
	case !t.Finish && t.info.Source != "" && (!t.planned() || !t.info.Ended.IsZero()):
		return refuse("this run has ended", "add --finish to collect late events, or "+elsewhere)
	}
	if t.Network = t.info.Network; t.planned() && t.Operator == nil {
		return &input.Error{File: "--keys", Problem: "a plan needs " + config.OperatorKeyFile, Remedy: "name the directory that 'dipper init' wrote"}
	}
	return nil
}

func (t *Trial) describe() {
	t.info = store.Info{Title: filepath.Base(t.Dir)}
	if t.Script != nil {
		// Two runs of one plan must not be taken for each other.
		id := t.Script.Digest + "-" + rand.Text()[:8]
		t.info = t.Script.Info
		for _, part := range t.info.Parts {
			part.ID, t.Length = id, part.Length
		}
	}
	t.info.Network = cmp.Or(t.Network, config.DefaultNetwork)
}

// Run records and steers until the run is over or the context ends. Nodes go on with a plan that
// is left unfinished, and another Run takes it up again.
func (t *Trial) Run(ctx context.Context, broker backhaul.Broker, browsers net.Listener) error {
	since := t.info.Started
	if since.IsZero() {
		since = time.Now()
	}
	if err := t.show(since); err != nil {
		return err
	}
	host, _ := os.Hostname()
	dir, _ := filepath.Abs(t.Dir)
	t.recorder = NewRecorder(RecorderConfig{
		Broker: broker, Network: t.Network, Session: host + dir, Store: t.store, Watcher: t.dashboard,
		Operator: t.Operator, Since: since, Log: slog.New(slog.NewTextHandler(t.Story, nil)),
	})
	fmt.Fprintf(t.Story, "Results    %s\nBroker     %s, under dipper/%s/\nDashboard  %s\n\n", t.Dir, broker, t.Network, t.dashboard.URL(browsers.Addr()))

	serving, stop := context.WithCancel(context.WithoutCancel(ctx))
	tasks, serving := errgroup.WithContext(serving)
	tasks.Go(func() error { return t.dashboard.Serve(serving, browsers) })
	tasks.Go(func() error { t.recorder.Run(serving); return nil })
	err := t.conduct(ctx)
	stop()
	err = errors.Join(err, tasks.Wait())
	if !t.info.Ended.IsZero() || t.info.Started.IsZero() {
		t.recorder.Forget()
	}
	return err
}

// show makes the dashboard, with all that was recorded before.
func (t *Trial) show(since time.Time) error {
	o := dashboard.Options{Info: t.info, Length: t.Length, Secret: rand.Text(), Mark: t.store.Mark}
	if o.Info.Started = since; t.Operator != nil {
		// The link on a phone must outlast a restart.
		sum := sha256.Sum256(append([]byte("dipper dashboard "), t.Operator.Seed()...))
		o.Secret = hex.EncodeToString(sum[:16])
	}
	t.dashboard = dashboard.New(o)
	past, err := store.Read(t.Dir)
	if err != nil {
		return err
	}
	for _, e := range past.Events {
		if e.At.Before(time.Now()) {
			t.dashboard.Observe(e.Record, e.At)
		}
	}
	for _, m := range past.Marks {
		t.dashboard.Marked(m)
	}
	return nil
}
