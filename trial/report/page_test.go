package report_test

import (
	"bytes"
	"encoding/base64"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/dipper-radio/dipper/hal/testenv/browser"
)

const inspection = `({
	Text: document.body.innerText,
	Charts: [...document.querySelectorAll(".charts figure")].filter((f) => f.querySelector("svg").getBoundingClientRect().height > 100).map((f) => f.ariaLabel),
	Legend: document.querySelector(".charts svg").textContent,
	Nodes: document.querySelectorAll(".map > svg .node").length,
	Foreign: document.querySelectorAll("script, img, [src], [href]:not([href^='#'], [href^='data:'])").length + performance.getEntriesByType("resource").length,
	Dangling: [...document.querySelectorAll("[href^='#']")].filter((a) => !document.querySelector(a.hash)).length,
	Overflow: document.documentElement.scrollWidth - innerWidth,
	Download: document.querySelector("a[download='phases.csv']").href,
})`

func TestPageInChromium(t *testing.T) {
	t.Parallel()
	tab := browser.Tab(t)
	watched, _ := simulate(t, []uint64{1, 2, 3}, "eavesdroppers.count=2", "foreign_links.count=2")
	r := save(t, watched, scripted(t))
	for _, width := range []int64{1280, 420} {
		check(t, chromedp.Do(tab, chromedp.EmulateViewport(width, 800), chromedp.Navigate((&url.URL{Scheme: "file", Path: r.Page}).String())))
		page := must(chromedp.Run(tab, chromedp.Evaluate[struct {
			Text, Legend, Download             string
			Charts                             []string
			Nodes, Foreign, Dangling, Overflow int
		}](inspection)))
		for _, want := range []string{"Delivery", "Throughput (packets/s)", "Nodes that report jamming", "Foreign transmissions jammed", "Eavesdropping that failed"} {
			if !slices.Contains(page.Charts, want) {
				t.Errorf("%q is not among the charts %q", want, page.Charts)
			}
		}
		for _, want := range []string{hostile, "Radios: 2 real. Jamming: real", "All simulated", "50.0%", "3.00 s", "80.0%"} {
			if !strings.Contains(page.Text, want) {
				t.Errorf("the page does not show %q", want)
			}
		}
		if page.Nodes != 3 || page.Foreign != 0 || page.Dangling != 0 || page.Overflow > 0 || !strings.Contains(page.Legend, hostile) {
			t.Errorf("at %d px: %d nodes, %d foreign parts, %d dangling links, %d px too wide, legend %q", width, page.Nodes, page.Foreign, page.Dangling, page.Overflow, page.Legend)
		}
		_, encoded, _ := strings.Cut(page.Download, ",")
		if !bytes.Equal(must(base64.StdEncoding.DecodeString(encoded)), []byte(read(r.Data, "phases.csv"))) {
			t.Error("the download differs from the file")
		}
	}
}
