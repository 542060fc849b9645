package dashboard_test

import (
	"encoding/json"
	"errors"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/jam"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/trial/dashboard"
	"github.com/dipper-radio/dipper/trial/store"
)

const (
	secret = "sesame"
	age    = 5 * time.Minute // of the run when a test looks at it
)

// run is a dashboard with the testbed and store behind it.
type run struct {
	*dashboard.Dashboard
	started time.Time
	seq     map[frame.NodeID]uint64

	mu      sync.Mutex
	jammers []dashboard.Jammer
	marks   []store.Mark
}

func newRun(title string) *run {
	r := &run{started: time.Now().Add(-age), seq: map[frame.NodeID]uint64{}}
	r.Dashboard = dashboard.New(dashboard.Options{
		Info: store.Info{Title: title, Started: r.started}, Secret: secret, Control: r,
		Mark: func(m store.Mark) error { return r.edit(func() { r.marks = append(r.marks, m) }) },
	})
	return r
}

func (r *run) edit(change func()) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
	return nil
}

func (r *run) Jammers() (all []dashboard.Jammer) {
	_ = r.edit(func() { all = slices.Clone(r.jammers) })
	return all
}

func (r *run) Marks() (all []store.Mark) {
	_ = r.edit(func() { all = slices.Clone(r.marks) })
	return all
}

func (r *run) AddJammer(at hal.Position) error {
	return r.edit(func() { r.jammers = append(r.jammers, dashboard.Jammer{ID: len(r.jammers) + 1, At: at, On: true}) })
}

func (r *run) MoveJammer(id int, to hal.Position) error {
	if id > len(r.Jammers()) {
		return errors.New("there is no such jammer")
	}
	return r.edit(func() { r.jammers[id-1].At = to })
}

func (r *run) SwitchJammer(id int, on bool) error {
	return r.edit(func() { r.jammers[id-1].On = on })
}

func (r *run) report(id frame.NodeID, at time.Duration, e event.Event) {
	r.seq[id]++
	radio := []event.Radio{event.Simulated, event.Real, event.Emulated, event.Simulated}[min(id, 3)]
	r.Observe(event.Record{Node: id, Boot: "a", Seq: r.seq[id], Mono: at, Radio: radio, Event: e}, r.started.Add(at))
}

func (r *run) send(at time.Duration, delivered bool, path ...frame.NodeID) {
	to := path[len(path)-1]
	packet := event.Packet{Origin: path[0], Seq: uint32(r.seq[path[0]]), To: to}
	if delivered { // the two ends' reports may arrive in either order
		r.report(to, at+300*time.Millisecond, &event.Delivered{Packet: packet, Path: path[:len(path)-1]})
	}
	r.report(path[0], at, &event.Offered{Packet: packet})
}

// populate reports a square of nodes 1 km apart, with a jammer at the origin.
func (r *run) populate(side int) {
	random := rand.New(rand.NewPCG(1, 2))
	places := make([]hal.Position, side*side)
	for i := range places {
		coordinate := func(n int) hal.Meters { return hal.Meters(1000 * (float64(n-side/2) + 0.8*random.Float64())) }
		places[i] = hal.Position{X: coordinate(i % side), Y: coordinate(i / side)}
	}
	for i, at := range places {
		level := hal.DBm(-15 - 30*math.Log10(float64(at.Distance(hal.Position{}))))
		stats := &event.Stats{State: jam.Clear, Position: &at, Noise: event.Level(max(level, -111)), Floor: event.Level(-111), AirtimeLeft: new(9.0)}
		if level > -106 {
			stats.State = jam.Jammed
		}
		for j, other := range places {
			if quality := 2 - float64(at.Distance(other))/1300; j != i && quality > 0.3 {
				stats.Links = append(stats.Links, event.Link{Neighbor: frame.NodeID(j + 1), In: min(quality, 1), Out: 1})
			}
		}
		r.report(frame.NodeID(i+1), time.Second, stats)
	}
	for row := 0; row < side; row += 4 {
		var path []frame.NodeID
		for column := range side {
			path = append(path, frame.NodeID(row*side+column+1))
		}
		for at := time.Second; at < age-time.Second; at += 5 * time.Second {
			r.send(at, true, path...)
		}
	}
}

func (r *run) request(method, url, from, body string, headers ...string) *httptest.ResponseRecorder {
	request, response := httptest.NewRequest(method, url, strings.NewReader(body)), httptest.NewRecorder()
	request.RemoteAddr = from
	request.Header.Set("Content-Type", "application/json")
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	r.Handler().ServeHTTP(response, request)
	return response
}

const (
	here      = "127.0.0.1:5000"
	elsewhere = "192.0.2.7:5000"
)

func TestOnlyThisMachineOrTheSecretChangesAnything(t *testing.T) {
	for name, c := range map[string]struct {
		host, from string
		headers    []string
		allowed    bool
	}{
		"this machine":              {"localhost:8080", here, []string{"Sec-Fetch-Site", "same-origin"}, true},
		"another with the secret":   {"192.0.2.1", elsewhere, []string{"Authorization", "Bearer " + secret}, true},
		"another machine":           {"192.0.2.1", elsewhere, nil, false},
		"a wrong secret":            {"192.0.2.1", elsewhere, []string{"Authorization", "Bearer "}, false},
		"a forged host":             {"localhost", elsewhere, nil, false},
		"a proxy on this machine":   {"localhost", here, []string{"X-Forwarded-For", "192.0.2.7"}, false},
		"another site":              {"localhost", here, []string{"Sec-Fetch-Site", "cross-site"}, false},
		"another port":              {"localhost:8080", here, []string{"Origin", "http://localhost:3000"}, false},
		"another site's form":       {"localhost", here, []string{"Content-Type", "text/plain"}, false},
		"another site's name, here": {"other.example", here, []string{"Sec-Fetch-Site", "same-origin"}, false},
	} {
		r := newRun("")
		r.jammers = []dashboard.Jammer{{ID: 1}}
		for path, body := range map[string]string{"marks": `{"text":"x"}`, "jammers": `{"at":{}}`, "jammers/1": `{"on":true}`} {
			r.request(http.MethodPost, "http://"+c.host+"/api/"+path, c.from, body, c.headers...)
		}
		for i, changed := range []bool{len(r.marks) == 1, len(r.jammers) == 2, r.jammers[0].On} {
			if changed != c.allowed {
				t.Errorf("%s: change %d was made: %v", name, i, changed)
			}
		}
	}
	if got := newRun("").request(http.MethodGet, "http://other.example/api/view", here, ""); got.Code != http.StatusForbidden {
		t.Errorf("another site's name read the view: %d", got.Code)
	}
}

func TestBadRequestsAreExplained(t *testing.T) {
	r := newRun("")
	for _, c := range [][3]string{
		{"marks", `{"text":"  "}`, "needs a text"},
		{"marks", `{"text":"` + strings.Repeat("x", 5000) + `"}`, "too large"},
		{"jammers", `{}`, "needs a position"},
		{"jammers", `{"at":{"x_m":1e300}}`, "needs a position"},
		{"jammers/4", `{"at":{}}`, "no such jammer"},
	} {
		got := r.request(http.MethodPost, "http://localhost/api/"+c[0], here, c[1])
		if got.Code != http.StatusBadRequest || !strings.Contains(got.Body.String(), c[2]) {
			t.Errorf("%.40s: %d %s", c, got.Code, got.Body)
		}
	}
}

type view struct {
	Nodes     []struct{ State jam.State }
	Routes    []struct{ Failing bool }
	Estimates []struct{ At hal.Position }
	Delivery  [][2]float64
	Total     struct{ Offered, Delivered int }
}

func (r *run) view(tb testing.TB) (v view) {
	tb.Helper()
	if err := json.Unmarshal(r.request(http.MethodGet, "http://localhost/api/view", here, "").Body.Bytes(), &v); err != nil {
		tb.Fatal(err)
	}
	return v
}

func TestOneFlowFailsAndAnotherStops(t *testing.T) {
	r := newRun("")
	for at := time.Duration(0); at < age; at += time.Second {
		r.send(at, at < age/2, 1, 2, 3)
		if at < time.Minute {
			r.send(at, true, 4, 5)
		}
	}
	v := r.view(t)
	if v.Delivery[0][1] != 1 || v.Delivery[len(v.Delivery)-1][1] != 0 || len(v.Routes) != 1 || !v.Routes[0].Failing || v.Total.Offered != 360 || v.Total.Delivered != 210 {
		t.Errorf("got %+v", v)
	}
}

func TestALateUploadDoesNotChangeThePresent(t *testing.T) {
	r := newRun("")
	r.seq[1] = 10
	r.report(1, age, &event.Channel{State: jam.Clear})
	r.Observe(event.Record{Node: 1, Boot: "a", Seq: 3, Mono: time.Minute, Event: &event.Channel{State: jam.Jammed}}, time.Now())
	// Node 2 returns with the backlog of a short boot, and then of a long one.
	r.Status(event.Status{Node: 2, Boot: "long", Online: true})
	r.Observe(event.Record{Node: 2, Boot: "short", Seq: 9, Mono: time.Second, Event: &event.Channel{State: jam.Jammed}}, time.Now())
	r.Observe(event.Record{Node: 2, Boot: "long", Seq: 1, Mono: time.Minute, Event: &event.Channel{State: jam.Congested}}, time.Now())
	if nodes := r.view(t).Nodes; nodes[0].State != jam.Clear || nodes[1].State != jam.Congested {
		t.Errorf("the nodes are %v", nodes)
	}
}

func TestTheJammerIsLocated(t *testing.T) {
	r := newRun("")
	r.populate(6)
	if found := r.view(t).Estimates; len(found) != 1 || found[0].At.Distance(hal.Position{}) > 200 {
		t.Errorf("found %v", found)
	}
}
