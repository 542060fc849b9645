package plan_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/gps"
	"github.com/dipper-radio/dipper/agent/mesh"
	"github.com/dipper-radio/dipper/agent/plan"
	"github.com/dipper-radio/dipper/agent/state"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/virtual"
)

func anHour() *plan.Part {
	return &plan.Part{
		ID: "p", Radio: "EU868", Length: time.Hour,
		Jammers: []virtual.Jammer{{Level: -80, Start: 40 * time.Minute}},
		Stages: []plan.Stage{
			{Flows: []plan.Flow{{To: 2, Every: 6 * time.Second, Bytes: 8}}},
			{At: 30 * time.Minute, Routing: "flood"},
		},
	}
}

// pi notes what a plan does to it, by the true time since the plan's start.
type pi struct {
	*plan.Follower
	dir     string
	start   time.Time
	machine string
	powered time.Time
	stop    func()

	mu      sync.Mutex
	started time.Time
	offers  []time.Duration
	story   []string
	jammed  [2]time.Duration
}

func (p *pi) Now() time.Duration { return time.Since(p.started) }
func (*pi) Radio() string        { return "EU868" }
func (*pi) MaxPayload() int      { return 100 }
func (*pi) Place(hal.Position)   {}
func (*pi) Report(event.Event)   {}

func (*pi) Knows(m plan.Methods) error {
	if m.Routing == "magic" {
		return errors.New("no magic")
	}
	return nil
}

func (p *pi) note(change func(now time.Duration)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change(time.Since(p.start))
}

func (p *pi) Use(m plan.Methods) {
	p.note(func(now time.Duration) { p.story = append(p.story, fmt.Sprintf("%v %q", now, m.Routing)) })
}

func (p *pi) SetJammers(jammers []virtual.Jammer) {
	for _, j := range jammers {
		p.note(func(now time.Duration) { p.jammed = [2]time.Duration{now + j.Start, now + j.Stop} })
	}
}

func (p *pi) Offer(mesh.Message) (frame.PacketID, error) {
	p.note(func(now time.Duration) { p.offers = append(p.offers, now) })
	return frame.PacketID{}, nil
}

func (p *pi) run(t *testing.T) {
	dir, err := state.Open(p.dir, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	p.started = time.Now()
	p.Follower = plan.NewFollower(p, dir, func() plan.Machine { return plan.Machine{Boot: p.machine, Uptime: time.Since(p.powered)} })
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { p.Run(ctx) })
	p.stop = func() { cancel(); running.Wait(); dir.Close() }
}

func (p *pi) until(elapsed time.Duration) { time.Sleep(time.Until(p.start.Add(elapsed))) }

func TestAPlanIsFollowedThroughRestarts(t *testing.T) {
	const gpsLead = 3 * time.Hour // over the operator's clock
	reboot := func(t *testing.T, p *pi) {
		p.stop()
		p.until(14 * time.Minute)
		p.machine, p.powered = "second", time.Now()
		p.until(15 * time.Minute)
		p.run(t)
	}
	for name, c := range map[string]struct {
		mishap func(*testing.T, *pi) // from 10 minutes on
		late   time.Duration
		timing plan.Timing
	}{
		"none":                 {func(*testing.T, *pi) {}, 0, plan.ByOperator},
		"the process restarts": {func(t *testing.T, p *pi) { p.stop(); p.until(15 * time.Minute); p.run(t) }, 0, plan.ByOperator},
		"the power fails":      {reboot, 4 * time.Minute, plan.ByCheckpoint},
		"the power fails, with GPS": {func(t *testing.T, p *pi) {
			p.SawTime(gps.Fix{Time: time.Now().Add(gpsLead)})
			reboot(t, p)
			for _, wrong := range []time.Duration{-1000 * time.Hour, 1000 * time.Hour, -1024 * 7 * 24 * time.Hour} {
				p.SawTime(gps.Fix{Time: time.Now().Add(gpsLead + wrong)})
			}
		}, 0, plan.ByGPS},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p := &pi{dir: t.TempDir(), start: time.Now().Add(time.Minute), machine: "first", powered: time.Now()}
				p.run(t)
				if err := p.Follow(anHour(), time.Minute, p.start); err != nil {
					t.Fatal(err)
				}
				p.until(10 * time.Minute)
				c.mishap(t, p)
				timing := p.Status().Timing
				p.until(2 * time.Hour)
				p.stop()

				want := []string{fmt.Sprintf(`%v "flood"`, 30*time.Minute+c.late), fmt.Sprintf(`%v ""`, time.Hour+c.late)}
				if !slices.Equal(p.story, want) || timing != c.timing || p.jammed != [2]time.Duration{40*time.Minute + c.late, time.Hour + c.late} {
					t.Errorf("by %s it used %q and was jammed over %v", timing, p.story, p.jammed)
				}
				if n := len(p.offers); n < 240 || n > 310 || p.offers[0] < 0 || p.offers[n-1] > 30*time.Minute+c.late {
					t.Errorf("%d offers from %v to %v", n, p.offers[0], p.offers[n-1])
				}
				p.run(t)
				if status := p.Status(); status.ID != "" {
					t.Errorf("a finished plan came back: %+v", status)
				}
				p.stop()
			})
		})
	}
}

func TestAPartThatCannotBeFollowedChangesNothing(t *testing.T) {
	p := &pi{dir: t.TempDir()}
	p.run(t)
	defer p.stop()
	for want, spoil := range map[string]func(*plan.Part){
		"this node has EU868": func(part *plan.Part) { part.Radio = "US915" },
		"no magic":            func(part *plan.Part) { part.Stages[1].Routing = "magic" },
		"out of order":        func(part *plan.Part) { part.Stages[1].At = 0 },
		"101 bytes":           func(part *plan.Part) { part.Stages[0].Flows[0].Bytes = 101 },
		"every 0s":            func(part *plan.Part) { part.Stages[0].Flows[0].Every = 0 },
		"sensible length":     func(part *plan.Part) { part.Length = hal.Never },
	} {
		part := anHour()
		spoil(part)
		if err := p.Follow(part, 0, time.Time{}); err == nil || !strings.Contains(err.Error(), want) || p.Status().ID != "" {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// FuzzPart follows the first seconds of any part that the node accepts, and resumes it.
func FuzzPart(f *testing.F) {
	whole, err := json.Marshal(anHour())
	if err != nil {
		f.Fatal(err)
	}
	f.Add(whole)
	f.Fuzz(func(t *testing.T, text []byte) {
		var part plan.Part
		if json.Unmarshal(text, &part) != nil {
			return
		}
		synctest.Test(t, func(t *testing.T) {
			p := &pi{dir: t.TempDir(), start: time.Now(), machine: "first", powered: time.Now()}
			p.run(t)
			refusal := p.Follow(&part, 0, p.start)
			p.until(3 * time.Second)
			p.stop()
			p.run(t)
			defer p.stop()
			if holds := p.Status().ID != ""; refusal != nil && holds || refusal == nil && part.Length > time.Minute && !holds {
				t.Errorf("it answered %v, and holds %+v", refusal, p.Status())
			}
		})
	})
}
