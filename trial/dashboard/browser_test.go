package dashboard_test

import (
	"context"
	"fmt"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/dipper-radio/dipper/agent/event"
	"github.com/dipper-radio/dipper/agent/jam"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/testenv/browser"
)

// tab is Chromium showing a run.
type tab struct {
	testing.TB
	ctx    context.Context
	server *httptest.Server
}

func open(tb testing.TB, r *run) tab {
	p := tab{tb, browser.Tab(tb), httptest.NewServer(r.Handler())}
	tb.Cleanup(p.server.Close)
	p.do(chromedp.EmulateViewport(1366, 768), chromedp.Navigate(p.server.URL))
	evaluate[bool](p, `window.faults = []; addEventListener("error", (e) => faults.push(e.message)); true`)
	p.shows("#reporting", "/")
	return p
}

func (p tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.Helper()
	if err := chromedp.Do(p.ctx, steps...); err != nil {
		p.Fatal(err)
	}
}

func evaluate[T any](p tab, script string) T {
	p.Helper()
	value, err := chromedp.Run(p.ctx, chromedp.Evaluate[T](script, chromedp.EvalAwaitPromise))
	if err != nil {
		p.Fatal(err)
	}
	return value
}

func (p tab) await(what string, holds func() bool) {
	p.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.Fatalf("gave up waiting for %s", what)
		}
	}
}

func (p tab) shows(selector, text string) {
	p.Helper()
	p.await(selector+" to show "+text, func() bool {
		return evaluate[bool](p, fmt.Sprintf("document.querySelector(%q)?.textContent.includes(%q) ?? false", selector, text))
	})
}

func (p tab) middleOf(selector string) (x, y float64) {
	p.Helper()
	p.shows(selector, "")
	at := evaluate[[2]float64](p, fmt.Sprintf("(({x, y, width, height}) => [x + width/2, y + height/2])(document.querySelector(%q).getBoundingClientRect())", selector))
	return at[0], at[1]
}

func (p tab) click(selector string) {
	p.Helper()
	p.do(chromedp.MouseClickXY(p.middleOf(selector)))
}

func TestInChromium(t *testing.T) {
	const markup = `<img src=x onerror=alert(1)>`
	r := newRun(markup)
	r.populate(6)
	r.report(36, age, &event.Channel{State: jam.RadioFault, Fault: markup})
	p := open(t, r)
	p.shows("#reporting", "36/36")
	p.shows("#delivery-now", "100%")
	p.shows("#nodes li", "36radio fault")
	p.shows("#nodes li", "9.0 s")
	p.await("a jammed area on the map", func() bool {
		return evaluate[bool](p, `new Uint32Array(ground.getContext("2d").getImageData(0, 0, ground.width, ground.height).data.buffer).includes(0xffe1e4fd)`)
	})

	p.click("#drop")
	x, y := p.middleOf("#map")
	p.do(chromedp.MouseClickXY(x, y))
	p.await("a jammer near the middle", func() bool { j := r.Jammers(); return len(j) == 1 && j[0].At.Distance(hal.Position{}) < 1000 })
	dropped := r.Jammers()[0].At
	x, y = p.middleOf(".jammer")
	p.do(chromedp.DragAndDropXY(x, y, x+150, y-150))
	p.await("the jammer to go north-east", func() bool { at := r.Jammers()[0].At; return at.X > dropped.X+1500 && at.Y > dropped.Y+1500 })
	if !r.Jammers()[0].On {
		t.Error("dragging switched the jammer off")
	}
	p.click(".jammer")
	p.await("the jammer to go off", func() bool { return !r.Jammers()[0].On })

	p.do(chromedp.SendKeys("#note", "note "+markup))
	p.click("#add-phase")
	p.shows("#phase", "note "+markup)
	p.click("#jammer-on")
	p.shows("#log", "real jammer on")
	if m := r.Marks(); len(m) != 2 || !m[0].Phase || m[0].Text != "note "+markup || !m[1].Jammer.On || !m[1].Jammer.Real {
		t.Errorf("the marks are %+v", m)
	}
	p.shows("#title", markup)
	p.shows("#log", "fault: "+markup)
	for what, script := range map[string]string{
		"text became markup":   `[...document.querySelectorAll("img[onerror]")].map((e) => e.outerHTML)`,
		"loaded from outside":  `performance.getEntriesByType("resource").map((e) => e.name).filter((url) => !url.startsWith(origin))`,
		"the script had fault": `faults`,
	} {
		if found := evaluate[[]string](p, script); len(found) > 0 {
			t.Errorf("%s: %q", what, found)
		}
	}

	p.server.Close()
	p.shows("#notice", "not answering")
}

// BenchmarkPanning redraws the whole map of 529 nodes on every frame.
func BenchmarkPanning(b *testing.B) {
	r := newRun("")
	r.populate(23)
	p := open(b, r)
	for b.Loop() {
		evaluate[bool](p, `import("./camera.js").then(async ({camera}) => {
			for (let i = 0; i < 60; i++) { camera.zoom(i % 2 ? 1.01 : 1 / 1.01); await new Promise(requestAnimationFrame); }
			return true;
		})`)
	}
	b.ReportMetric(float64(60*b.N)/b.Elapsed().Seconds(), "frames/s")
}
